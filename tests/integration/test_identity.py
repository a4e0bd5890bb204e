"""Which records are one paper, and which of its labels a record replaces."""

from contextlib import closing

import pytest

from kbq.catalog.upgrading import rederive
from kbq.db.engine import Database
from kbq.subjects import Subject, packed
from tests.support import corpus
from tests.support.catalogues import as_csv, as_xml, item_id, record
from tests.support.exports import oai_record, oai_reply

DOI = "10.5555/book1"
IN_024 = f"024 7_ $a{DOI} $2doi"
DEWEY = "id,name\n000,General\n100,Philosophy\n330,Economics\n520,Space\n530,Physics\n"


def ingest(library, *contents):
    return library.ask("ingest", *(library.write(f"f{n}", one) for n, one in enumerate(contents)))


def titles(library):
    return [paper["title"] for paper in library.papers().values()]


def bibtex(title, key="k", abstract=""):
    return f"@incollection{{{key}, title={{{title}}}, abstract={{{abstract}}}, doi={{{DOI}}}}}\n"


def ris(title, abstract=""):
    return f"TY  - CHAP\nTI  - {title}\nAB  - {abstract}\nDO  - {DOI}\nER  - \n"


def harvested(identifier, title="Sand on the move"):
    return oai_record(identifier, title, f"<identifier>https://doi.org/{DOI}</identifier>")


@pytest.mark.parametrize("first", [bibtex, ris])
@pytest.mark.parametrize("other", ["Bees and scent", "Sand on the move, part 2", "Ice on the move"])
def test_chapters_that_share_a_doi_stay_apart_however_often_they_are_loaded(embedded, first, other):
    files = first("Sand on the move, part 1", abstract="A book."), ris(other, "A book.")
    assert ingest(embedded, *files)["added"] == 2
    assert ingest(embedded, *files[::-1])["unchanged"] == 2
    assert titles(embedded) == ["Sand on the move, part 1", other]


@pytest.mark.parametrize(
    ("places", "abstracts"),
    [
        (("North America", "South America"), ("", "")),
        (("Iran", "Iraq"), ("A book.", "A book.")),
        (("Austria", "Australia"), ("Lakes freeze.", "Reefs grow.")),
    ],
)
def test_long_titles_that_differ_in_one_word_are_two_chapters(embedded, places, abstracts):
    series = [f"The geology and natural history of the shores of {one}" for one in places]
    assert ingest(embedded, *map(ris, series, abstracts))["added"] == 2
    assert titles(embedded) == series


@pytest.mark.parametrize(
    "spelling", ["SAND ON THE MOVE.", "Sand on the move: a study of dunes", "Sand on the moves"]
)
def test_a_doi_joins_one_work_under_another_spelling_of_its_title(embedded, spelling):
    assert (
        ingest(embedded, bibtex("Bees"), ris("Sand on the move"), bibtex(spelling, "j"))["added"]
        == 2
    )
    assert titles(embedded) == ["Bees", spelling]


def test_records_that_one_system_keeps_apart_stay_apart(library):
    printed, online = record("1", "Sand", IN_024, "500 __ $aPrint"), record("2", "Sand", IN_024)
    rows = as_csv(("id", "title", "doi"), ("a", "Sand", DOI), ("b", "Sand", DOI))
    files = as_xml(printed, online), as_xml(record("3", "Sand", IN_024)), rows
    job = ingest(library, *files)
    assert (job["rejected"], list(library.papers())) == (0, ["1", "2", "3"])
    assert [library.ask("papers", "show", name)["id"] for name in "ab"] == ["1", "2"]
    assert ingest(library, *files)["added"] == 0
    later = as_csv(("id", "title", "doi"), ("c", "Sand", DOI), ("d", "Sand", DOI))
    assert [ingest(library, one)["added"] for one in (later, rows.replace("b,", "e,"))] == [1, 1]


