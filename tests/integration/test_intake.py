"""What becomes of a paper's language, its documents and its columns once they are ingested."""

import hashlib
import json

import pytest

from kbq.errors import BadInputError
from kbq.formats.schemes import read_scheme
from tests.support import corpus
from tests.support import more_exports as more
from tests.support.exports import pdf
from tests.support.more_exports import table

PROSE = "Tides move sand along the coast, and the wind heaps it up."


def folder(library, name, files):
    for path, content in files.items():
        (library.folder / name / path).parent.mkdir(parents=True, exist_ok=True)
        library.write(f"{name}/{path}", content)
    return name


def hashes(library):
    return [one for (one,) in library.sql("SELECT content_hash FROM papers ORDER BY id")]


def test_language_authors_and_source_are_stored_and_leave_the_tags_current(library):
    paper = {"id": "a", "title": "Sand", "abstract": PROSE}
    library.ingest([paper])
    digest = hashlib.blake2b(f"Sand\n{PROSE}\n".encode(), digest_size=8).digest()
    as_released = [int.from_bytes(digest, signed=True)]
    assert (hashes(library), library.sql("SELECT language FROM papers")) == (as_released, [("en",)])

    assert library.ingest([paper])["unchanged"] == 1
    assert library.papers()["a"]["language"] == "en"
    library.ingest([paper | {"language": "eng", "authors": ["Öst, Ada"], "source": "Küste"}])
    shown = library.ask("papers", "show", "a")
    assert (shown["language"], shown["authors"], shown["source"]) == ("en", ["Öst, Ada"], "Küste")
    assert hashes(library) == as_released


def test_a_paper_whose_stated_language_changes_is_classified_again_once(embedded):
    paper = {"id": "a", "title": "Sand", "abstract": PROSE}
    seen = []
    for language in ("de", "fi", "fi", None):
        embedded.ingest([paper | {"language": language}])
        seen += hashes(embedded)
    assert seen[0] != seen[1] == seen[2] == seen[3]


def test_a_detected_language_follows_the_text_and_a_stated_one_stays(embedded):
    paper = {"title": "Sand", "abstract": PROSE}
    embedded.ingest([paper | {"id": "a"}, paper | {"id": "b", "language": "fi"}])
    embedded.ingest([paper | {"id": name, "abstract": more.ABSTRACT} for name in "ab"])
    assert [paper["language"] for paper in embedded.papers().values()] == ["de", "fi"]


def test_a_translation_is_stored_and_shown(embedded):
    columns = ("id", "a"), ("title_de", more.TITLE), ("title_en", "Dunes")
    embedded.run("ingest", embedded.write("p.csv", table(*columns)))
    versions = embedded.ask("papers", "show", "a")["versions"]
    assert versions == [{"language": "en", "title": "Dunes", "abstract": ""}]
    assert "title (en)" in embedded.run("papers", "show", "a").stdout


def test_ingest_says_which_columns_it_read_and_warns_of_one_that_it_did_not(embedded):
    columns = [("Article Title", "T"), ("year", "2020"), ("Our subject codes", "law")]
    columns += [("Date Added", "2024"), ("Spare abstract", ""), ("Shelf", "bio")]
    file = embedded.write("p.csv", table(*columns))
    printed = embedded.run("ingest", file)
    assert "p.csv (csv): Article Title as title, year as date.\n" in printed.stdout
    assert printed.stderr.count("was not read") == 1
    assert '"Our subject codes" was not read' in printed.stderr
    assert '--map categories="Our subject codes"' in printed.stderr

    job = embedded.ask(
        "ingest", file, "--map", "categories=Our subject codes", "--map", "categories=Shelf"
    )
    assert job["readings"][0]["columns"]["categories"] == ["Our subject codes", "Shelf"]
    assert job["unmatched"] == {"law": 1, "bio": 1}


def test_an_export_that_once_lost_its_abstracts_gains_them_and_makes_no_second_paper(embedded):
    embedded.ingest([{"title": "Sand"}])  # all that was read of it
    columns = ("Key", "K1"), ("Item Type", "book"), ("Title", "Sand"), ("Abstract Note", PROSE)
    file = embedded.write("zotero.csv", table(*columns))
    assert [embedded.ask("ingest", file)[key] for key in ("updated", "unchanged")] == [1, 1]
    assert [paper["abstract"] for paper in embedded.papers().values()] == [PROSE]


