"""Tags for DSpace: into its own export, and in no row that it would misread or refuse."""

import pytest

from tests import corpus
from tests.catalogues import CELLS, COURTS, STARS, as_csv, as_dspace_reads, item_id
from tests.exports import oai_record, oai_reply
from tests.test_marc_write_back import catalogue, counts, load, trained

__all__ = ["catalogue", "trained"]

FIELD = "dc.subject.classification"
HEADER = ("id", "collection", "dc.title[en]", "dc.identifier.uri", "dc.subject", FIELD)
A, B, C = map(item_id, (1, 2, 3))
DSPACE = ("export", "--format", "dspace")


def item(number, title, subjects="", classes=""):
    return item_id(number), "123/1", title, f"http://hdl.handle.net/123/{number}", subjects, classes


def write_into(library, content, *options):
    summary = library.ask(
        *DSPACE, *options, "--into", library.write("in", content), "--output", "out"
    )
    written = (library.folder / "out").read_bytes()
    assert library.ask(*DSPACE, *options, "--into", "out", "--output", "again")["changed"] == 0
    assert (library.folder / "again").read_bytes() == written
    return summary, as_dspace_reads(written.decode())


def test_a_fresh_export_keeps_its_newer_edits_while_tags_come_and_go(catalogue):
    load(catalogue, as_csv(HEADER, item(1, STARS, "", "Old"), item(2, COURTS, "", "Law")))
    edited = item(1, STARS, 'New, "quoted"\nline', "Own||own"), item(2, COURTS, "", "Law")
    fresh = as_csv(HEADER, *edited, item(3, CELLS))
    summary, items = write_into(catalogue, fresh)
    expected = as_dspace_reads(fresh)
    expected[A][FIELD].append("Astronomy")
    assert (counts(summary), summary["warnings"], items) == ((1, 1, 1), [], expected)
    catalogue.import_sheet([{"id": one, "decision": "none"} for one in (A, B)])
    assert write_into(catalogue, (catalogue.folder / "out").read_bytes())[1] == as_dspace_reads(
        fresh
    )


def test_without_a_fresh_export_the_danger_of_old_cells_is_named(catalogue):
    load(catalogue, as_csv(HEADER, item(1, STARS)))
    assert "undoes later edits" in catalogue.run(*DSPACE).stderr


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("UDC::004 Computing::004.9 Applications", '"::"'),
        ("UDC::77", '"::"'),
        ("A::B::vocab:1::600", '"::"'),
        ("Red\x1b[31m", "control character"),
        ("Bar|", '"|"'),
    ],
)
def test_a_row_whose_subjects_dspace_would_misread_is_left_out_and_named(catalogue, value, cause):
    load(
        catalogue,
        export := as_csv(HEADER, item(1, STARS, "", value), item(2, CELLS)),
        "--collection",
        "d",
    )
    printed = catalogue.run(*DSPACE, "--collection", "d")
    assert list(as_dspace_reads(printed.stdout)) == [B]
    assert f"Left out {A}: {FIELD} has" in printed.stderr
    assert cause in printed.stderr
    summary, items = write_into(catalogue, export)
    assert items[B][FIELD] == ["Biology"]
    assert items.get(A, {FIELD: [value]})[FIELD] == [value]
    assert [one["record"] for one in summary["skipped"]] == [f"line 2 ({A})"]


def test_other_columns_that_dspace_would_harm_are_left_out_and_the_item_is_tagged(catalogue):
    header = (*HEADER, "dc.description.abstract", "action")
    export = as_csv(header, (*item(1, STARS, "Sciences::Space"), "The norm ||x|| is 1.", "expunge"))
    load(catalogue, export)
    summary, items = write_into(catalogue, export)
    assert (list(items[A]), items[A][FIELD]) == ([*HEADER[1:4], FIELD], ["Astronomy"])
    assert [one.split('"')[1] for one in summary["warnings"]] == ["dc.subject", *header[-2:]]


def test_a_column_that_a_person_has_added_or_respelt_never_reaches_dspace(catalogue):
    load(catalogue, export := as_csv((*HEADER, "Remarks"), (*item(1, STARS, "", "Own"), "Check")))
    assert list(write_into(catalogue, export)[1][A]) == list(HEADER[1:])
    respelt = catalogue.write("in", export.replace(FIELD, FIELD.upper()))
    assert "unedited" in catalogue.error(*DSPACE, "--into", respelt)


