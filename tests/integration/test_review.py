import openpyxl
import pytest

from tests.support import corpus
from tests.support.shared_libraries import prepared, sheet

SVM = ("--method", "tfidf-svm")


def statuses(library, prefix):
    return [one["status"] for key, one in library.export().items() if key.startswith(prefix)]


def test_a_target_keeps_its_promise_and_changes_without_retraining(library):
    target = prepared(library).ask("models", "show", 1)["target"]
    assert 0.95 <= target["lower_bound"] < target["measured_precision"]
    assert 0.4 < target["automatic_share"] < 0.7
    assert statuses(library, "clear").count("automatic") > 25
    assert statuses(library, "unclear").count("review") > 9
    assert "too few labels" in library.run("models", "precision", 0.999).stdout
    assert library.papers("--status", "automatic") == {}
    assert "cannot be met" in library.run("models", "precision", 0.985).stdout
    library.run("models", "precision", "none")
    assert library.papers("--status", "review") == {}


def test_a_category_can_be_kept_from_being_automatic(library):
    library.fill(test_labels=False).train(*SVM)
    library.run("classify")
    library.run("categories", "automatic", "Law", "never")
    assert {one["tags"][0] for one in library.papers("--status", "review").values()} == {"law"}
    assert "marked never automatic" in library.ask("suggest", "judge")["reason"]
    library.run("categories", "automatic", "law", "default")
    assert library.papers("--status", "review") == {}


def test_decisions_outrank_the_machine_and_the_source_and_are_learnt_from(library):
    rows = sheet(prepared(library), "--limit", 3, "--audit", 0)
    assert all(row["evidence"] and row["abstract"] and not row["decision"] for row in rows)
    for row, decision in zip(rows, (" OK", "none", "life science; LAW"), strict=True):
        row["decision"] = decision
    saved = {"delimiter": ";", "encoding": "utf-16"}
    assert library.import_sheet(rows, "--reviewer", "desk 1", **saved)["recorded"] == 3
    assert library.import_sheet(rows)["unchanged"] == 3
    library.ingest([{"id": row["id"], "title": "Comet", "categories": ["astro"]} for row in rows])
    library.load_scheme(corpus.SCHEME + "art,Art,Paintings.,\n")
    assert library.ask("retrain", "--collection", "train")["papers"] == 212

    expected = [rows[0]["suggested"].split("|"), [], ["bio", "law"]]
    lines, papers = library.export(), library.papers("--status", "confirmed")
    assert [lines[row["id"]]["categories"] for row in rows] == expected
    assert [papers[row["id"]]["labels"] for row in rows] == expected
    assert library.ask("papers", "show", rows[1]["id"])["story"][0]["decided_by"] == "desk 1"
    assert "desk 1" in library.run("papers", "show", rows[1]["id"]).stdout
    assert not set(papers) & {row["id"] for row in sheet(library)}


def test_typos_stale_rows_and_conflicts_cost_only_themselves(library):
    rows = [
        row | {"decision": "law"} for row in sheet(prepared(library), "--limit", 6, "--audit", 0)
    ]
    rows[0]["decision"], rows[1]["id"], rows[5]["decision"] = "Biolgy", "nobody", ""
    library.ingest([{"id": rows[2]["id"], "abstract": "Another abstract."}])
    library.import_sheet([rows[3] | {"decision": "bio", "reviewer": "desk 2"}])
    result = library.import_sheet(rows)
    assert [(one["line"], one["kind"]) for one in result["problems"]] == [
        (2, "invalid"),
        (3, "invalid"),
        (4, "stale"),
        (5, "conflicts"),
    ]
    assert "Closest: Biology" in result["warnings"][0]
    assert "desk 2 has decided bio" in result["warnings"][3]
    assert (result["recorded"], result["undecided"]) == (1, 1)
    assert library.export()[rows[3]["id"]]["categories"] == ["bio"]
    library.import_sheet(rows, "--overrule")
    assert library.export()[rows[3]["id"]]["categories"] == ["law"]


def test_ok_means_what_the_sheet_showed(embedded):
    (row,) = sheet(prepared(embedded), "--limit", 1, "--audit", 0)
    moved = [one | {"categories": ["astro"]} for one in corpus.doubtful(12, "alike")]
    embedded.ingest(moved, "--collection", "train")
    embedded.train(*SVM, "--promote")
    embedded.run("classify")
    embedded.import_sheet([row | {"decision": "ok", "suggested": "law"}])
    assert embedded.export()[row["id"]]["categories"] == ["law"]


def test_a_sheet_speaks_of_an_audit_only_if_it_has_one(embedded):
    export = prepared(embedded).run
    assert "audit" not in export("review", "export", "a.csv", "--audit", 0).stdout
    said = export("review", "export", "b.csv", "--audit", 2).stdout
    assert "2 of them to audit their automatic tags" in said


def test_the_audit_gives_live_precision(embedded):
    rows = [row for row in sheet(prepared(embedded), "--audit", 10) if row["why"] == "audit"]
    decided = [row | {"decision": "ok" if place else "none"} for place, row in enumerate(rows)]
    audit = embedded.import_sheet(decided)["audit"]
    assert (audit["papers"], audit["precision"]) == (10, 0.9)
    assert audit["interval"] == pytest.approx([0.596, 0.982], abs=0.001)