def test_a_doi_with_a_nul_is_left_out(library):
    job = library.ingest([{"id": "a", "title": "T", "doi": "https://doi.org/10.1000/a%00b"}])
    assert (job["added"], library.ask("papers", "show", "a")["doi"]) == (1, None)


def test_a_scheme_with_a_stray_byte_is_refused_by_its_line(embedded):
    file = embedded.write("s.csv", "id,name\na,Études\nb,Marées\n".encode() + b"c,Caf\xe9\n")
    assert "line 4" in embedded.error("categories", "load", file, "--encoding", "utf-8")


@pytest.mark.parametrize(
    "scheme",
    [
        "id,name\na,Caf?\n",
        "<http://e.org/a>\tCaf?\n",
        "@prefix s: <http://www.w3.org/2004/02/skos/core#> .\n"
        '<http://e.org/a> a s:Concept; s:prefLabel "Caf?" .\n',
        "=LDR  00000nz  a2200000n  4500\n=001  a\n=150  \\\\$aCaf?\n",
    ],
    ids=["table", "annif", "skos", "marc"],
)
def test_a_scheme_may_spell_out_the_replacement_character(tmp_path, scheme):
    (file := tmp_path / "scheme").write_text(scheme.replace("?", "\ufffd"), "utf-8")
    assert [category.name for category in read_scheme(file)] == ["Caf\ufffd"]
    file.write_bytes(scheme.encode().replace(b"?", b"\xe9"))
    with pytest.raises(BadInputError, match="not valid utf-8"):
        read_scheme(file, "utf-8")


def test_a_folder_gives_papers_and_each_bad_file_costs_only_itself(embedded):
    embedded.load_scheme()
    locked = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>/ID[<00><00>]"
    files = {
        "a.txt": "On stars\n\n" + "galaxy " * 5000,
        "a.key": "Astronomy\r\n",
        "b.json": json.dumps({"text": "On courts", "subjects": [{"label": "Law"}]}),
        "more/c.pdf": pdf(PROSE),
        "more/c.tsv": "<bio>\tBiology\n",
        "broken.pdf": "%PDF-1.4 and no more",
        "locked.pdf": pdf(PROSE, locked),
        "scan.pdf": pdf("12"),
        "word.docx": "PK",
        ".hidden.txt": "Nothing",
    }
    job = embedded.ask("ingest", folder(embedded, "texts", files))
    assert {key: (one["title"], one["labels"]) for key, one in embedded.papers().items()} == {
        "a": ("On stars", ["astro"]),
        "b": ("On courts", ["law"]),
        "more/c": (PROSE, ["bio"]),
    }
    causes = ("broken.pdf: the PDF is damaged", "is encrypted", "may be a scan", "no PDF or text")
    assert [cause in text for cause, text in zip(causes, job["warnings"], strict=True)] == [
        True
    ] * 4
    assert 9000 < len(embedded.ask("papers", "show", "a")["full_text"]) <= 10_000
    assert embedded.ask("ingest", "texts", "--dry-run")["unchanged"] == 3


def test_documents_add_their_text_to_the_papers_that_they_name(library):
    library.ingest(
        [
            {"id": "2401.00001", "title": "By id"},
            {"id": "b", "title": "By DOI", "doi": "10.1000/b_1"},
            {"id": "c", "title": "By file", "file": "C:\\Zotero\\K1\\Full Text.pdf"},
            {"id": "d", "title": "By file too", "file": "/zotero/K2/Full Text.pdf"},
        ]
    )
    before = hashes(library)
    names = ("2401.00001v2.pdf", "10.1000_b_1.pdf", "K1/Full Text.pdf", "K2/Full Text.pdf")
    job = library.ask(
        "ingest", folder(library, "pdfs", {one: pdf(f"{one} {PROSE}") for one in names})
    )
    assert (job["added"], job["updated"]) == (0, 4)
    assert library.sql("SELECT full_text FROM papers ORDER BY id") == [
        (f"{n} {PROSE}",) for n in names
    ]
    assert library.papers()["b"]["title"] == "By DOI"
    assert set(before).isdisjoint(hashes(library))


def test_two_folders_with_the_same_file_names_keep_their_papers_apart(embedded):
    for name, paper in zip(("train", "test"), corpus.papers(2), strict=True):
        folder(embedded, name, {"1.txt": paper["abstract"]})
    assert embedded.ask("ingest", "train", "test", "train", "test")["unchanged"] == 2
    assert list(embedded.papers()) == ["1", "test/1"]
    assert embedded.ask("ingest", embedded.write("one.pdf", pdf(PROSE)))["added"] == 1
