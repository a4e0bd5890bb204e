import gzip
import io
import json

import openpyxl
import pytest

from tests.support import corpus, exports
from tests.support.exports import ABSTRACT, BINARIES, DOI, TEXTS, TITLE
from tests.support.reading import read, subjects_of

EXPECTED = [(TITLE, ABSTRACT, "2020"), ("Cells", None)]
FILES = {name: text.encode() for name, text in TEXTS.items()} | BINARIES


def essentials(data):
    first, second = (item for item in read(data, None) if hasattr(item, "title"))
    return [(first.title, first.abstract, first.date), (second.title, second.abstract)]


@pytest.mark.parametrize("name", FILES)
def test_an_export_is_recognised_cleaned_labelled_and_loads_again_unchanged(embedded, name):
    embedded.load_scheme()
    file = embedded.write("export", gzip.compress(FILES[name]))
    assert essentials(FILES[name]) == EXPECTED
    assert [embedded.ask("ingest", file)[key] for key in ("added", "unchanged")] == [2, 2]
    assert [paper["labels"] for paper in embedded.papers().values()] == [["astro"], []]


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_costs_no_record(name, encoding):
    assert essentials(TEXTS[name].replace("\n", "\r\n").encode(encoding)) == EXPECTED


@pytest.mark.parametrize("name", TEXTS)
def test_nul_is_left_out(name):
    assert essentials(TEXTS[name].replace("Cells", "Cel\x00ls").encode("utf-8-sig")) == EXPECTED


def test_half_a_surrogate_pair_in_a_document_costs_nothing_else():
    assert read(b'[{"title": "a \\udc00 b"}]')[0].title == "a \ufffd b"


@pytest.mark.parametrize(
    ("name", "cut"),
    [
        ("csl", 8),
        ("bibtex", 12),
        ("ris", 8),
        ("oai", 140),
        ("marcxml", 60),
        ("marc", 8),
        ("scopus", 30),
    ],
)
def test_a_file_cut_off_midway_says_so_and_keeps_what_came_before(embedded, name, cut):
    embedded.write("cut", FILES[name][:-cut])
    job = embedded.ask("ingest", "cut", status=int(name in ("csl", "oai", "marcxml")))
    assert "cut off" in (job["error"] or job["warnings"][0])
    assert [paper["title"] for paper in embedded.papers().values()] == [TITLE]


def test_a_workbook_gives_ids_as_it_shows_them():
    book, saved = (
        openpyxl.load_workbook(io.BytesIO(exports.workbook(["id", "title"]))),
        io.BytesIO(),
    )
    for value, shown in ((7, "000"), (704.001, "0000.0000"), (12.0, "General"), ("007", "@")):
        book.active.append([value, "Stars"])
        book.active.cell(book.active.max_row, 1).number_format = shown
    book.save(saved)
    assert [record.id for record in read(saved.getvalue())] == ["007", "0704.0010", "12", "007"]


def test_the_same_doi_is_one_paper_and_a_poorer_source_takes_nothing_away(library):
    library.run("ingest", library.write("a", TEXTS["scopus"]))
    poorer = f"@article{{key, title={{{TITLE}}}, doi={{https://doi.org/{DOI.upper()}}}}}"
    assert library.ask("ingest", library.write("b", poorer))["unchanged"] == 1
    assert library.ask("papers", "show", DOI)["abstract"] == ABSTRACT


def test_one_key_for_two_works_keeps_both_and_a_corrected_title_stays_one(library):
    titles = ("On red dwarf stars", "Contract law", "On red dwarf stars, revised", "Contract law")
    files = [
        library.write(f"{n}.bib", f"@book{{a20, title={{{t}}}}}") for n, t in enumerate(titles)
    ]
    job = library.ask("ingest", *files)
    assert (job["added"], job["updated"], job["unchanged"]) == (2, 1, 1)
    assert library.papers()["a20"]["title"] == titles[2]


def test_ids_of_different_systems_do_not_collide(embedded):
    embedded.ingest([{"id": "007", "title": "Agents"}])
    embedded.run("ingest", embedded.write("m", BINARIES["marc"]))
    titles = {key: paper["title"] for key, paper in embedded.papers().items()}
    assert (titles["007"], titles["marc:007"]) == ("Agents", TITLE)


def test_a_dry_run_reports_and_stores_nothing(library):
    library.ingest(corpus.papers(5)[:2])
    trial = library.ingest([*corpus.papers(5), {"id": "x"}], "--dry-run", "--collection", "new")
    assert (trial["added"], trial["unchanged"], trial["rejected"]) == (3, 2, 1)
    state = library.ask("status")
    assert (state["papers"], state["collections"], len(library.ask("jobs", "list"))) == (2, {}, 1)


@pytest.mark.parametrize(
    ("content", "fault", "mended"),
    [
        ("Notes\nid;title\na;Stars\nb;\n", "b;", "b;Cells"),
        (exports.workbook(["id", "title"], ["a", "Stars"], ["b", ""]), "b,", "b,Cells"),
        ('{"title": "Stars"}\n{"title": "Cells"\n', 's"', 's"}'),
        ("@book{a, title={Stars}}\n@book{b, title={Cells}\n", "s}", "s}}"),
        (
            exports.oai_reply(exports.oai_record("a", "Stars"), exports.oai_record("b", "")),
            'e": ""',
            'e": "Cells"',
        ),
    ],
    ids=["csv", "xlsx", "jsonl", "bibtex", "oai"],
)
def test_rejects_can_be_mended_and_loaded(embedded, content, fault, mended):
    embedded.run("ingest", embedded.write("papers", content), "--rejects", "rejects")
    saved = (embedded.folder / "rejects").read_text("utf-8-sig")
    assert (
        embedded.ask("ingest", embedded.write("rejects", saved.replace(fault, mended)))["read"] == 1
    )
    assert [paper["title"] for paper in embedded.papers().values()] == ["Stars", "Cells"]


