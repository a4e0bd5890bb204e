"""With no option, a catalogue gets only tags that are as right as kbq says."""

import random
from functools import partial

import pymarc
import pytest

from tests.support import corpus
from tests.support.catalogues import STARS, as_binary, as_csv, as_xml, item_id, record
from tests.support.exports import oai_record, oai_reply
from tests.support.shared_libraries import copy_of, in_english, new_library

SVM = ("--method", "tfidf-svm")
NAMES = {"astro": "Astronomy", "bio": "Biology", "law": "Law"}


def as_marc(paper, *more):
    return record(paper["id"], paper["title"], f"520 __ $a{paper['abstract']}", *more)


def noise(count, prefix):
    """Papers whose words say nothing of their categories."""
    return corpus.shuffled(corpus.papers(count, prefix))


def statuses(library, *options):
    return {paper["status"] for paper in library.papers(*options).values()}


def written(library, records, *options):
    """Returns kbq's file for these records, and the headings of each."""
    source = library.write("in.mrc", b"".join(map(as_binary, records)))
    library.run("export", "--format", "marc", "--into", source, "--output", "out.mrc", *options)
    found = list(pymarc.MARCReader((library.folder / "out.mrc").read_bytes()))
    return found, {
        one["001"].data: [f["a"].rstrip(".") for f in one.get_fields("650")] for one in found
    }


@pytest.fixture(scope="module")
def _trained(tmp_path_factory):
    library = new_library(tmp_path_factory.mktemp("trained"))
    library.load_scheme()
    library.run("categories", "set", "--marc-source", "lcsh")
    library.ingest(in_english(corpus.papers(90, "old")), "--collection", "train")
    library.run("train", *SVM)
    return library


@pytest.fixture
def trained(_trained, tmp_path):
    return copy_of(_trained, tmp_path)


@pytest.fixture
def tagged(trained):
    """A new record on astronomy has got its tag, and kbq's file is returned with the library."""
    new = as_marc(corpus.papers(1, "new", labelled=False)[0])
    trained.run("ingest", trained.write("new.mrc", as_binary(new)))
    trained.run("classify")
    (output,), headings = written(trained, [new])
    assert headings == {"new-00000": ["Astronomy"]}
    return trained, output


def with_headings_in(format, papers):
    def heading(paper):
        return f"{NAMES[paper['categories'][0]]} -- History"

    if format == "marc":
        fields = ("650 _0 $a{0} $xHistory", "650 _7 $a{0} $2fast", "653 __ $a{0}")
        named = ((paper, NAMES[paper["categories"][0]]) for paper in papers)
        return as_xml(*(as_marc(paper, *(f.format(name) for f in fields)) for paper, name in named))
    if format == "jsonl":
        return corpus.as_lines(p | {"keywords": [NAMES[p["categories"][0]]]} for p in papers)
    rows = ((item_id(n), p["title"], p["abstract"], heading(p)) for n, p in enumerate(papers))
    return as_csv(("id", "dc.title", "dc.description.abstract", format), *rows)


@pytest.mark.parametrize("format", ["marc", "jsonl", "dc.subject.lcsh", "dc.subject"])
def test_a_model_cannot_read_the_answer_from_a_records_headings(embedded, format):
    embedded.load_scheme()
    embedded.run("ingest", embedded.write("old", with_headings_in(format, noise(90, "old"))))
    model = embedded.ask("train", *SVM)
    assert model["papers"] == 90
    assert model["validation"]["accuracy"] < 0.55
    assert model["target"]["outcome"] == "unreachable"
    embedded.run("ingest", embedded.write("more", with_headings_in(format, noise(180, "old"))))
    assert embedded.ask("evaluate")["accuracy"] < 0.8


def test_the_promise_holds_for_new_records_that_lack_the_abstract(embedded):
    def titled(papers):
        titles = [paper["title"] for paper in noise(len(papers), "titles")]
        random.Random(1).shuffle(titles)
        return in_english([p | {"title": title} for p, title in zip(papers, titles, strict=True)])

    embedded.load_scheme()
    embedded.ingest(titled(corpus.papers(150, "old")))
    new = titled(corpus.papers(60, "new", labelled=False))
    embedded.ingest([paper | {"abstract": None} for paper in new], "--collection", "bare")
    embedded.ingest([new[0] | {"id": "whole"}], "--collection", "whole")
    model = embedded.ask("train", *SVM)
    embedded.run("classify")
    assert model["validation"]["accuracy"] < 0.6
    assert statuses(embedded, "--collection", "whole") == {"automatic"}
    assert "automatic" not in statuses(embedded, "--collection", "bare")
    story = embedded.ask("papers", "show", "whole")
    assert story["threshold"] == model["target"]["by_fields"]["title abstract"]["languages"]["en"]


