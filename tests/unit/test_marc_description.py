"""What is read of a MARC record's description, and of other formats' publishers and bodies."""

import json

import pytest

from kbq.records import Version
from tests.support.catalogues import as_binary, as_xml, field
from tests.support.more_exports import table
from tests.support.reading import read


def paper(*fields):
    listed = list(map(field, ["001 1", *fields]))
    (from_xml,), (from_binary,) = read(as_xml(listed)), read(as_binary(listed))
    assert from_xml.text == from_binary.text
    return from_xml


def fixed(language):
    return f"008 200101s2020    xx {' ' * 17}{language} d"


@pytest.mark.parametrize(
    ("subfields", "title"),
    [
        ("$kShip's logs, $f1880-1890.", "Ship's logs"),
        ("$aHarbour Board : $kminutes. $sAbridged.", "Harbour Board : minutes. Abridged"),
        ("$f1880-1890.", "1880-1890"),
        ("$aDunes $h[microform] : $ba survey / $cby Ada Ost.", "Dunes : a survey"),
        ("$aDunes $h[microform].", "Dunes"),
        ("$a<<Das>> Watt $bein Führer $nBand 2 $pVögel", "Das Watt : ein Führer. Band 2. Vögel"),
        ("$a<<L'>> estran", "L'estran"),
        ("$a¬Die¬ Düne", "Die Düne"),
        ("$aWhy x << y", "Why x << y"),
    ],
)
def test_a_title_has_all_its_parts_and_no_marks_for_sorting(subfields, title):
    assert paper(f"245 00 {subfields}").title == title


def test_a_contents_note_is_text_whether_basic_or_enhanced():
    basic = paper("245 00 $aEssays", "505 0_ $aDunes -- Tides --", "505 8_ $aGulls.")
    enhanced = paper("245 00 $aEssays", "505 00 $g1. $tDunes / $rA. Ost -- $tTides -- $tGulls.")
    assert basic.contents == enhanced.contents == "Dunes -- Tides -- Gulls."


def test_content_advice_is_no_abstract_and_a_review_is_one_only_for_want_of_another():
    advice, review, summary = "520 4_ $aHas violence.", "520 1_ $aSuperb.", "520 3_ $aOn sand."
    assert paper("245 00 $aDunes", advice).abstract is None
    assert paper("245 00 $aDunes", advice, review).abstract == "Superb."
    assert paper("245 00 $aDunes", advice, review, summary).abstract == "On sand."


@pytest.mark.parametrize(
    ("stated", "language"), [([fixed("kor")], "ko"), (["041 0_ $akoreng"], "ko"), ([], "ko")]
)
def test_a_romanised_title_keeps_its_original_script_and_its_language(stated, language):
    book = paper(*stated, "245 00 $6880-01 $aPada ŭi morae", "880 00 $6245-01 $a바다의 모래 /")
    assert (book.title, book.language) == ("Pada ŭi morae", language)
    assert book.versions == (Version("ko", "바다의 모래", ""),)


@pytest.mark.parametrize("placeholder", ["<>.", "[Title in Chinese].", "???", "[Chinese]", ""])
def test_the_original_script_replaces_a_placeholder(placeholder):
    book = paper(
        *(fixed("chi"), "100 1_ $6880-02 $a<>", f"245 00 $6880-01 $a{placeholder}"),
        *("880 00 $6245-01 $a海边的沙丘", "880 1_ $6100-02 $a王海"),
    )
    assert (book.title, book.authors, book.versions) == ("海边的沙丘", ("王海",), None)


def test_the_stated_language_and_the_title_proper_hold_against_a_translation():
    summary = "The tides move the sand, and the wind heaps it up on the shore."
    book = paper(fixed("ger"), "242 00 $aDunes $yeng", "245 00 $aDünen", f"520 __ $a{summary}")
    assert (book.language, book.title, book.abstract) == ("de", "Dünen", summary)
    assert book.versions == (Version("en", "Dunes", ""),)


