"""Six months of write-back, held against the books of a simulated catalogue."""

from collections import Counter
from functools import partial

import pytest

from tests.support.simulated_catalogue import SCHEME, DSpace, Koha, Simulation, main_heading

IMPORTS = ("whole", "skipped", "whole", "partial", "whole", "whole")
EVENTS = {
    "deleted the only tag",
    "deleted one of several tags",
    "deleted a confirmed tag",
    "deleted their only heading",
    "deleted one of their headings",
    "replaced a tag",
    "replaced a confirmed tag",
    "replaced their heading",
    "added beside tags",
    "added beside a confirmed tag",
    "added before the tags arrived",
    "saved a tagged record",
    "saved before the tags arrived",
    "confirmed the tags",
    "confirmed a new record",
    "confirmed a deleted tag",
    "confirmed a tag on a catalogued record",
    "left out a cataloguer's heading",
    "a cataloguer left a tag",
    "due after a review",
    "due after a skipped import",
    "a new model was promoted",
}


def faults_in_record(simulation, book, record):
    """`record` is what an import of kbq's whole file would leave."""
    catalogue, before = simulation.catalogue, simulation.present(book)
    headings = catalogue.headings(record)
    counts = Counter(map(main_heading, headings))
    after = set(counts)
    rules = {
        "a cataloguer's heading was removed": set(book.own.values()) - set(headings),
        "a heading was doubled": {name for name, count in counts.items() if count > 1},
        "a deleted heading came back": book.deleted & after,
        "a tag that a cataloguer left was removed": book.left - after,
        "a confirmed tag was removed": (book.confirmed & before) - after,
        "a catalogued record got an unconfirmed tag": book.own and after - before - book.confirmed,
        f"a tag was not written after {book.why_due}": book.due - after,
        "a tag that may have been deleted was written again": book.in_doubt and after,
    }
    yield from ((rule, names) for rule, names in rules.items() if names)
    if catalogue.description(record) != catalogue.description(catalogue.records[book.number]):
        yield "the description was changed", catalogue.description(record)


def faults_in_paper(book, paper, *, informed):
    labels = {label.capitalize() for label in paper["labels"]}
    rules = {
        "a machine's tag is a label": labels - book.ever_own - book.confirmed - book.deleted,
        # A confirmed tag that went before kbq saw it arrive waits for review, and teaches nothing.
        "a deleted heading is a label": (informed or not book.edited)
        and paper["status"] != "review"
        and labels & book.deleted,
        "a cataloguer's heading is no label": informed
        and not book.reviewed
        and book.own.keys() - labels,
        "a missing tag did not go to review": book.in_doubt and {paper["status"]} - {"review"},
    }
    yield from ((rule, names) for rule, names in rules.items() if names)


def ingest(library, simulation, export):
    library.run("ingest", export)
    for book in simulation.books.values():
        book.ingested = True


def review(library, decisions):
    rows = [
        {"id": number, "decision": "|".join(sorted(names)).lower()}
        for number, names in decisions.items()
    ]
    sheet = library.import_sheet(rows, "--overrule")
    assert sheet["recorded"] + sheet["unchanged"] == len(rows), sheet


def write_back(library, catalogue, export, month):
    options = ("--into", export, "--only-changed", "--output", f"tagged{month}.{catalogue.suffix}")
    summary = library.ask("export", "--format", catalogue.format, *options)
    assert not summary["skipped"]
    files = (catalogue.staged(library.folder / name) for name in summary["files"])
    return {number: record for staged in files for number, record in staged.items()}


def play_month(library, simulation, month, *, informed):
    """Returns the records of kbq's file, and each rule that was broken."""
    catalogue, events = simulation.catalogue, simulation.events
    simulation.acquire(40, catalogued=True)
    simulation.acquire(24, catalogued=False)
    simulation.let_cataloguers_work()
    export = library.write(f"export{month}.{catalogue.suffix}", catalogue.export())
    if informed:
        ingest(library, simulation, export)
    if month % 2 == 0:
        events["a new model was promoted"] += library.ask("retrain")["outcome"] == "promoted"
    library.run("classify")
    review(library, simulation.let_reviewers_work(informed=informed))
    staged = write_back(library, catalogue, export, month)

    papers, faults = library.papers(), []
    assert papers.keys() == {number for number, book in simulation.books.items() if book.ingested}
    for number, book in simulation.books.items():
        record = staged.get(number, catalogue.records[number])
        broken = list(faults_in_record(simulation, book, record))
        if book.ingested:
            broken += faults_in_paper(book, papers[number], informed=informed)
        faults += [(rule, names, book) for rule, names in broken]
        gained = set(map(main_heading, catalogue.headings(record))) - simulation.present(book)
        events[f"automatic tags in month {month}"] += len(gained - book.confirmed)
        events[f"due after {book.why_due}"] += bool(book.due)
        events["a cataloguer left a tag"] += bool(book.left)
        events["in doubt after a partial import"] += book.in_doubt
    return staged, faults


@pytest.mark.parametrize(
    ("library", "system", "month_without_ingest"),
    [
        pytest.param("sqlite", Koha, 3, id="marc"),
        pytest.param("sqlite", partial(Koha, dates_saves=False), 3, id="marc-without-005"),
        pytest.param("sqlite", DSpace, 3, id="dspace"),
        pytest.param("postgresql", Koha, 5, id="marc-on-postgresql"),
    ],
    indirect=["library"],
)
def test_in_six_months_no_persons_work_is_undone_and_no_machine_tag_becomes_a_label(
    library, system, month_without_ingest
):
    catalogue = system()
    simulation = Simulation(catalogue, seed=month_without_ingest)
    simulation.acquire(240, catalogued=True)
    library.load_scheme(SCHEME, "--tagging", "equal")
    library.run("categories", "set", "--marc-source", "lcsh")
    ingest(library, simulation, library.write(f"export.{catalogue.suffix}", catalogue.export()))
    library.run("train", "--method", "tfidf-svm")

    for month, how in enumerate(IMPORTS, 1):
        informed = month != month_without_ingest
        staged, faults = play_month(library, simulation, month, informed=informed)
        assert not faults, "\n".join([f"In month {month}:", *map(str, faults)])
        assert simulation.events[f"automatic tags in month {month}"] >= 10
        simulation.load(staged, how)

    expected = EVENTS | {f"typed into {place}" for place in catalogue.places}
    expected.add(f"{'due' if catalogue.dates_saves else 'in doubt'} after a partial import")
    if catalogue.format == "marc":
        expected.add("an editor dropped the marks")
    assert not expected - set(+simulation.events)