def test_keywords_that_only_catalogued_records_have_are_left_unread(embedded):
    embedded.load_scheme()
    hints = {
        "astro": "sky night heavens",
        "bio": "life cubs creatures",
        "law": "right duty justice",
    }
    embedded.ingest([p | {"keywords": hints[p["categories"][0]].split()} for p in noise(90, "old")])
    assert embedded.ask("train", *SVM)["validation"]["accuracy"] > 0.9
    embedded.ingest(corpus.papers(10, "new", labelled=False))
    embedded.run("classify")
    assert "automatic" not in statuses(embedded)
    assert embedded.ask("train", *SVM)["validation"]["accuracy"] < 0.55


def test_a_model_that_is_not_measured_tags_nothing_and_says_what_it_needs(embedded):
    embedded.load_scheme()
    embedded.ingest(corpus.papers(20, "old") + corpus.papers(6, "new", labelled=False))
    target = embedded.ask("train", *SVM)["target"]
    embedded.run("classify")
    assert (target["precision"], target["outcome"]) == (0.8, "too few labels")
    assert statuses(embedded) == {"catalogued", "review"}
    embedded.ingest(corpus.papers(target["more_labels"], "more"))
    assert embedded.ask("retrain")["target"]["outcome"] == "met"
    assert "automatic" in statuses(embedded)


@pytest.mark.parametrize("precision", [0.9, None])
def test_the_target_is_the_schemes_and_outlasts_new_models_and_rollbacks(trained, precision):
    def present():
        (active,) = (m for m in trained.ask("models", "list") if m["state"] == "active")
        return active["target"] and active["target"]["precision"]

    trained.run("train", *SVM, "--promote")
    trained.run("models", "precision", precision or "none")
    trained.run("models", "rollback")
    assert present() == precision
    trained.run("train", *SVM, "--promote")
    assert present() == precision


def test_the_target_can_be_set_before_there_is_a_model(embedded):
    embedded.fill()
    assert embedded.ask("models", "precision", 0.7)["precision"] == 0.7
    assert embedded.train(*SVM)["target"]["precision"] == 0.7


def test_a_catalogued_record_gets_only_what_a_reviewer_confirms(trained):
    papers = corpus.papers(4, "new", topics=("astro",), labelled=False)
    fields = ("650 _0 $aLaw", "650 _0 $aTides", "650 _7 $aTides $2fast", "653 __ $aLaw")
    records = list(map(as_marc, papers, fields))
    trained.run("ingest", trained.write("new.xml", as_xml(*records)), "--collection", "new")
    trained.run("classify")
    lines = list(trained.export("--collection", "new").values())
    assert [line["status"] for line in lines] == [*["catalogued"] * 2, *["automatic"] * 2]
    assert [line["categories"] for line in lines] == [["law"], [], ["astro"], ["astro"]]
    assert {line["ranking"][0]["category"] for line in lines} == {"astro"}
    assert trained.ask("evaluate", "--collection", "new")["automatic"]["precision"] == 0
    assert list(written(trained, records[:2])[1].values()) == [["Law"], ["Tides"]]
    trained.decide(papers[0]["id"], "law|astro")
    assert list(written(trained, records[:1])[1].values()) == [["Law", "Astronomy"]]


def test_categories_of_one_scheme_do_not_catalogue_a_paper_in_another(embedded):
    embedded.load_scheme()
    embedded.ingest([{"id": "a", "title": STARS, "categories": ["500"]}])
    assert statuses(embedded) == {"catalogued"}
    embedded.load_scheme("id,name\n500,Science\n600,Technology\n", "--scheme", "classes")
    assert statuses(embedded, "--scheme", "default") == {"unclassified"}
    assert statuses(embedded, "--scheme", "classes") == {"catalogued"}


def without_marks(output):
    output.remove_fields("883")
    output["650"].delete_subfield("8")
    return output.as_marc()


@pytest.mark.parametrize(
    "road",
    [
        lambda library, _: library.run("export", "--format", "csv").stdout,
        lambda library, _: library.run("export", "--format", "jsonl").stdout,
        lambda library, _: library.run("papers", "list", "--limit", 0, "--json").stdout,
        lambda _, output: as_csv(
            ("id", "title", "subjects"), ("new-00000", output.title, "Astronomy")
        ),
        lambda _, output: as_csv(
            ("id", "title", "categories"), ("new-00000", output.title, "astro")
        ),
        lambda _, output: output.as_marc(),
        lambda _, output: without_marks(output),
    ],
    ids=["csv", "jsonl", "list", "report", "table", "marc", "marc-without-marks"],
)
def test_kbqs_own_tag_is_no_label_by_whatever_road_it_returns(tagged, road):
    library, output = tagged
    before = {key: paper["labels"] for key, paper in library.papers().items()}
    for _ in range(2):
        library.run("ingest", library.write("back", road(library, output)))
        assert {key: paper["labels"] for key, paper in library.papers().items()} == before
    assert library.papers()["new-00000"]["status"] == "automatic"


