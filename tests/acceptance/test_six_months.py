"""Six months of write-back, by files and by sync, held against a simulated catalogue's books."""

from collections import Counter
from datetime import timedelta
from functools import partial

import pytest

from tests.support.catalogue_servers import HANG_UP, DSpaceServer, KohaServer
from tests.support.library import kill_group
from tests.support.servers import eventually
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
    "saved a tagged record",
    "confirmed the tags",
    "confirmed a new record",
    "confirmed a deleted tag",
    "confirmed a tag on a catalogued record",
    "left out a cataloguer's heading",
    "a cataloguer left a tag",
    "due after a review",
    "a new model was promoted",
}


def faults_in_record(catalogue, book, former, record):
    """`record` is what kbq makes of the `former` one."""
    before = catalogue.main_headings(former)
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
    if catalogue.description(record) != catalogue.description(former):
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


def review(library, decisions):
    rows = [
        {"id": number, "decision": "|".join(sorted(names)).lower()}
        for number, names in decisions.items()
    ]
    sheet = library.import_sheet(rows, "--overrule")
    assert sheet["recorded"] + sheet["unchanged"] == len(rows), sheet


class ByFiles:
    """Somebody exports the records and imports kbq's file, some months in part or not at all."""

    def __init__(self, library, simulation):
        self.library, self.simulation, self.catalogue = library, simulation, simulation.catalogue
        doubt = "due" if self.catalogue.dates_saves else "in doubt"
        self.events = {
            "added before the tags arrived",
            "saved before the tags arrived",
            "due after a skipped import",
            f"{doubt} after a partial import",
        }

    def export(self):
        return self.library.write(f"export.{self.catalogue.suffix}", self.catalogue.export())

    def take_in(self):
        self.library.run("ingest", self.export())
        self.simulation.note_ingest()

    def write_back(self, month):
        """Returns each changed record as it was, and as it is to be."""
        library, catalogue = self.library, self.catalogue
        options = ("--only-changed", "--output", f"tagged{month}.{catalogue.suffix}")
        summary = library.ask(
            "export", "--format", catalogue.format, "--into", self.export(), *options
        )
        assert not summary["skipped"]
        files = (catalogue.staged(library.folder / name) for name in summary["files"])
        return {
            number: (catalogue.records[number], record)
            for staged in files
            for number, record in staged.items()
        }

    def end_month(self, month, changed):
        staged = {number: record for number, (_, record) in changed.items()}
        self.simulation.load(staged, IMPORTS[month - 1])


class BySync:
    """Tokens keep expiring and cataloguers keep editing. In some months, worse happens."""

    def __init__(self, library, simulation, server, broker=None):
        self.library, self.simulation, self.server = library, simulation, server
        self.broker, self.events = broker, {"added during a sync"}
        server.token_uses = 20
        server.connect(library, "--write")

    def take_in(self):
        self.library.run("sync", "main", "--dry-run")
        self.simulation.note_ingest()

    def write_back(self, month):
        server, read = self.server, set()
        server.former, server.written = {}, []
        self.simulation.note_ingest()

        def edit_meanwhile(request):
            if (number := server.number_in(request)) and number not in read:
                read.add(number)
                if len(read) % 9 == 0:
                    self.simulation.let_a_cataloguer_add_to(number)

        server.before, server.after = edit_meanwhile, lambda _: None
        troubles = {2: self._sync_with_a_failing_server, 4: self._sync_with_a_kill}
        job = troubles.get(month, lambda: self.library.ask("sync", "main"))()
        assert (job["state"], job["skipped"], job["due"]) == ("done", [], 0)
        assert sorted(server.written) == sorted(server.former)  # each was written once
        records = server.catalogue.records
        return {number: (former, records[number]) for number, former in server.former.items()}

    def end_month(self, month, changed):
        self.simulation.note_arrival(changed)

    def _sync_with_a_failing_server(self):
        server, usual = self.server, self.server.before
        server.before = lambda request: (
            (503, {})
            if len(server.written) == 8 or len(server.requests) % 11 == 0
            else usual(request)
        )
        server.after = lambda request: (
            server.is_write(request)
            and server.number_in(request) in server.written[::2]
            and HANG_UP
        )
        failed = self.library.ask("sync", "main", status=1)
        assert "is busy" in failed["error"]
        server.before = usual
        return self.library.ask("jobs", "retry", failed["job"])

    def _sync_with_a_kill(self):
        """The catalogue has carried out a write, and kbq never hears of it."""
        library, server = self.library, self.server
        server.after = lambda _: kill_group(process) if len(server.written) == 5 else None
        if not self.broker:
            process = library.spawn("sync", "main")
            assert process.wait() < 0, process.log.read_text()
            return library.ask("sync", "main")
        library.environment["KBQ_BROKER_URL"] = self.broker.url
        process = library.start_worker()
        job = library.ask("sync", "main")
        eventually(lambda: process.returncode)
        library.environment["KBQ_BROKER_URL"] = ""
        return library.ask("jobs", "retry", job["job"])


