"""A heading's kind and parts, out of records and into fields. All inputs are model-written."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kbq.formats.marc_vocabularies import Place
from kbq.formats.papers import marc_subjects
from kbq.formats.tags.category_fields import Field, field_of
from kbq.records import Category
from kbq.subjects import Form, Giver, Subject, heading_key, packed, text_of, unpacked
from tests.support.catalogues import field
from tests.support.exports import oai_reply
from tests.support.reading import read


def subject_in(text):
    (subject,) = marc_subjects.of_fields([Field(*field(text)).parsed()])
    return subject


def shown(written):
    subfields = " ".join(f"${code}{text}" for code, text in written.subfields)
    return f"{written.tag} {written.indicators.replace(' ', '_')} {subfields}"


@pytest.mark.parametrize(
    ("given_as", "text"),
    [
        ("650 _0 $aFerries $zNorway $y20th century $vMaps.", "Ferries--Norway--20th century--Maps"),
        ("650 _0 $aPilots $xSalaries, etc. $zOhio.", "Pilots--Salaries, etc.--Ohio"),
        ("650 _0 $aRNA.", "RNA"),
        ("650 _0 $aHepatitis B.", "Hepatitis B"),
        ("651 _0 $aPeru $xEconomic conditions $y1968-", "Peru--Economic conditions--1968-"),
        ("651 _0 $aLima (Ohio)", "Lima (Ohio)"),
        ("600 10 $aRoe, Ann B.", "Roe, Ann B."),
        ("600 10 $aRoe, A. $q(Ann), $d1901-1980 $vDiaries.", "Roe, A. (Ann), 1901-1980--Diaries"),
        ("600 00 $aOlaf $bIX, $cKing of Thule.", "Olaf IX, King of Thule"),
        ("610 10 $aThule. $bNavy $xHistory.", "Thule. Navy--History"),
        ("611 20 $aKite Fair $n(3rd : $d1999)", "Kite Fair (3rd : 1999)"),
        ("630 40 $aThe Kite book. $lFrench.", "The Kite book. French"),
        ("647 _7 $aLong Frost $d(1709) $2fast", "Long Frost (1709)"),
        ("651 _7 $aPeru $zLima $2fast", "Peru--Lima"),
        ("650 _2 $aGout $xdiet therapy.", "Gout--diet therapy"),
        ("650 _7 $aSchloss $gTechnik $2gnd", "Schloss (Technik)"),
        ("651 _7 $aHarz $zSüd $2gnd", "Harz, Süd"),
        ("610 17 $aThule $tFährgesetz $2gnd", "Thule. Fährgesetz"),
    ],
)
def test_a_heading_is_written_as_it_was_read(given_as, text):
    (subject,) = unpacked(packed([subject_in(given_as)]))
    assert text_of(subject.form) == subject.text.replace(" -- ", "--") == text
    category = Category("c", text, form=subject.form)
    assert shown(field_of(category, Place.of(None, subject.vocabulary))) == given_as


@pytest.mark.parametrize(
    ("given_as", "kind", "text"),
    [
        ("689 00 $aSchloss $gTechnik $Ds", "650", "Schloss (Technik)"),
        ("689 01 $aHarz $zSüd $Dg", "651", "Harz, Süd"),
        ("689 02 $aRoe, Ann $d1901-1980 $Dp", "600", "Roe, Ann, 1901-1980"),
        ("650 _7 $aSchloss $9g:Technik $2gnd", "650", "Schloss (Technik)"),
    ],
)
def test_a_gnd_heading_keeps_its_qualifier_and_its_kind(given_as, kind, text):
    subject = subject_in(given_as)
    assert (subject.form.field, subject.parts, subject.vocabulary) == (kind, [text], "gnd")


@pytest.mark.parametrize(
    ("given_as", "ids", "main_id"),
    [
        ("650 _0 $aFerries $zPeru. $0http://x/whole", ("http://x/whole",), ""),
        ("650 _0 $aFerries $0http://x/main $zPeru. $0http://x/place", (), "http://x/main"),
        ("650 _0 $aFerries $zPeru $0http://x/place $vMaps. $0http://x/form", (), ""),
    ],
)
def test_an_id_after_one_part_is_not_the_whole_headings(given_as, ids, main_id):
    subject = subject_in(given_as)
    assert (subject.ids, subject.main_id) == (ids, main_id)


def test_subjects_that_were_stored_without_a_form_still_give_one_and_take_less_room():
    stored = '[["Peru -- Maps","cataloguer","marc","651","lcsh","v",[],"",[]]]'
    (subject,) = unpacked(stored)
    assert subject.form == Form("651", " ", (("a", "Peru"), ("v", "Maps")))
    assert packed([subject]) == '[["Peru -- Maps","cataloguer","marc","651","lcsh","v"]]'


@pytest.mark.parametrize(
    ("given_as", "vocabulary"),
    [
        ("043 __ $as-pe---", "marcgac"),
        ("086 0_ $aA 1.2:B 3", "sudocs"),
        ("086 __ $aOH 1/2 $2ohdocs", "ohdocs"),
        ("090 __ $aHE5751 $b.R6", "lcc"),
        ("092 __ $a386/.6 $223", "ddc"),
        ("082 04 $a380 $223sdnb", "sdnb"),
    ],
)
def test_codes_and_call_numbers_have_their_vocabulary(given_as, vocabulary):
    assert subject_in(given_as).vocabulary == vocabulary


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("Schloss (Technik)", "gnd", "650 _7 $aSchloss $gTechnik $2gnd"),
        ("Ferries--Design", "fast", "650 _7 $aFerries $xDesign $2fast"),
        ("Pandemic, 2020---Cost", "lcsh", "650 _0 $aPandemic, 2020- $xCost."),
        ("Gout/diet therapy", "mesh", "650 _2 $aGout $xdiet therapy."),
        ("PET/CT", "mesh", "650 _2 $aPET/CT."),
        ("1984", "gnd", "650 _7 $a1984 $2gnd"),
    ],
)
def test_a_name_without_a_form_is_divided_as_its_vocabulary_does(name, source, expected):
    assert shown(field_of(Category(name, name), Place.of(None, source))) == expected


@given(st.lists(st.text("abé", min_size=1, max_size=4), min_size=2, max_size=4))
def test_a_key_ignores_case_and_punctuation_but_not_subdivisions(words):
    plain = heading_key(" ".join(words))
    assert heading_key(", ".join(words).upper() + ".") == plain
    assert heading_key(f"{words[0]} ({'-'.join(words[1:])})") == plain
    assert heading_key(" -- ".join(words)) == heading_key("--".join(words)) != plain


def test_signs_that_say_something_keep_headings_apart():
    names = ("C", "C++", "C#", "NET", ".NET", "Peru--1968", "Peru--1968-")
    assert len(set(map(heading_key, names))) == len(names)


def record_in(text):
    (record,) = read(text)
    return record


def described(record):
    return [(s.text, s.vocabulary, s.giver is Giver.CATALOGUER) for s in record.subjects]


def test_a_subject_in_mods_is_one_heading_where_its_vocabulary_subdivides():
    record = record_in(
        """<mods xmlns="http://www.loc.gov/mods/v3"><titleInfo><title>Crossings</title></titleInfo>
        <subject authority="lcsh"><topic valueURI="http://x/f">Ferries</topic>
          <geographic>Peru</geographic><genre>Maps.</genre></subject>
        <subject authority="gnd"><topic>Fähre</topic><topic>Fahrplan</topic></subject>
        <subject><topic>boats</topic></subject>
        <subject authority="lcsh"><name type="corporate"><namePart>Thule</namePart>
          <namePart>Navy</namePart></name><temporal>1900-</temporal></subject>
        <subject><geographicCode authority="marcgac">s-pe---</geographicCode></subject>
        <classification authority="ddc">386/.6</classification></mods>"""
    )
    assert described(record) == [
        ("Ferries -- Peru -- Maps", "lcsh", True),
        ("Fähre", "gnd", True),
        ("Fahrplan", "gnd", True),
        ("boats", "", False),
        ("Thule. Navy -- 1900-", "lcsh", True),
        ("s-pe---", "marcgac", True),
        ("386.6", "ddc", True),
    ]
    ferries, navy = record.subjects[0], record.subjects[4]
    assert (ferries.subdivisions, ferries.ids, ferries.main_id) == ("zv", (), "http://x/f")
    assert navy.form == Form("610", "2", (("a", "Thule"), ("b", "Navy"), ("y", "1900-")))
    assert record.keywords == ("boats",)


def test_subjects_of_datacite_and_invenio_have_their_vocabulary_and_their_id():
    mesh = "https://id.nlm.nih.gov/mesh/D000001"
    listed = [
        {"subject": "boats"},
        {"subject": "Ferry transport", "subjectScheme": "Dewey", "classificationCode": "386.6"},
        {"subject": "Gout", "valueUri": mesh},
    ]
    xml = f"""<resource><titles><title>Crossings</title></titles><subjects><subject>boats</subject>
        <subject subjectScheme="DDC">386.6 Ferry transport</subject>
        <subject valueURI="{mesh}">Gout</subject></subjects></resource>"""
    cited = [listed[0], {"subject": "386.6", "scheme": "DDC"}, {"id": mesh, "subject": "Gout"}]
    for text in (
        xml,
        json.dumps({"doi": "10.1000/1", "titles": [{"title": "Crossings"}], "subjects": listed}),
        json.dumps({"pids": {}, "metadata": {"title": "Crossings", "subjects": cited}}),
    ):
        record = record_in(text)
        expected = [("boats", "", False), ("386.6", "ddc", True), ("Gout", "mesh", True)]
        assert (described(record), record.keywords) == (expected, ("boats",))
        assert record.subjects[2].ids == (mesh,)


@pytest.mark.parametrize(
    ("sets", "subject", "expected"),
    [
        (("ddc:300", "ddc:380", "doc-type:book"), "", [Subject("380", vocabulary="ddc")]),
        (("ddc:380",), "ddc:386", [Subject("386", vocabulary="ddc")]),
        ((), "380 Handel; Verkehr", [Subject("380 Handel; Verkehr", Giver.AUTHOR)]),
        ((), "3D maps; boats", [Subject(text, Giver.AUTHOR) for text in ("3D maps", "boats")]),
    ],
)
def test_dublin_core_gives_dewey_classes_whole(sets, subject, expected):
    specs = "".join(f"<setSpec>{spec}</setSpec>" for spec in sets)
    fields = f"<dc><title>Crossings</title><subject>{subject}</subject></dc>"
    header = f"<header><identifier>oai:x:1</identifier>{specs}</header>"
    record = record_in(oai_reply(f"<record>{header}<metadata>{fields}</metadata></record>"))
    assert list(record.subjects) == expected