def test_a_sheet_survives_a_spreadsheet(embedded):
    embedded.fill().train(*SVM)
    papers = [{"id": key, "title": "=comet+orbit"} for key in ("0704.0010", "704.001", "-x")]
    embedded.ingest(papers, "--collection", "backlog")
    embedded.run("classify")
    rows = {row["id"]: row for row in sheet(embedded)}
    assert rows["'-x"]["title"] == "'=comet+orbit"
    mangled = [rows["0704.0010"] | {"id": "704.001"}, rows["'-x"]]
    embedded.import_sheet([row | {"decision": "law"} for row in mangled])
    assert set(embedded.papers("--status", "confirmed")) == {"0704.0010", "-x"}

    embedded.run("review", "export", "sheet.xlsx", "--collection", "backlog")
    book = openpyxl.load_workbook(embedded.folder / "sheet.xlsx")
    assert [(c.value, c.data_type) for c in book.active[2][:2]] == [
        ("704.001", "s"),
        ("=comet+orbit", "s"),
    ]
    book.active["E2"] = "Biology"
    book.save(embedded.folder / "sheet.xlsx")
    embedded.run("review", "import", "sheet.xlsx")
    assert embedded.export()["704.001"]["categories"] == ["bio"]


def test_tags_follow_a_replacement_and_a_split_goes_to_review(library):
    library.fill(test_labels=False).train()
    library.run("classify")
    library.decide("test-00002", "ok")
    changed = """id,name,description,replaced_by
astro,Space,,
bio,Biology,,life
life,Life,,
law,Law,,crime|civil
crime,Criminal law,Trials and verdicts.,
civil,Civil law,Contracts and torts.,
"""
    trial = library.load_scheme(changed, "--dry-run")["changes"]
    touched = {one["id"]: (one["change"], one["papers"]) for one in trial if one["papers"]}
    assert touched == {"astro": ("renamed", 24), "bio": ("merged", 24), "law": ("split", 24)}
    library.load_scheme(changed)
    lines = library.export()
    assert (lines["test-00001"]["categories"], lines["test-00001"]["status"]) == (
        ["life"],
        "automatic",
    )
    assert list(library.papers("--status", "review")) == [f"test-{n:05}" for n in (2, 5, 8, 11)]
    assert "law" not in {one["category"] for line in lines.values() for one in line["ranking"]}
    first = library.review_sheet()[0]
    assert (first["id"], first["why"]) == (
        "test-00002",
        '"Law" was split into "Criminal law", "Civil law"',
    )
    assert library.import_sheet([first | {"decision": "civil"}])["recorded"] == 1
    assert library.ask("retrain")["outcome"] == "promoted"
    suggestion = library.ask("suggest", "trial verdict")
    assert (suggestion["categories"][0], suggestion["status"]) == ("crime", "review")


def test_the_report_is_one_page_on_which_names_stay_text(embedded):
    embedded.load_scheme()
    embedded.run("report", "--html", "report.html")
    prepared(embedded).load_scheme(
        corpus.SCHEME.replace("Astronomy", '"<script>alert(1)</script>"')
    )
    facts = embedded.ask("report", "--html", "report.html")
    assert sum(facts["statuses"].values()) == facts["papers"] == 252
    assert facts["statuses"]["review"] == len(embedded.papers("--status", "review"))
    assert (facts["drift"]["papers"], facts["curve"][-1]["share"]) == (42, 1)
    page = (embedded.folder / "report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "Precision against the automatic share" in page
    assert not [one for one in ("<script", "src=", "href=", "url(") if one in page]
    assert "At 95% precision" in embedded.run("report").stdout


def test_a_sheet_with_unrecorded_decisions_is_not_overwritten(embedded):
    (row,) = sheet(prepared(embedded), "--limit", 1, "--audit", 0)
    embedded.write("filled.csv", f"id,decision\n{row['id']},law: Law (31%)\n")
    assert "1 decision that kbq has not" in embedded.error("review", "export", "filled.csv")
    assert embedded.ask("review", "import", "filled.csv")["recorded"] == 1
    embedded.run("review", "export", "filled.csv")
    assert embedded.export()[row["id"]]["categories"] == ["law"]


def test_a_numeric_suggestion_may_be_edited_but_not_mangled(embedded):
    embedded.load_scheme(
        corpus.SCHEME.replace("astro,", "05.10,").replace("bio,", "5.1,").replace("law,", "7,")
    )
    embedded.ingest(corpus.papers(6, topics=["astro"], labelled=False))
    embedded.ingest([{"id": key, "title": "Astronomy"} for key in "ab"], "--collection", "backlog")
    embedded.run("train")
    embedded.run("classify")
    rows = {row["id"]: row | {"decision": "ok"} for row in sheet(embedded)}
    embedded.import_sheet([rows["a"] | {"suggested": "5.1"}, rows["b"] | {"suggested": "7"}])
    assert [embedded.export()[key]["categories"] for key in "ab"] == [["05.10"], ["7"]]


def test_a_weak_model_makes_nothing_automatic_and_says_so(embedded):
    embedded.load_scheme()
    embedded.ingest(corpus.doubtful(60, "known", labelled=True), "--collection", "train")
    embedded.ingest(corpus.doubtful(6, "new"))
    assert "Every paper goes to review" in embedded.run("train", *SVM).stdout
    embedded.run("classify")
    assert statuses(embedded, "new") == ["review"] * 6