def test_an_exported_tag_that_a_harvest_brings_back_is_neither_label_nor_text(trained):
    (paper,) = corpus.papers(1, "new", labelled=False)
    fields = "oai:x.example:1", paper["title"], f"<description>{paper['abstract']}</description>"
    trained.run("ingest", trained.write("first.xml", oai_reply(oai_record(*fields))))
    trained.run("classify")
    assert trained.export()["oai:x.example:1"]["categories"] == ["astro"]
    again = oai_reply(oai_record(*fields, "<subject>Astronomy</subject>"))
    assert trained.ask("ingest", trained.write("again.xml", again))["own_tags"] == 1
    story = trained.ask("papers", "show", "oai:x.example:1")
    assert (story["labels"], story["keywords"], story["status"]) == ([], [], "automatic")


def test_a_cataloguer_who_agrees_with_a_tag_that_never_left_gives_a_label(trained):
    trained.ingest(corpus.papers(3, "new", labelled=False), "--collection", "new")
    trained.run("classify")
    trained.ingest(corpus.papers(3, "new"))
    assert statuses(trained, "--collection", "new") == {"catalogued"}


def test_a_deleted_tag_never_returns_and_the_next_model_learns_from_it(trained):
    def horoscopes(prefix):
        papers = corpus.papers(6, prefix, topics=("astro",), labelled=False)
        words = "zodiac horoscope fortune destiny tarot " * 3
        return [as_marc(paper | {"abstract": words + paper["abstract"]}) for paper in papers]

    records = horoscopes("first")
    trained.run("ingest", trained.write("first.xml", as_xml(*records)))
    trained.run("classify")
    assert list(written(trained, records)[1].values()) == [["Astronomy"]] * 6
    trained.run("ingest", "out.mrc")
    trained.run("ingest", "first.xml")  # in which cataloguers have deleted them, marks and all
    assert not any(written(trained, records)[1].values())
    assert trained.ask("retrain")["outcome"] == "promoted"
    assert not any(written(trained, records)[1].values())

    later = [*horoscopes("later"), as_marc(corpus.papers(1, "stars", labelled=False)[0])]
    trained.run("ingest", trained.write("later.xml", as_xml(*later)))
    trained.run("classify")
    headings = list(written(trained, later)[1].values())
    assert ["Astronomy" in some for some in headings] == [*[False] * 6, True]


def test_an_old_export_is_not_taken_for_the_deletion_of_every_tag(trained):
    records = list(map(as_marc, corpus.papers(12, "new", labelled=False)))
    trained.run("ingest", trained.write("old.xml", as_xml(*records)), "--collection", "new")
    trained.run("classify")
    written(trained, records)
    trained.run("ingest", "out.mrc")
    trained.run("ingest", "old.xml")
    assert statuses(trained, "--collection", "new") == {"review"}
    assert trained.ask("retrain")["outcome"] == "skipped"
    trained.run("ingest", "out.mrc")
    assert statuses(trained, "--collection", "new") == {"automatic"}


@pytest.mark.parametrize("own", ["650 _4 $a{}", "650 _7 $a{} $2other", "653 __ $a{}"])
def test_a_persons_subject_that_reads_like_a_tag_does_not_show_that_a_file_arrived(trained, own):
    trained.run("categories", "set", "--marc-source", "gnd")
    papers = corpus.papers(6, "new", labelled=False)
    records = [record(p["id"], p["title"], f"520 __ $a{p['abstract']}") for p in papers[1:]]
    first = f"520 __ $a{papers[0]['abstract']}", own.format("Astronomy")
    records.append(record(papers[0]["id"], papers[0]["title"], *first))
    trained.run("ingest", trained.write("old.xml", as_xml(*records)), "--collection", "new")
    trained.run("classify")
    assert trained.export("--collection", "new")[papers[0]["id"]]["categories"] == ["astro"]
    assert statuses(trained, "--collection", "new") == {"automatic"}
    once = written(trained, records)[1]
    assert written(trained, records)[1] == once
    assert statuses(trained, "--collection", "new") == {"automatic"}