def test_a_wildcard_language_or_an_empty_collection_never_reaches_dspace(catalogue):
    row = A, "", *item(1, STARS)[2:], ""
    load(catalogue, export := as_csv((*HEADER, "dc.title[*]"), row))
    summary, items = write_into(catalogue, export)
    assert (list(items[A]), items[A][FIELD]) == (list(HEADER[2:]), ["Astronomy"])
    assert [one.split('"')[1] for one in summary["warnings"]] == ["dc.title[*]", "collection"]
    wildcard = (*DSPACE, "--field", "dc.subject[*]")
    assert "every language" in catalogue.run(*wildcard).stderr
    assert "every language" in catalogue.run(*wildcard, "--into", "in", status=2).stderr


def test_exports_that_were_joined_or_saved_again_are_not_taken_for_dspaces_own(catalogue):
    load(catalogue, export := as_csv(HEADER, item(1, STARS, "Мир")))
    swapped = as_csv((*HEADER[:4], FIELD, "dc.subject"), item(2, COURTS, "Class", "Subject"))
    for content, cause in ((export + swapped, "line 3 is"), (export.encode("cp1251"), "UTF-8")):
        assert cause in catalogue.error(*DSPACE, "--into", catalogue.write("in", content))
    assert counts(write_into(catalogue, export + export)[0]) == (2, 0, 0)
    for resaved in (export.encode("utf-8-sig"), export.replace(",", ";")):
        assert "spreadsheet" in write_into(catalogue, resaved)[0]["warnings"][0]


def test_a_name_never_holds_a_separator_and_a_formula_is_pointed_out(catalogue):
    catalogue.load_scheme(corpus.SCHEME.replace("Astronomy", "=Stars:::Suns|||Moons|"))
    load(catalogue, export := as_csv(HEADER, item(1, STARS)))
    summary, items = write_into(catalogue, export)
    assert items[A][FIELD] == ["=Stars:Suns|Moons"]
    assert "formula" in summary["warnings"][0]
    assert "formula" in catalogue.run(*DSPACE).stderr
    catalogue.run(*DSPACE, "--field", "dc.subject,action", status=2)


def test_a_harvested_item_gets_no_row_until_its_uuid_is_known(catalogue):
    load(
        catalogue, oai_reply(oai_record("oai:repository.example:123/1", STARS)), "--collection", "d"
    )
    printed = catalogue.run(*DSPACE, "--collection", "d")
    assert as_dspace_reads(printed.stdout) == {}
    assert "Left out oai:repository.example:123/1: its id is not" in printed.stderr

    export = as_csv(HEADER[:4], item(1, STARS)[:4])
    assert write_into(catalogue, export)[1][A][FIELD] == ["Astronomy"]
    assert catalogue.ask("ingest", "out")["added"] == 0
    catalogue.decide("oai:repository.example:123/1", "law")
    assert as_dspace_reads(catalogue.run(*DSPACE).stdout) == {A: {FIELD: ["Law"]}}


def test_rows_that_name_no_item_or_lack_cells_are_left_out(catalogue):
    load(catalogue, as_csv(HEADER, item(1, STARS), item(2, CELLS), item(3, COURTS, "", "Own")))
    strays = [(one, *item(9, STARS)[1:]) for one in ("+", "123/9", "17", "")]
    summary, items = write_into(
        catalogue, as_csv(HEADER, *strays, item(2, CELLS)[:3], item(1, STARS))
    )
    assert (list(items), len(summary["skipped"])) == ([A], 5)
    summary, items = write_into(catalogue, as_csv(HEADER[:3], item(3, COURTS)[:3]))
    assert (items, "lacks that column" in summary["warnings"][0]) == ({}, True)


def test_a_tag_that_another_scheme_still_gives_is_not_taken_away(catalogue):
    load(catalogue, export := as_csv(HEADER, item(1, STARS)))
    write_into(catalogue, export)
    catalogue.decide(A, "none")
    catalogue.load_scheme("id,name\n520,Astronomy\n", "--scheme", "two")
    catalogue.decide(A, "520", "--scheme", "two")
    tagged = (catalogue.folder / "out").read_bytes()
    assert write_into(catalogue, tagged, "--scheme", "default")[1][A][FIELD] == ["Astronomy"]


def test_dspaces_limits_on_an_export_and_an_import_are_pointed_out(catalogue):
    rows = [item(number, f"{STARS} {number}") for number in range(1001)]
    load(catalogue, as_csv(HEADER, *rows))
    assert "1,001 rows, and DSpace refuses" in catalogue.run(*DSPACE).stderr
    summary = catalogue.ask(*DSPACE, "--into", "ingested", "--output", "tags.csv")
    assert (summary["files"], summary["changed"]) == (["tags.csv", "tags-2.csv"], 1001)
    assert (
        "exactly 500 items" in write_into(catalogue, as_csv(HEADER, *rows[:500]))[0]["warnings"][0]
    )
