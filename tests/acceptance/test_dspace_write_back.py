"""Tags for DSpace: into its own export, and in no row that it would misread or refuse."""

import csv
import io

import pytest

from tests.support import corpus
from tests.support.catalogues import (
    CELLS,
    COURTS,
    STARS,
    as_csv,
    as_dspace_reads,
    counts,
    item_id,
    load,
)
from tests.support.exports import oai_record, oai_reply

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
    library.sql("DELETE FROM written_files")  # so that it stands for DSpace's next export
    assert library.ask(*DSPACE, *options, "--into", "out", "--output", "again")["changed"] == 0
    assert (library.folder / "again").read_bytes() == written
    return summary, as_dspace_reads(written.decode())


def test_a_fresh_export_keeps_its_newer_edits_while_tags_come_and_go(catalogue):
    load(catalogue, as_csv(HEADER, item(1, STARS, "", "Old"), item(2, COURTS, "", "Law")))
    edited = item(1, STARS, 'New, "quoted"\nline', "Own||own"), item(2, COURTS, "", "Law")
    fresh = as_csv(HEADER, *edited, item(3, CELLS))
    summary, items = write_into(catalogue, fresh)
    expected = {A: {FIELD: ["Own", "own", "Astronomy"]}, B: {FIELD: ["Law"]}, C: {FIELD: []}}
    assert (counts(summary), summary["warnings"], items) == ((1, 1, 1), [], expected)
    catalogue.import_sheet([{"id": one, "decision": "none"} for one in (A, B)])
    expected[A][FIELD].remove("Astronomy")
    assert write_into(catalogue, (catalogue.folder / "out").read_bytes())[1] == expected
    assert write_into(catalogue, fresh, "--only-changed")[1] == {}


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
    summary, items = write_into(catalogue, export)
    assert items[B][FIELD] == ["Biology"]
    assert items.get(A, {FIELD: [value]})[FIELD] == [value]
    assert [one["record"] for one in summary["skipped"]] == [f"line 2 ({A})"]
    assert cause in summary["warnings"][0]


def test_no_column_but_the_tags_own_reaches_dspace(catalogue):
    header = (*HEADER, "dc.description.abstract", "action", "Remarks", "dc.title[*]")
    row = (*item(1, STARS, "Sciences::Space"), "The norm ||x|| is 1.", "expunge", "Check", "")
    load(catalogue, export := as_csv(header, row))
    summary, items = write_into(catalogue, export)
    assert (items, summary["warnings"]) == ({A: {FIELD: ["Astronomy"]}}, [])


def test_another_field_keeps_its_values_and_their_authority_keys(catalogue):
    load(catalogue, export := as_csv(HEADER, item(1, STARS, "comets::id::600", "520")))
    write_into(catalogue, export, "--field", "dc.subject")
    rows = (catalogue.folder / "out").read_text().splitlines()
    assert rows == ['"id","dc.subject"', f'"{A}","comets::id::600||Astronomy"']


def test_a_field_that_would_lose_its_values_is_refused(catalogue):
    load(catalogue, export := as_csv(HEADER, item(1, STARS, "", "Own")))
    respelt = catalogue.write("in", export.replace(FIELD, FIELD.upper()))
    assert "unedited" in catalogue.error(*DSPACE, "--into", respelt)
    for name in ("dc.subject[*]", "dc.title", "dc.subject,action"):
        assert "--field" in catalogue.run(*DSPACE, "--field", name, "--into", "in", status=2).stderr


def test_exports_that_were_joined_or_saved_again_are_not_taken_for_dspaces_own(catalogue):
    load(catalogue, export := as_csv(HEADER, item(1, STARS, "Мир")))
    swapped = as_csv((*HEADER[:4], FIELD, "dc.subject"), item(2, COURTS, "Class", "Subject"))
    for content, cause in ((export + swapped, "line 3 is"), (export.encode("cp1251"), "UTF-8")):
        assert cause in catalogue.error(*DSPACE, "--into", catalogue.write("in", content))
    assert counts(write_into(catalogue, export + export)[0]) == (2, 0, 0)


def test_a_value_that_a_spreadsheet_may_have_rewritten_never_reaches_dspace(catalogue):
    classes = ("4", "Mar-12", "#NAME?", "4||510", "004 Computing", "")
    rows = [item(number, f"{STARS} {number}", "", cell) for number, cell in enumerate(classes)]
    load(catalogue, export := as_csv(HEADER, *rows))
    assert len(write_into(catalogue, export)[1]) == 6
    for resaved in (export.encode("utf-8-sig"), export.replace(",", ";")):
        summary, items = write_into(catalogue, resaved)
        assert list(items) == [item_id(3), item_id(4), item_id(5)]
        assert "spreadsheet" in summary["warnings"][0]