def test_an_authors_keyword_never_replaces_a_cataloguers_subject(library):
    library.load_scheme()
    catalogued = record(1, STARS, "024 7_ $a10.1234/x $2doi", "650 _0 $aAstronomy")
    library.run("ingest", library.write("catalogue.xml", as_xml(catalogued)))
    entry = f"@article{{a, title={{{STARS}}}, doi={{10.1234/x}}, keywords={{Law}}}}"
    library.run("ingest", library.write("author.bib", entry))
    (paper,) = library.papers().values()
    assert (paper["labels"], paper["status"]) == (["astro"], "catalogued")


@pytest.mark.parametrize("header", ["id,title,abstract", "id,Titel,abstract"])
def test_an_empty_cell_erases_nothing(embedded, header):
    embedded.load_scheme()
    embedded.ingest([{"id": "a", "title": STARS, "abstract": "Kept.", "categories": ["astro"]}])
    embedded.run("ingest", embedded.write("again.csv", f"{header},categories\na,{STARS},,\n"))
    paper = embedded.papers()["a"]
    assert (paper["abstract"], paper["labels"]) == ("Kept.", ["astro"])


@pytest.mark.parametrize(
    "file",
    [
        lambda has: as_xml(record(1, STARS, *(["650 _0 $aLaw"] if has else []))),
        lambda has: corpus.as_lines([{"id": "1", "title": STARS, "categories": ["law"][:has]}]),
        lambda has: f"id,title,categories\n1,{STARS},{'law' if has else ''}\n2,Cells,bio\n",
        lambda has: as_csv(
            ("id", "collection", "dc.title", "dc.subject.lcsh")[: 3 + has],
            (item_id(1), "1/2", STARS, "Law")[: 3 + has],
        ),
    ],
    ids=["marc", "jsonl", "csv", "dspace"],
)
def test_a_record_whose_subjects_were_all_removed_loses_its_labels(embedded, file):
    embedded.load_scheme()
    for has, labels in ((True, ["law"]), (False, [])):
        embedded.run("ingest", embedded.write("records", file(has)))
        assert next(iter(embedded.papers().values()))["labels"] == labels


def ingest_marc(library, *records):
    summary = library.ask("ingest", library.write("export.xml", as_xml(*records)))
    library.run("classify")
    return summary


@pytest.mark.parametrize("is_ingested", [True, False])
def test_a_deleted_tag_stays_deleted_when_kohas_editor_fills_in_the_003(trained, is_ingested):
    new = partial(as_marc, corpus.papers(1, "new", labelled=False)[0], "999 __ $c7")
    ingest_marc(trained, new())
    assert written(trained, [new()])[1] == {"new-00000": ["Astronomy"]}
    trained.run("ingest", "out.mrc")
    edited = new("003 OSt")
    if is_ingested:
        ingest_marc(trained, edited)
    assert written(trained, [edited])[1] == {"new-00000": []}
    trained.decide("new-00000", "law")
    assert written(trained, [edited])[1] == {"new-00000": ["Law"]}
    trained.run("ingest", "out.mrc")
    assert written(trained, [edited])[1] == {"new-00000": []}


def test_an_older_copy_of_a_record_undoes_nothing_in_the_library_or_the_catalogue(trained):
    new = partial(as_marc, corpus.papers(1, "new", labelled=False)[0])
    january, march = new("005 20250101120000.0"), new("005 20250301120000.0", "650 _0 $aLaw")
    ingest_marc(trained, january)
    ingest_marc(trained, march)
    summary = ingest_marc(trained, january)
    assert (summary["unchanged"], "005 is older" in summary["warnings"][0]) == (1, True)
    assert trained.papers()["new-00000"]["labels"] == ["law"]
    assert written(trained, [january])[1] == {}
    assert written(trained, [march])[1] == {"new-00000": ["Law"]}


def test_a_005_in_the_future_does_not_outdate_the_next_save(trained):
    ingest_marc(trained, record(1, STARS, "005 99991231000000.0"))
    ingest_marc(trained, record(1, STARS, "005 20250301120000.0", "650 _0 $aLaw"))
    assert trained.papers()["1"]["labels"] == ["law"]


def test_an_authors_keyword_is_no_label_once_a_cataloguer_has_deleted_that_tag(trained):
    trained.run("categories", "set", "--marc-source", "")
    (paper,) = corpus.papers(1, "new", labelled=False)
    new = as_marc(paper, "653 __ $aAstronomy", "653 __ $aLaw")
    ingest_marc(trained, new)
    assert written(trained, [new])[1] == {"new-00000": ["Astronomy"]}
    trained.run("ingest", "out.mrc")
    assert trained.papers()["new-00000"]["labels"] == ["astro", "law"]
    ingest_marc(trained, new)
    assert trained.papers()["new-00000"]["labels"] == ["law"]
    trained.load_scheme(corpus.SCHEME + "geo,Geology,Rocks.,\n")
    assert trained.papers()["new-00000"]["labels"] == ["law"]