def test_a_very_long_field_is_kept(embedded):
    embedded.run(
        "ingest", embedded.write("p.csv", f"id,title,abstract\na,T,{'word ' * 200_000}x\n")
    )
    assert len(embedded.papers()["a"]["abstract"]) == 1_000_001


@pytest.mark.parametrize(
    ("start", "repeated", "cause"),
    [
        ("[", "[" * 100, "nested more than 100"),
        ('[{"title": "', "x" * 1000, "over the limit"),
        ("@book{a, title={", "x" * 999 + "\n", "over the limit"),
        ("<OAI-PMH><record>", "<a>", "nested more than 100"),
        ("<OAI-PMH><record>", "<a>" + "x" * 993 + "</a>", "over the limit"),
    ],
    ids=["deep json", "long json", "long bibtex", "deep xml", "long xml"],
)
def test_a_record_past_a_limit_is_refused(embedded, start, repeated, cause):
    assert cause in embedded.error("ingest", embedded.write("big", start + repeated * 11_000))


def test_xml_reads_no_external_entity(embedded):
    secret = embedded.folder / embedded.write("secret.txt", "password")
    doctype = f'<!DOCTYPE OAI-PMH [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    embedded.write("p.xml", doctype + exports.oai_reply(exports.oai_record("a", "The &x;")))
    assert "password" not in embedded.error("ingest", "p.xml") + json.dumps(embedded.papers())


def test_a_citation_network_file_trains_a_cs24_model(embedded):
    fields = {
        "computer_vision": "image segmentation",
        "human-computer_interaction": "user interface",
    }
    records = (
        f"#*{fields[f]} study {n}\n#t2010\n#f{f}\n#index{f}{n}\n" for f in fields for n in range(9)
    )
    embedded.run("categories", "load", "cs24")
    assert (
        embedded.ask("ingest", embedded.write("n.txt", "\n".join(records)))["matched_labels"] == 18
    )
    embedded.run("train")
    assert embedded.ask("suggest", "segmenting images")["categories"] == ["computer_vision"]


def test_annifs_subjects_and_corpus_load(embedded):
    embedded.load_scheme("<http://example.org/1>\tstars\t52\n<http://example.org/2>\tcells\n")
    embedded.run(
        "ingest",
        embedded.write("c.tsv", 'A "star\t<http://example.org/2> <http://example.org/1>\n'),
    )
    (paper,) = embedded.papers().values()
    assert (paper["title"], paper["labels"]) == (
        'A "star',
        ["http://example.org/2", "http://example.org/1"],
    )


def test_arxivs_sets_are_its_categories_and_a_long_comment_is_no_abstract():
    fields = "<subject>Machine Learning</subject><description>Short.</description>"
    record = exports.oai_record(
        "oai:arXiv.org:1", "T", fields, "<description>12 pages</description>"
    )
    sets = "<setSpec>stat:stat:ML</setSpec><setSpec>cs:cs:AI</setSpec></header>"
    (paper,) = read(exports.oai_reply(record.replace("</header>", sets)).encode(), None)
    assert (paper.abstract, subjects_of(paper), paper.keywords) == (
        "Short.",
        ("stat.ML", "cs.AI"),
        None,
    )


def test_marcs_indicators_and_links_decide_what_is_a_label_and_a_doi():
    def field(tag, indicators, *subfields):
        inner = "".join(f'<subfield code="{one[0]}">{one[1:]}</subfield>' for one in subfields)
        first, second = indicators
        return f'<datafield tag="{tag}" ind1="{first}" ind2="{second}">{inner}</datafield>'

    fields = (
        field("245", "00", "aStars"),
        field("082", "04", "a005.74/1"),
        field("650", " 7", "81.1\\p", "aBy machine"),
        field("883", "0 ", "81\\p"),
        field("650", " 7", "82\\p", "aBy hand"),
        field("883", "2 ", "82\\p"),
        field("856", "42", "uhttps://doi.org/10.1000/proceedings"),
    )
    (paper,) = read(f'<?xml version="1.0"?><record>{"".join(fields)}</record>'.encode(), None)
    givers = {subject.text: subject.giver for subject in paper.subjects}
    assert givers == {"By machine": "machine", "By hand": "cataloguer", "005.741": "cataloguer"}
    assert paper.origin.get("doi") is None


def test_a_pasted_table_loses_its_colours_and_keeps_a_spreadsheets_date():
    (paper,) = read(b"id,title,date\na,\x1b[32mStars\x1b[0m,43915\n")
    assert (paper.title, paper.date) == ("Stars", "2020-03-25")


def test_json_below_a_remark_does_not_pass_for_a_table_without_rows(embedded):
    file = embedded.write("pasted", 'The records:\n```\n{"of":["year","title","id"]}\n```\n')
    assert 'starts with "The records:"' in embedded.error("ingest", file)