def test_koha_records_are_told_apart_by_their_biblionumbers(embedded):
    twins = [
        record(number, "Annual report", f"999 __ $c{n}")
        for n, number in enumerate(["x"] * 3 + [None] * 2)
    ]
    assert [ingest(embedded, as_xml(*twins))[key] for key in ("added", "unchanged")] == [5, 5]
    assert (
        ingest(embedded, as_xml(record(None, "Annual report 2020", "999 __ $c4")))["updated"] == 1
    )
    assert embedded.papers()["4"]["title"] == "Annual report 2020"


def test_a_shared_001_joins_two_biblionumbers_only_if_they_are_one_work(embedded):
    works = ("Sand on the move", 1), ("Bees and scent", 2), ("Sand on the move", 3)
    files = [as_xml(record("x", title, "003 XX", f"999 __ $c{n}")) for title, n in works]
    assert [ingest(embedded, one)["added"] for one in files * 2] == [1, 1, 0, 0, 0, 0]
    assert sorted(titles(embedded)) == ["Bees and scent", "Sand on the move"]


def test_a_koha_record_that_was_stored_under_a_made_up_id_keeps_its_paper(embedded):
    embedded.load_scheme()
    embedded.ingest([{"title": "Annual report"}])
    (name,) = embedded.papers()
    embedded.decide(name, "law")
    ingest(
        embedded,
        *(
            as_xml(record(None, one, "999 __ $c7"))
            for one in ("Annual report", "Annual report 2020")
        ),
    )
    assert {key: one["labels"] for key, one in embedded.papers().items()} == {name: ["law"]}


@pytest.mark.parametrize("second", ["oai:one.example:2", "oai:two.example:1"])
def test_when_one_of_two_duplicates_is_deleted_the_other_survives(library, second):
    ingest(library, oai_reply(harvested("oai:one.example:1")), oai_reply(harvested(second)))
    assert len(library.papers()) == (2 if "one" in second else 1)
    ingest(library, oai_reply(oai_record("oai:one.example:1")))
    assert titles(library) == ["Sand on the move"]
    ingest(library, oai_reply(oai_record(second)))
    assert titles(library) == []


@pytest.mark.parametrize("order", [1, -1])
def test_an_item_from_dspaces_file_and_from_its_harvest_is_one_paper(embedded, order):
    header = "id", "dc.title", "dc.identifier.uri"
    table = as_csv(header, (item_id(1), "Sand", "https://repository.example/handle/123/7"))
    reply = oai_reply(oai_record("oai:repository.example:123/7", "Sand"))
    elsewhere = oai_reply(oai_record("oai:other.example:123/7", "Bees"))
    assert ingest(embedded, *(table, reply)[::order], elsewhere)["added"] == 2
    ingest(embedded, oai_reply(oai_record("oai:repository.example:123/7")))
    assert titles(embedded) == ["Bees"]


def labels(library, scheme, paper="a"):
    return library.papers("--scheme", scheme)[paper]["labels"]


def test_labels_are_replaced_scheme_by_scheme(library):
    def give(*subjects):
        job = library.ingest([{"id": "a", "title": "T", "categories": subjects}])
        return job["updated"], labels(library, "default"), labels(library, "ddc")

    library.load_scheme(corpus.SCHEME + "phys,Physics,,\n")
    library.load_scheme(DEWEY, "--scheme", "ddc")
    give("astro", "later")
    assert give("520") == (1, ["astro"], ["520"])
    assert give("astro") == (0, ["astro"], ["520"])
    assert give("law") == (1, ["law"], ["520"])
    assert give("Physics") == (1, ["phys"], ["530"])
    assert give("330") == (1, ["phys"], ["330"])
    library.load_scheme("id,name\nlater,Later\n", "--scheme", "new")
    library.load_scheme(DEWEY + "340,Justice\n", "--scheme", "ddc")
    assert (labels(library, "new"), labels(library, "ddc")) == (["later"], ["330"])
    assert library.ask("papers", "show", "a", "--scheme", "ddc")["subjects"] == [
        "330",
        "Physics",
        "later",
    ]