def play_month(library, simulation, road, month, *, informed):
    """Returns each rule that was broken."""
    catalogue, events = simulation.catalogue, simulation.events
    catalogue.now += timedelta(days=30)
    simulation.acquire(40, catalogued=True)
    simulation.acquire(24, catalogued=False)
    simulation.let_cataloguers_work()
    if informed:
        road.take_in()
    if month % 2 == 0:
        events["a new model was promoted"] += library.ask("retrain")["outcome"] == "promoted"
    library.run("classify")
    review(library, simulation.let_reviewers_work(informed=informed))
    changed = road.write_back(month)

    papers, faults = library.papers(), []
    assert papers.keys() == {number for number, book in simulation.books.items() if book.ingested}
    for number, book in simulation.books.items():
        former, record = changed.get(number, (catalogue.records[number],) * 2)
        broken = list(faults_in_record(catalogue, book, former, record))
        if book.ingested:
            broken += faults_in_paper(book, papers[number], informed=informed)
        faults += [(rule, names, book) for rule, names in broken]
        gained = catalogue.main_headings(record) - catalogue.main_headings(former)
        events[f"automatic tags in month {month}"] += len(gained - book.confirmed)
        events[f"due after {book.why_due}"] += bool(book.due)
        events["a cataloguer left a tag"] += bool(book.left)
        events["in doubt after a partial import"] += book.in_doubt
    road.end_month(month, changed)
    return faults


def play_six_months(library, simulation, road, month_without_ingest):
    catalogue = simulation.catalogue
    simulation.acquire(240, catalogued=True)
    library.load_scheme(SCHEME, "--tagging", "equal")
    library.run("categories", "set", "--marc-source", "lcsh")
    road.take_in()
    library.run("train", "--method", "tfidf-svm")

    for month in range(1, 7):
        informed = month != month_without_ingest
        faults = play_month(library, simulation, road, month, informed=informed)
        assert not faults, "\n".join([f"In month {month}:", *map(str, faults)])
        assert simulation.events[f"automatic tags in month {month}"] >= 10

    expected = EVENTS | road.events | {f"typed into {place}" for place in catalogue.places}
    if catalogue.format == "marc":
        expected.add("an editor dropped the marks")
    assert not expected - set(+simulation.events)


@pytest.mark.parametrize(
    "system",
    [
        pytest.param(Koha, id="marc"),
        pytest.param(partial(Koha, dates_saves=False), id="marc-without-005"),
        pytest.param(DSpace, id="dspace"),
    ],
)
def test_in_six_months_no_persons_work_is_undone_and_no_machine_tag_becomes_a_label(
    embedded, system
):
    simulation = Simulation(system(), seed=3)
    play_six_months(embedded, simulation, ByFiles(embedded, simulation), month_without_ingest=3)


@pytest.mark.usefixtures("no_back_off")
@pytest.mark.parametrize(
    ("library", "system"),
    [("postgresql", KohaServer), ("sqlite", DSpaceServer)],
    indirect=["library"],
)
def test_so_it_is_by_sync_with_a_failing_server_and_a_killed_worker(library, system, request):
    with system() as server:
        simulation = Simulation(server.catalogue, seed=5)
        broker = request.getfixturevalue("redis") if system is KohaServer else None
        road = BySync(library, simulation, server, broker)
        play_six_months(library, simulation, road, month_without_ingest=5)
