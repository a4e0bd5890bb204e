"""Sheets and exports with awkward contents, and before there is a model."""

import csv

import openpyxl
import pytest

from tests.support import corpus
from tests.support.catalogues import written_back


def backlog_of(library, papers):
    library.fill(train=18, test=3).train("--method", "tfidf-svm")
    library.ingest(papers, "--collection", "backlog")
    library.run("classify")


def test_a_sheet_with_the_longest_abstract_imports(embedded):
    # The sheet's other cells take this row past the limit of a line.
    backlog_of(embedded, [{"id": "long", "title": "Comet", "abstract": "." * 9_999_940}])
    embedded.run("review", "export", "sheet.csv", "--collection", "backlog")
    sheet = embedded.folder / "sheet.csv"
    sheet.write_bytes(sheet.read_bytes().replace(b",astro,,", b",astro,law,"))
    assert embedded.ask("review", "import", "sheet.csv")["recorded"] == 1


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_ids_that_look_like_guarded_formulas_keep_their_own_decisions(embedded, suffix):
    wanted = {"=q": "astro", "'=q": "bio", "''=q": "law", "'q": "law"}
    backlog_of(embedded, [{"id": key, "title": f"Comet for {tag}"} for key, tag in wanted.items()])
    sheet = embedded.folder / f"sheet.{suffix}"
    embedded.run("review", "export", sheet, "--collection", "backlog")
    if suffix == "csv":
        rows = csv.DictReader(sheet.read_text("utf-8-sig").splitlines())
        embedded.import_sheet([row | {"decision": row["title"].split()[-1]} for row in rows])
    else:
        book = openpyxl.load_workbook(sheet)
        for row in book.active.iter_rows(min_row=2):
            row[4].value = row[1].value.split()[-1]
        book.save(sheet)
        embedded.run("review", "import", sheet)
    confirmed = embedded.papers("--status", "confirmed")
    assert {key: one["tags"][0] for key, one in confirmed.items()} == wanted


def test_a_typed_id_may_start_with_an_apostrophe(embedded):
    embedded.load_scheme()
    embedded.ingest([{"id": "'=q", "title": "Comet"}])
    assert embedded.decide("'=q", "law")["recorded"] == 1


def test_decisions_are_exported_before_there_is_a_model(library):
    library.load_scheme()
    library.ingest(corpus.papers(3, labelled=False))
    assert "kbq train" in library.error("export", "--format", "jsonl")
    library.decide("p-00001", "law")
    (line,) = library.export().values()
    assert (line["id"], line["categories"], line["model"]) == ("p-00001", ["law"], None)
    for written in (
        library.run("export", "--format", "csv").stdout,
        written_back(library)["p-00001"],
    ):
        assert "Law" in str(written)
        assert "None" not in str(written)
