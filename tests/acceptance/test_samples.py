"""Real exports from library systems, which are not part of the project."""

import re

from benchmarks import reading
from tests.support.library import Library
from tests.support.reading import read


def test_every_export_loads_with_its_counts_and_loads_again_with_nothing_new(data, tmp_path):
    rows = (data / "formats/expected.tsv").read_text("utf-8").splitlines()[1:]
    found, expected = {}, {}
    for number, row in enumerate(rows):
        name, records, abstracts, _ = row.split("\t")
        library = Library(tmp_path, f"sqlite:///{tmp_path}/{number}.db")
        first, again = (library.ask("ingest", data / "formats" / name) for _ in range(2))
        papers = library.papers().values()
        texts = " ".join(paper["title"] + " " + paper["abstract"] for paper in papers)
        found[name] = (
            first["added"],
            sum(bool(paper["abstract"]) for paper in papers),
            first["rejected"] + again["added"] + again["updated"],
            re.findall(r"<jats|</[a-z]+>|&amp;|No abstract available|\\['\"]\{?[aeou]\b", texts),
        )
        expected[name] = (int(records), int(abstracts), 0, [])
    assert found == expected


def test_real_records_have_the_title_language_and_headings_of_an_independent_count(data):
    files = [file for file in reading.files_in(data) if file.name != "train.mrc.xz"]
    results = [result for file in files for result in reading.compared(file, limit=200)]
    assert (len(results) > 1500, list(filter(None, results))) == (True, [])


def test_the_same_doi_from_crossref_and_openalex_is_one_paper(embedded, data):
    files = [data / f"formats/{source}/single-elife.json" for source in ("crossref", "openalex")]
    assert embedded.ask("ingest", *files)["added"] == 1
    assert (
        embedded.ask("papers", "show", "https://doi.org/10.7554/eLife.01567")["date"]
        == "2014-02-11"
    )


def test_an_arxiv_harvest_is_labelled_by_the_preset(embedded, data):
    embedded.run("categories", "load", "arxiv-cs")
    job = embedded.ask("ingest", data / "formats/oai-dc/arxiv.xml")
    assert job["matched_labels"] > 100
    assert not [name for name in job["unmatched"] if name.startswith("Computer Science")]


def test_real_files_of_further_formats_have_as_many_papers_as_they_have_marks(data):
    marks = {  # of a record, and of an abstract
        "medline.txt": (r"(?m)^PMID- ", r"(?m)^AB  - "),
        "wos-plain.txt": (r"(?m)^PT ", r"(?m)^AB "),
        "pubmed.xml": ("<PubmedArticle>", "<Abstract>"),
        "datacite.json": ('"type":"dois"', '"descriptionType":"Abstract"'),
        "marc-in-json.json": ('"leader"', '"520"'),
        "lens.csv": (r'(?m)^"\d{3}-\d{3}-', r'(?m)^"\d{3}-\d{3}-.*","[^"]{400,}'),
    }
    for name, patterns in marks.items():
        file = data / "cases/real" / name
        counts = [len(re.findall(pattern, file.read_text("utf-8"))) for pattern in patterns]
        papers = read(file.read_bytes())
        assert [len(papers), sum(bool(one.abstract) for one in papers)] == counts, name
