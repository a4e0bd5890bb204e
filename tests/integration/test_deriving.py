"""Schemes that are derived from the catalogue's own records."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kbq.catalog.papers import paper_details
from kbq.catalog.schemes.class_numbers import Classification
from kbq.catalog.schemes.takeover import Takeover
from kbq.db import papers
from kbq.db.engine import Database
from kbq.records import Category
from kbq.subjects import Form
from tests.support.catalogues import as_xml, record
from tests.support.headings import NEW, PUBLISHED, derive, ingest, with_catalogue, written

ARMY = "610 10 $aUnited States. $bArmy."


@pytest.fixture
def library_of_records(embedded):
    return with_catalogue(embedded)


def test_before_any_scheme_an_ingest_names_headings_but_no_codes_or_genres(embedded):
    fields = "043 __ $an-us---", "086 0_ $aY 1.4", "650 _0 $aCourts.", "655 _7 $aBills. $2lcgft"
    file = embedded.write("first.xml", as_xml(record("1", "On courts", *fields)))
    assert embedded.ask("ingest", file)["unmatched"] == {"Courts": 1}


def categories(library, *options):
    return {listed["id"]: listed for listed in library.ask("categories", "list", *options)}


def labels(library):
    return {key: paper["labels"] for key, paper in library.papers().items() if paper["labels"]}


def test_cataloguers_main_headings_become_categories_whatever_their_spelling(library):
    assert derive(with_catalogue(library))["tagging"] == "equal"
    assert {key: listed["papers"] for key, listed in categories(library).items()} == {
        "Alaska": 1,
        "Bees": 4,
        "C (Computer program language)": 1,
        "C++ (Computer program language)": 1,
        "Courts": 4,
        "COVID-19 Pandemic, 2020-": 1,
        "E-mail": 3,
        "Juneau (Alaska)": 1,
        "United States. Army": 1,
    }
    settings = library.ask("categories", "set")
    assert (settings["marc_source"], settings["subdivisions"]) == ("lcsh", True)
    found = labels(library)
    assert found["r1"] == ["Courts--Alaska--History", "Courts--Texas"]
    assert found["r3"] == found["r0"] == ["Courts--Alaska"]
    assert found["r10"] == ["COVID-19 Pandemic, 2020---Economic aspects"]
    library.run("categories", "delete", "--scheme", "lcsh", "--yes")
    assert library.sql("SELECT count(*) FROM subdivisions") == [(0,)]


def test_a_new_version_keeps_ids_settings_and_what_reviewers_chose(library_of_records):
    library = library_of_records
    derive(library)
    assert derive(library)["version"] == 1
    library.decide("new", "Alaska--History")
    library.run("categories", "set", "--no-subdivisions")
    later = (record(f"s{n}", f"Inbox {n}", "650 _0 $aEmail.", "650 _0 $aSpam.") for n in range(3))
    ingest(library, *later)
    assert derive(library, "lcsh", "--min-papers", 3)["version"] == 2
    assert {key: listed["name"] for key, listed in categories(library).items()} == {
        "Alaska": "Alaska",
        "Bees": "Bees",
        "Courts": "Courts",
        "E-mail": "Email",
        "Spam": "Spam",
    }
    assert labels(library)["r1"] == ["Courts"]
    assert library.export()["new"]["categories"] == ["Alaska--History"]


def test_the_publishers_file_takes_over_without_losing_a_label_or_a_decision(library_of_records):
    library = library_of_records
    derive(library)
    library.decide("new", "Bees--Diseases|Courts--Texas|Alaska--History")
    before = labels(library)
    other = library.write("other.csv", "id,name\nx,Pottery\ny,Weaving\n")
    assert "retires 9 of the 9" in library.error("categories", "load", other)
    library.load_scheme(PUBLISHED)
    after = labels(library)
    assert {key: len(tags) for key, tags in after.items()} == {
        key: len(tags) for key, tags in before.items()
    }
    assert (after["r4"], after["r5"], after["r13"]) == (["sh2--Diseases--Alaska"], ["sh3"], ["sh4"])
    assert after["r9"] == ["United States. Army--History"]
    assert set(library.export()["new"]["categories"]) == {"sh3", "sh1--Texas", "Alaska--History"}
    assert library.ask("categories", "show", "Bees")["id"] == "sh2"
    assert derive(library)["changes"] == []


def test_deriving_adds_to_a_loaded_scheme_the_names_that_its_file_lacks(library_of_records):
    library = library_of_records
    library.load_scheme(PUBLISHED, "--scheme", "lcsh")
    added = {change["id"] for change in derive(library)["changes"]}
    assert "United States. Army" in added
    assert added.isdisjoint({"Bees", "E-mail"})
    assert labels(library)["r0"] == ["sh1--Alaska"]


def test_dewey_numbers_are_cut_and_nested(library_of_records):
    library = library_of_records
    assert derive(library, "ddc")["tagging"] == "primary"
    parents = {key: listed["parents"] for key, listed in categories(library).items()}
    assert parents == {"340": [], "345": ["340"], "347": ["340"], "638": []}
    library.decide("new", "345")
    derive(library, "ddc", "--digits", 2)
    assert derive(library, "ddc")["changes"] == []
    assert labels(library) == {"new": ["340"], "r0": ["340"], "r2": ["340"], "r4": ["630"]}
    library.load_scheme("id,name,notation\nlaw,Law,340\n")
    assert labels(library) == {"new": ["law"], "r0": ["law"], "r2": ["law"], "r4": ["630"]}


def test_lc_classes_are_their_letters(library_of_records):
    derive(library_of_records, "lcc")
    assert labels(library_of_records) == {"r2": ["KFA"], "r5": ["SF"], "r7": ["SB"]}
    assert categories(library_of_records)["SF"]["parents"] == ["S"]


@given(st.from_regex(r"[0-9]{3}(\.[0-9]{1,8})?", fullmatch=True), st.integers(1, 9))
def test_a_cut_dewey_number_is_a_class_above_the_whole_one(number, digits):
    dewey, whole = Classification("ddc", digits), Classification("ddc", 20).class_of(number)
    cut = dewey.class_of(number)
    assert cut in (whole, *dewey.above(whole))
    assert dewey.class_of(cut) == cut


def test_a_repository_derives_its_keywords_and_its_captioned_classes(embedded):
    table = (
        "id,collection,dc.title,dc.subject,dc.subject.ddc\n"
        "1,1/2,Peat,Soil science||carbon,631.4 Soil\n"
        "2,1/2,Loam,soil-science,630 Agriculture\n"
        "3,1/2,Clay,Soil science,ddc:551.3\n"
    )
    embedded.run("ingest", embedded.write("items.csv", table))
    derive(embedded, "local")
    assert not embedded.ask("categories", "set")["subdivisions"]
    assert {key: listed["papers"] for key, listed in categories(embedded).items()} == {
        "Soil science": 3,
        "carbon": 1,
    }
    derive(embedded, "ddc")
    classes = categories(embedded, "--scheme", "ddc").values()
    assert [(listed["name"], listed["papers"]) for listed in classes] == [
        ("551", 1),
        ("Agriculture", 1),
        ("631", 1),
    ]


def test_a_derivation_that_cannot_be_meant_is_refused_with_the_way_out(library_of_records):
    library = library_of_records

    def error(scheme, source, *options):
        return library.error(
            "categories", "derive", "--scheme", scheme, "--marc-source", source, *options
        )

    assert "The records have: lcsh" in error("lcsh", "lsch")
    assert "No subject has more than 4 papers" in error("lcsh", "lcsh", "--min-papers", 5)
    derive(library)
    assert "a scheme of their own" in error("lcsh", "fast")
    library.load_scheme("id,name\nx,Pottery\ny,Weaving\n", "--scheme", "crafts")
    assert "next to none" in error("crafts", "lcsh")
    library.run("papers", "delete", *(f"r{n}" for n in range(8, 14)), "--yes")
    assert "No record has 7 of the 9" in error("lcsh", "lcsh")
    assert derive(library, "lcsh", "--yes")["categories"] == 2


def test_a_second_load_of_the_publishers_file_keeps_what_it_lacks(embedded):
    topics = "Bees", "Courts", "Tides"
    ingest(embedded, NEW, record("r", "Soldiers", ARMY, *(f"650 _0 $a{name}." for name in topics)))
    derive(embedded)
    embedded.decide("new", "United States. Army")
    table = "id,name\n" + "".join(f"sh-{name},{name}\n" for name in topics)
    embedded.load_scheme(table)
    embedded.load_scheme(f"{table}sh-Salt,Salt\n")
    assert "United States. Army" in labels(embedded)["r"]
    assert written(embedded) == {"610 10 $aUnited States. $bArmy"}
    other = embedded.write("other.csv", "id,name\nx,Pottery\n")
    assert "retires 5 of the 5" in embedded.error("categories", "load", other)


def test_names_stay_apart_from_topics_in_a_derivation_and_under_a_publishers_file(embedded):
    fields = {"journal": "630 00 $aNature.", "charity": "610 20 $aCARE.", "army": ARMY}
    fields |= {"outdoors": "650 _0 $aNature.", "nursing": "650 _0 $aCare."}
    records = [record(key, f"On the {key}", field) for key, field in fields.items()]
    ingest(embedded, NEW, *records[:4], record("again", "Editors", fields["journal"]))
    derive(embedded)
    ingest(embedded, records[4])
    derive(embedded)
    names = {"journal": ["Nature #630"], "again": ["Nature #630"], "charity": ["CARE"]}
    topics = {"outdoors": ["Nature"], "nursing": ["Care #650"]}
    assert labels(embedded) == names | topics | {"army": ["United States. Army"]}
    embedded.decide("new", "Nature|Nature #630|CARE")
    before = written(embedded)
    assert before == {"650 _0 $aNature", "630 00 $aNature", "610 20 $aCARE"}
    table = "id,name,synonyms\ns1,Nature,\ns2,Caring,Care\ns3,United States. Army,\n"
    embedded.load_scheme(table)
    embedded.load_scheme(table)
    assert derive(embedded)["changes"] == []
    moved = {"outdoors": ["s1"], "nursing": ["s2"], "army": ["s3"]}
    assert labels(embedded).items() >= (names | moved).items()
    assert written(embedded) == before


@pytest.mark.parametrize(
    ("field", "uri", "moves"), [("610", None, True), ("650", None, False), ("650", "//x/1", True)]
)
def test_a_name_gives_way_to_its_own_kind_or_its_uri(field, uri, moves):
    name = Category("CARE", "CARE", uri="//x/1", form=Form("610", "2", (("a", "CARE"),)))
    form = Form(field, " ", (("a", "Relief"),))
    takeover = Takeover([name])
    list(takeover.read([Category("p", "Relief", synonyms=("CARE",), uri=uri, form=form)]))
    assert [category.retired for category in takeover.derived()] == [moves]


def test_only_what_a_reviewer_left_out_is_rejected_however_the_scheme_grows(embedded):
    def rejected():
        listed = embedded.ask("papers", "doubts", "--rejected")
        return [(left["heading"], left["decided_by"]) for left in listed]

    fields = ["650 _0 $aCourts $zAlaska.", "650 _0 $aBees.", ARMY]
    ingest(embedded, record("r", "Courts martial", *fields))
    embedded.load_scheme(PUBLISHED, "--scheme", "lcsh", "--tagging", "equal")
    embedded.run("categories", "set", "--marc-source", "lcsh")
    embedded.run("review", "decide", "r", "Courts")
    (bees,) = rejected()
    assert bees[0] == "Bees"
    later = "650 _0 $aJudges.", "650 _0 $aStadiums."
    ingest(embedded, record("r", "Courts martial", *fields, *later))
    derive(embedded)
    assert rejected() == [bees]
    assert set(labels(embedded)["r"]) == {"sh1--Alaska", "sh6", "Judges", "United States. Army"}
    kept = "Courts--Alaska", "Stadiums", "Judges"
    embedded.run("review", "decide", "r", *kept, "--overrule")
    assert [heading for heading, _ in rejected()] == ["Bees", "United States. Army"]


def test_a_kept_class_number_follows_its_record_to_more_digits(embedded):
    ingest(embedded, record("r", "Banks", "082 04 $a332.1"), record("s", "Coins", "082 04 $a332.4"))
    derive(embedded, "ddc")
    embedded.run("review", "decide", "r", "332")
    derive(embedded, "ddc", "--digits", 4)
    assert embedded.ask("papers", "doubts", "--rejected") == []
    assert labels(embedded)["r"] == ["332.1"]
    embedded.run("export", "--format", "marc", "--into", "records.mrc", "--output", "out.mrc")
    assert b"kbq" not in (embedded.folder / "out.mrc").read_bytes()


def test_a_publishers_class_number_is_a_label_only_where_no_cataloguer_gave_one(embedded):
    def product(name):
        return (
            f"<Product><RecordReference>{name}</RecordReference><ProductIdentifier>"
            f"<ProductIDType>06</ProductIDType><IDValue>10.1234/{name}</IDValue></ProductIdentifier>"
            f"<DescriptiveDetail><TitleDetail><TitleType>01</TitleType><TitleElement><TitleText>{name}"
            "</TitleText></TitleElement></TitleDetail><Subject><SubjectSchemeIdentifier>01"
            "</SubjectSchemeIdentifier><SubjectCode>512</SubjectCode></Subject>"
            "</DescriptiveDetail></Product>"
        )

    banks = record("r", "banks", "024 7_ $a10.1234/banks $2doi", "082 04 $a332.1")
    ingest(embedded, banks, record("s", "Rings", "082 04 $a512.4"))
    derive(embedded, "ddc")
    embedded.run("categories", "set", "--marc-field", "082")
    message = f'<ONIXMessage release="3.0">{product("banks")}{product("groups")}</ONIXMessage>'
    embedded.run("ingest", embedded.write("onix.xml", message))
    found = {paper["title"]: paper["labels"] for paper in embedded.papers().values()}
    assert found == {"banks": ["332"], "Rings": ["512"], "groups": ["512"]}
    with Database(embedded.environment["KBQ_DATABASE_URL"]).read() as tx:
        (new,) = (paper for page in papers.pages(tx) for paper in page if paper.title == "groups")
    assert ("classes:ddc", "512") in paper_details.of_record(new)