@pytest.mark.parametrize(
    ("fields", "language"),
    [
        ([fixed("mul"), "041 1_ $afre $heng"], "fr"),
        ([fixed("|||"), "041 07 $asv $2iso639-1"], "sv"),
        ([fixed("iri")], "ga"),
        (["008 200101s2020 xx 000 0 fin d"], "fi"),
    ],
)
def test_the_language_is_that_of_008_or_else_of_041(fields, language):
    assert paper(*fields, "245 00 $aThe sand of the sea").language == language


def test_issuing_bodies_follow_the_authors_and_other_roles_are_left_out():
    book = paper(
        *("245 00 $aDunes", "700 1_ $aOst, Ada, $eauthor.", "700 1_ $aWest, Bo, $eeditor."),
        *("710 1_ $aNordland. $bCoast Office, $eissuing body.", "710 2_ $aSand Fund $4spn"),
        *("710 2_ $aQuick Print, $eprinter.", "710 1_ $aNordland. $tDyke Act."),
        *("711 2_ $aDune Days $eYouth Panel", "810 2_ $aTide Society. $tPapers ; $v7."),
    )
    assert book.authors == (
        *("Ost, Ada", "Nordland. Coast Office", "Sand Fund"),
        *("Dune Days. Youth Panel", "Tide Society"),
    )
    assert book.source == "Tide Society. Papers"


def test_a_subdivision_that_is_mistyped_as_a_main_heading_makes_no_second_heading():
    (subject,) = paper("245 00 $aDunes", "650 _0 $aDunes $zGermany $aMaps.").subjects
    assert subject.parts == ["Dunes", "Germany", "Maps"]


def test_the_publisher_is_neither_the_distributor_nor_a_note_that_there_is_none():
    seller = "264 _2 $bBook Depot, $c2001."
    book = paper("245 00 $aDunes", seller, "264 _1 $a[Kiel] : $b[Gull Press], $c1999.")
    assert (book.publisher, book.source, book.date) == ("Gull Press", "Gull Press", "1999")
    assert paper("245 00 $aDunes", seller, "260 __ $b[s.n.],").publisher is None


@pytest.mark.parametrize(
    "data",
    [
        table(("title", "T"), ("Reihe", "Papers"), ("Verlag", "Gull"), ("Körperschaft", "Board")),
        table(
            *(("dc.title", "T"), ("dc.relation.ispartofseries", "Papers")),
            *(("dc.publisher", "Gull"), ("dc.contributor.corporatename", "Board")),
        ),
        json.dumps({"title": "T", "authors": ["Board"], "source": "Papers", "publisher": "Gull"}),
        json.dumps(
            {"eprintid": 1, "title": "T", "series": "Papers"}
            | {"publisher": "Gull", "corp_creators": ["Board"]}
        ),
        "@book{a, title={T}, author={{Board}}, series={Papers}, publisher={Gull}}",
        "TY  - BOOK\nTI  - T\nAU  - Board\nT3  - Papers\nPB  - Gull\nER  - \n",
        "PMID- 1\nTI  - T\nCN  - Board\nCTI - Papers\nPB  - Gull\n",
        "PT B\nTI T\nCA Board\nSE Papers\nPU Gull\nER\n",
        "<dc><title>T</title><creator>Board</creator><isPartOf>Papers</isPartOf>"
        "<publisher>Gull</publisher></dc>",
        "<mods><titleInfo><title>T</title></titleInfo><originInfo><publisher>Gull</publisher>"
        "</originInfo><name type='corporate'><namePart>Board</namePart><role><roleTerm>isb"
        "</roleTerm></role></name><relatedItem type='series'><titleInfo><title>Papers</title>"
        "</titleInfo></relatedItem></mods>",
    ],
    ids=lambda data: data[:12],
)
def test_any_format_gives_its_body_its_series_and_its_publisher(data):
    (book,) = read(data)
    assert (book.authors, book.source, book.publisher) == (("Board",), "Papers", "Gull")


def test_the_publisher_is_the_source_where_there_is_no_other():
    (book,) = read(table(("title", "T"), ("publisher", "Gull")))
    assert (book.source, book.publisher) == ("Gull", "Gull")