def test_a_name_never_holds_a_separator_and_no_cell_is_a_formula(catalogue):
    catalogue.load_scheme(corpus.SCHEME.replace("Astronomy", "=Stars:::Suns|||Moons|"))
    own = [
        item(number, f"{COURTS} {number}", "", f"{sign}x") for number, sign in enumerate("+-@", 2)
    ]
    load(catalogue, export := as_csv(HEADER, item(1, STARS), *own))
    summary, items = write_into(catalogue, export)
    stored = [["=Stars:Suns|Moons"], ["+x", "Law"], ["-x", "Law"], ["@x", "Law"]]
    assert ([values[FIELD] for values in items.values()], summary["warnings"]) == (stored, [])
    _, *rows = csv.reader(io.StringIO((catalogue.folder / "out").read_text()))
    assert {cell[0] for _, cell in rows} == {" "}


def test_a_harvested_item_is_found_by_its_handle(catalogue):
    load(catalogue, oai_reply(oai_record("oai:repository.example:123/1", STARS)))
    export = as_csv(HEADER[:4], item(1, STARS)[:4])
    assert write_into(catalogue, export)[1] == {A: {FIELD: ["Astronomy"]}}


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


def test_a_tag_that_a_cataloguer_replaced_by_its_synonym_is_not_put_back(catalogue):
    load(catalogue, export := as_csv(HEADER, item(1, STARS)))
    assert write_into(catalogue, export)[1] == {A: {FIELD: ["Astronomy"]}}
    reworded = as_csv(HEADER, item(1, STARS, "", "Astrophysics"))
    assert write_into(catalogue, reworded)[1] == {A: {FIELD: ["Astrophysics"]}}


def test_a_scheme_that_renames_a_tag_leaves_the_old_name_to_another(catalogue):
    load(catalogue, export := as_csv(HEADER, item(1, STARS)))
    catalogue.load_scheme("id,name\n520,Astronomy\n", "--scheme", "two")
    catalogue.decide(A, "520", "--scheme", "two")
    assert write_into(catalogue, export)[1][A][FIELD] == ["Astronomy"]
    tagged = (catalogue.folder / "out").read_bytes()
    catalogue.load_scheme(corpus.SCHEME.replace("Astronomy", "Space"), "--scheme", "default")
    for options in ((), ("--scheme", "default")):
        assert write_into(catalogue, tagged, *options)[1][A][FIELD] == ["Astronomy", "Space"]


def test_no_file_has_more_rows_than_dspace_takes(catalogue):
    rows = [item(number, f"{STARS} {number}") for number in range(1001)]
    load(catalogue, as_csv(HEADER, *rows))
    refusal = catalogue.run(*DSPACE, "--into", "ingested", status=1)
    assert ("--output" in refusal.stderr, refusal.stdout) == (True, "")
    summary = catalogue.ask(*DSPACE, "--into", "ingested", "--output", "tags.csv")
    assert (summary["files"], summary["changed"]) == (["tags.csv", "tags-2.csv"], 1001)
    files = [as_dspace_reads((catalogue.folder / name).read_text()) for name in summary["files"]]
    assert list(map(len, files)) == [1000, 1]
    assert (
        "exactly 500 items" in write_into(catalogue, as_csv(HEADER, *rows[:500]))[0]["warnings"][0]
    )


def test_a_shorter_export_removes_its_earlier_parts_and_no_other_file(catalogue):
    load(catalogue, as_csv(HEADER, *(item(number, f"{STARS} {number}") for number in range(4))))
    command = (*DSPACE, "--into", "ingested", "--output")
    assert len(catalogue.ask(*command, "tags.csv", "--batch-size", 1)["files"]) == 4
    catalogue.run(*command, "tags-2026.csv")
    catalogue.write("tags-5.csv", as_csv(("id", FIELD), (A, "Own")))
    (catalogue.folder / "tags.csv").unlink()
    catalogue.run(*command, "tags.csv", "--batch-size", 2)
    left = {path.name for path in catalogue.folder.glob("tags*")}
    assert left == {"tags.csv", "tags-2.csv", "tags-5.csv", "tags-2026.csv"}

    catalogue.write("tags-3.csv", "notes")
    assert "tags-3.csv" in catalogue.run(*command, "tags.csv", "--batch-size", 1, status=2).stderr
    assert (catalogue.folder / "tags-3.csv").read_text() == "notes"
    catalogue.run(*DSPACE, "--into", "tags-2.csv", "--output", "tags.csv")
    assert (catalogue.folder / "tags-2.csv").exists()
