import re
from datetime import UTC, datetime

import pytest

import kbq
from kbq.catalog.tagging.withdrawals import is_bulk
from tests.support import corpus
from tests.support.catalogues import (
    CELLS,
    STARS,
    as_items,
    as_xml,
    item_id,
    load,
    record,
    written_back,
)
from tests.support.exports import oai_record, oai_reply


def now():
    return datetime.now(UTC).isoformat()


def test_pymarc_reads_the_tags_back_with_their_provenance(embedded):
    embedded.fill(test_labels=False).train()
    embedded.ingest([{"id": "<a&b>", "title": "Comet & orbit"}], "--collection", "test")
    embedded.run("classify")
    embedded.decide("test-00000", "law|bio")
    records = written_back(embedded, "--collection", "test")
    assert {
        key: re.findall(r"urn:kbq:default:(\w+)", str(tagged)) for key, tagged in records.items()
    } == {key: line["categories"] for key, line in embedded.export("--collection", "test").items()}
    subject, provenance = records["<a&b>"]["650"], records["<a&b>"]["883"]
    assert (subject["a"], subject["8"], provenance["8"]) == ("Astronomy", "901\\p", "901\\p")
    assert (provenance["a"], len(provenance["d"])) == ("kbq model 1", 8)
    assert 0.5 < float(provenance["c"]) <= 1
    assert records["test-00000"].get_fields("883") == []


def test_tags_that_come_back_from_a_repository_are_no_labels(embedded):
    embedded.fill().train()

    def harvest(*subjects):
        fields = (f"<subject>{subject}</subject>" for subject in subjects)
        reply = oai_reply(oai_record("a", "Comet orbit and galaxy", *fields))
        return embedded.ask("ingest", embedded.write("reply.xml", reply))

    harvest()
    embedded.run("classify")
    assert embedded.export()["a"]["categories"] == ["astro"]
    harvest("Astronomy")
    assert (embedded.papers()["a"]["labels"], embedded.papers()["a"]["status"]) == ([], "automatic")
    assert harvest("Astronomy", "Law")["updated"] == 1
    assert embedded.papers()["a"]["labels"] == ["law"]


def test_a_catalogue_gets_nothing_that_waits_for_review(embedded):
    embedded.fill().train()
    embedded.run("classify")
    embedded.run("categories", "automatic", "law", "never")
    embedded.ingest(corpus.papers(3, "new", labelled=False), "--collection", "new")
    embedded.run("classify")
    records = written_back(embedded, "--collection", "new").values()
    assert [len(tagged.get_fields("650")) for tagged in records] == [1, 1, 0]


def tagged_catalogue(library, name, titles):
    """The command that writes into a catalogue which has the tags already."""
    rows = [(item_id(number), f"{title} {number}") for number, title in enumerate(titles)]
    if name == "dspace":
        load(library, as_items(*rows))
    else:
        load(library, as_xml(*(record(*row) for row in rows)))
    library.run("export", "--format", name, "--into", "ingested", "--output", "catalogue")
    return "export", "--format", name, "--into", "catalogue"


@pytest.mark.parametrize("name", ["marcxml", "dspace"])
def test_tags_are_withdrawn_in_bulk_only_on_a_persons_word(catalogue, name):
    command = tagged_catalogue(catalogue, name, [STARS] * 12)
    catalogue.run("categories", "automatic", "astro", "never")
    refusal = catalogue.run(*command, status=1)
    assert refusal.stdout == ""
    assert re.search("12 of the 12 records.*--yes", refusal.stderr)
    catalogue.write("out", "earlier")
    catalogue.error(*command, "--output", "out")
    assert (catalogue.folder / "out").read_text() == "earlier"
    with kbq.Library(catalogue.folder / "kbq.db") as script:
        options = {"format": name, "into": catalogue.folder / "catalogue"}
        with pytest.raises(kbq.KbqError, match="yes="):
            script.export(catalogue.folder / "out", **options)
        assert script.export(catalogue.folder / "out", **options, yes=True)["changed"] == 12
    assert "Astronomy" not in catalogue.run(*command, "--yes").stdout


@pytest.mark.parametrize("name", ["marcxml", "dspace"])
def test_a_merger_and_reviewers_decisions_are_no_bulk_but_their_retirement_is(catalogue, name):
    command = (*tagged_catalogue(catalogue, name, [STARS] * 12), "--output", "out")
    merged = "id,name,replaced_by\nastro,Astronomy,sky\nsky,Sky,\nbio,Biology,\nlaw,Law,\n"
    catalogue.load_scheme(merged)
    assert catalogue.ask(*command)["changed"] == 12
    catalogue.import_sheet([{"id": item_id(n), "decision": "bio|law"} for n in range(12)])
    assert catalogue.ask(*command)["with_withdrawals"] == 12
    (catalogue.folder / "out").replace(catalogue.folder / "catalogue")
    catalogue.load_scheme(merged.replace("law,Law,\n", "art,Art,\n"))
    assert "12 of the 12" in catalogue.error(*command)


def test_a_small_share_of_withdrawals_passes_also_among_recent_changes_alone(catalogue):
    command = (*tagged_catalogue(catalogue, "marcxml", [STARS] * 6 + [CELLS] * 54), "--output", "o")
    start = now()
    catalogue.run("categories", "automatic", "astro", "never")
    for options in ((), ("--since", start)):
        assert catalogue.ask(*command, *options)["with_withdrawals"] == 6


@pytest.mark.parametrize(
    ("losing", "bearing", "expected"),
    [
        (2, 2, False),
        (5, 12, True),
        (300, 6000, False),
        (5000, 50_000, True),
        (9000, 300_000, False),
    ],
)
def test_bulk_is_a_large_share_or_a_large_number(losing, bearing, expected):
    assert is_bulk(losing, bearing) == expected


def test_changes_since_a_date_include_withdrawn_tags_even_after_pruning(library):
    library.fill(test_labels=False).train("--method", "tfidf-svm")
    library.run("classify")
    start = now()
    assert library.export("--since", start) == {}
    library.ingest([{"id": "test-00000", "abstract": " ".join([corpus.TOPICS["law"]] * 3)}])
    for _ in range(3):
        library.train("--method", "tfidf-svm", "--promote")
    library.run("classify")
    assert library.ask("prune")["predictions"] == 72
    library.decide("test-00001", "none")
    changed = library.export("--since", start)
    assert {key: (one["categories"], one["withdrawn"]) for key, one in changed.items()} == {
        "test-00000": (["law"], ["astro"]),
        "test-00001": ([], ["bio"]),
    }
    assert library.export("--since", now()) == {}