def test_a_marked_subject_replaces_its_unmarked_copy_only_if_that_came_from_marc(embedded):
    embedded.load_scheme(COUNTED)
    ingest(embedded, as_xml(record("a", "T", "082 04 $a100")))
    upgraded = packed([Subject("100", source="marc")])  # the first release kept no field
    embedded.sql("UPDATE papers SET subjects = :subjects", subjects=upgraded)
    embedded.ingest([{"id": "p", "title": "U", "doi": DOI, "categories": ["100"]}])
    ingest(
        embedded, as_xml(record("a", "T", "082 04 $a100"), record("b", "U", IN_024, "082 04 $a100"))
    )
    assert (labels(embedded, "default"), labels(embedded, "default", "p")) == ([], ["100"])


def test_each_column_that_is_mapped_to_categories_is_read(embedded):
    embedded.load_scheme()
    table = embedded.write("p.csv", "id,title,First,Second\na,T,law,bio\n")
    embedded.run("ingest", table, "--map", "categories=First", "--map", "categories=Second")
    assert labels(embedded, "default") == ["law", "bio"]


COUNTED = "id,name\n99,Law\n100,Biology\n101,Astronomy\n"


@pytest.mark.parametrize(
    ("scheme", "settings", "fields", "expected"),
    [
        (
            COUNTED,
            (),
            ["082 04 $a100", "080 __ $a99", "084 __ $a101 $2x", "650 _7 $aX $0(DE-588)100"],
            [],
        ),
        (
            COUNTED,
            (),
            ["650 _0 $aLaw.", "655 _7 $aBiology $2x", "945 __ $aAstronomy"],
            ["99", "100"],
        ),
        (COUNTED, (), ["650 20 $aLaw", "650 10 $aBiology $xHistory"], ["100", "99"]),
        (
            COUNTED,
            ("", "lcsh"),
            ["650 _2 $aLaw", "651 _0 $aBiology", "653 __ $aAstronomy"],
            ["100"],
        ),
        (COUNTED, ("650", "mesh"), ["650 12 $aLaw", "650 _0 $aBiology"], ["99"]),
        (COUNTED, ("", "gnd"), ["650 _7 $aLaw $2fast", "689 00 $aX $0(DE-588)100"], ["100"]),
        (COUNTED, ("", "yso/fin"), ["648 _7 $aLaw $2yso/swe", "650 _4 $aBiology"], ["99"]),
        (COUNTED, ("690", ""), ["690 __ $aLaw", "650 _4 $aBiology"], ["99"]),
        (
            COUNTED,
            ("084", "own"),
            ["084 __ $a99 $2rvk", "084 __ $a100 $2own", "082 04 $a101"],
            ["100"],
        ),
        (DEWEY, (), ["650 _4 $aPhysics", "080 __ $a520", "082 04 $a330.1/2"], ["330"]),
        ('id,name\np,"Doe, Jane, 1900-1980"\n', (), ["600 10 $aDoe, Jane, $d1900-1980."], ["p"]),
        (
            "id,name\n004,Computing\n53,Physics\n",
            ("080", ""),
            ["080 __ $a531.3", "082 04 $a004"],
            ["53"],
        ),
        (
            "id,name\nQ,Science\nQA,Mathematics\nQA7,Old\n",
            ("050", ""),
            ["050 00 $aQA76.9.D3", "050 00 $aQC1"],
            ["QA", "Q"],
        ),
        ("id,name,parent\nD,Micro,\nD2,Firms,D\nD21,Theory,D2\n", (), ["050 00 $aD21"], []),
    ],
)
def test_a_marc_subject_labels_only_a_scheme_of_its_vocabulary(
    embedded, scheme, settings, fields, expected
):
    embedded.load_scheme(scheme)
    ingest(embedded, as_xml(record("a", "T", *fields)))
    if settings:
        embedded.run("categories", "set", "--marc-field", settings[0], "--marc-source", settings[1])
    assert labels(embedded, "default") == expected


def test_a_dewey_scheme_that_the_release_stored_still_takes_dewey_numbers(embedded):
    embedded.load_scheme(DEWEY)
    embedded.sql("UPDATE schemes SET numbering = NULL")
    with closing(Database(embedded.environment["KBQ_DATABASE_URL"])) as db, db.write() as tx:
        rederive(tx)  # as an upgrade does
    ingest(embedded, as_xml(record("a", "T", "082 04 $a100")))
    assert labels(embedded, "default") == ["100"]
