"""Vocabularies in the files that their publishers offer. All of them are model-written."""

import json
import random

import pytest

from kbq.errors import KbqError
from kbq.formats.schemes import read_scheme
from kbq.subjects import Form
from tests.support.catalogues import as_element, field

LC = "http://id.loc.gov/authorities/subjects/"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "scheme").write_text(text, encoding="utf-8")
        return {category.id: category for category in read_scheme(tmp_path / "scheme")}

    return read


def tree(categories):
    return {key: (category.name, *category.parents) for key, category in categories.items()}


def in_marc(kind, *records):
    leader = f"00000n{kind}  a2200000n  4500"
    inner = "".join(as_element(list(map(field, fields)), leader) for fields in records)
    return f'<collection xmlns="http://www.loc.gov/MARC21/slim">{inner}</collection>'


def test_an_authority_record_gives_its_headings_form(read):
    found = read(
        in_marc(
            "z",
            ("001 1", "151 __ $aEl Paso County, Colo. $vMaps $#0"),
            ("001 2", "110 1_ $aThule. $bNavy"),
            ("001 3", "035 __ $a(DE-588)3", "151 __ $aHarz $zSüd"),
        )
    )
    assert [(category.name, category.form) for category in found.values()] == [
        (
            "El Paso County, Colo.--Maps",
            Form("651", " ", (("a", "El Paso County, Colo."), ("v", "Maps"))),
        ),
        ("Thule. Navy", Form("610", "1", (("a", "Thule."), ("b", "Navy")))),
        ("Harz, Süd", Form("651", " ", (("a", "Harz"), ("Z", "Süd")))),
    ]


def test_classification_records_give_a_tree_by_numbers_or_by_captions(read):
    found = read(
        in_marc(
            "w",
            ("001 a", "153 __ $a380 $jTransport"),
            ("001 b", "153 __ $a385 $c388 $e380 $jKinds of transport"),
            ("001 c", "153 __ $a386 $e385 $f388 $jWaterways", "753 __ $aCanals"),
            ("001 d", "153 __ $a389 $hTransport $jMeasures"),
            ("001 e", "153 __ $z2 $a85 $jPeru"),
        )
    )
    assert tree(found) == {
        "380": ("Transport",),
        "385-388": ("Kinds of transport", "380"),
        "386": ("Waterways", "385-388"),
        "389": ("Measures", "380"),
        "T2--85": ("Peru",),
    }
    assert (found["385-388"].grouping, found["386"].synonyms) == (True, ("Canals",))


def lc_line(number, name, kind, *others, collection="LCSHAuthorizedHeadings", **more):
    heading = {
        "@id": LC + number,
        "@type": ["madsrdf:Authority", f"madsrdf:{kind}"],
        "madsrdf:authoritativeLabel": {"@language": "en", "@value": name},
        "madsrdf:isMemberOfMADSCollection": {"@id": f"{LC}collection_{collection}"},
        **{key.replace("_", ":"): value for key, value in more.items()},
    }
    return json.dumps({"@context": f"{LC}context.json", "@graph": [heading, *others]}) + "\n"


def test_the_library_of_congress_lines_give_headings_with_their_parts_and_nothing_else(read):
    def variant(text):
        return {"@id": "_:b0", "@type": "madsrdf:Variant", "madsrdf:variantLabel": text}

    abroad = {"@id": "http://example.net/7", "@type": "madsrdf:Authority"}
    links = {"madsrdf_hasVariant": {"@id": "_:b0"}}
    components = {"@list": [{"@type": "madsrdf:Geographic"}, {"@type": "madsrdf:GenreForm"}]}
    lines = [
        lc_line(
            "sh1",
            "Ferries",
            "Topic",
            variant("Ferryboats"),
            abroad | {"madsrdf:authoritativeLabel": "Bacs"},
            madsrdf_hasCloseExternalAuthority={"@id": abroad["@id"]},
            **links,
        ),
        lc_line("sh2", "Ferries", "Topic", collection="TopicSubdivisions"),
        lc_line("sh3", "Peru--Maps", "ComplexSubject", madsrdf_componentList=components),
        lc_line(
            "sh4",
            "Ferries--Peru",
            "ComplexSubject",
            variant("Peruvian ferries"),
            bflc_marcKey="150  $aFerries$zPeru",
            **links,
        ),
    ]
    found = read("".join(lines))
    assert {key: (c.form.field, c.form.subfields, c.synonyms) for key, c in found.items()} == {
        "sh1": ("650", (("a", "Ferries"),), ("Ferryboats",)),
        "sh3": ("651", (("a", "Peru"), ("v", "Maps")), ()),
        "sh4": ("650", (("a", "Ferries"), ("z", "Peru")), ("Peruvian ferries",)),
    }
    with pytest.raises(KbqError, match="line 4 is not valid JSON"):
        read("".join(lines)[:-30])


JSKOS = [
    {"uri": "http://x.org/t", "prefLabel": {"en": "Transport"}, "narrower": [None]},
    {
        "uri": "http://x.org/f",
        "prefLabel": {"en": "Ferries", "de": "Fähren"},
        "altLabel": {"en": ["Ferryboats"]},
        "broader": [{"uri": "http://x.org/t"}],
    },
]
EPRINTS_XML = """<subjects xmlns="http://eprints.org/ep2/data/2.0">
<subject><subjectid>t</subjectid><name><item><name>Transport</name><lang>en</lang></item></name>
<parents><item>ROOT</item></parents><depositable>FALSE</depositable></subject>
<subject><subjectid>f</subjectid><name><item><name>Ferries</name><lang>en</lang></item></name>
<parents><item>t</item></parents><depositable>TRUE</depositable></subject></subjects>"""
MESH = """*NEWRECORD\nRECTYPE = D\nMH = Transport\nMN = J01\nUI = t\n
*NEWRECORD\nRECTYPE = D\nMH = Ferries\nENTRY = Ferryboats|T073|NON\nMN = J01.5\nUI = f\n"""


@pytest.mark.parametrize(
    "text",
    [
        "".join(json.dumps(concept) + "\r\n" for concept in JSKOS),
        json.dumps(JSKOS, indent=1),
        MESH,
        "# Ours\n\nt:Transport:ROOT:0\nf:Ferries:t:1\n",
        EPRINTS_XML,
        "id,name,level\nt,Transport,1\nf,Ferries,2\n",
    ],
    ids=["JSKOS lines", "JSKOS list", "MeSH ASCII", "EPrints", "EPrints XML", "levels"],
)
def test_a_published_file_gives_its_tree(read, text):
    found = read(text)
    assert tree(found) == {"t": ("Transport",), "f": ("Ferries", "t")}
    assert found["t"].grouping == ("ROOT" in text)
    assert ("Ferryboats" in found["f"].synonyms) == ("Ferryboats" in text)


def test_invenios_subjects_are_the_same_in_each_of_its_files(read):
    entry = {"id": "http://x.org/004", "scheme": "X", "subject": "004: No"}
    texts = (
        json.dumps(entry),
        "---\n# Ours\n-\x20id: http://x.org/004\n  scheme: X\n  subject: '004: No'\n",
        "id,scheme,subject\nhttp://x.org/004,X,004: No\n",
    )
    for text in texts:
        (category,) = read(text).values()
        assert (category.uri, category.name) == ("http://x.org/004", "004: No")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MESH.removesuffix("UI = f\n"), "line 7: the record lacks"),
        ("t:Transport:ROOT:0\nf:Ferries\n", "line 2: an EPrints subject"),
        ("- id: a\n  subject: A\n- id: b\n  subject: 'B\n", "line 3: the entry is not valid YAML"),
        ("- id: a\n  subject: " + "[" * 5000, "too large"),
        ('{"word": "A"}\n{"word": "B"}\n', "no id or uri"),
    ],
)
def test_a_damaged_file_is_refused_with_its_place(read, text, cause):
    with pytest.raises(KbqError, match=cause):
        read(text)


def test_levels_may_have_names_if_the_numbers_nest(read):
    found = read("code,name,level\n30,A,Division\n3001,B,Group\n300101,C,Field\n31,D,Division\n")
    assert [category.parents for category in found.values()] == [(), ("30",), ("3001",), ()]


def test_levels_give_the_same_tree_in_any_order_if_the_numbers_nest(read):
    rows = ["300,A,1", "380,B,2", "386,C,3", "390,D,2", "500,E,1", "510,F,2"]
    expected = {"300": (), "380": ("300",), "386": ("380",), "390": ("300",)}
    expected |= {"500": (), "510": ("500",)}
    for seed in range(5):
        random.Random(seed).shuffle(rows)
        found = read("notation,name,level\n" + "\n".join(rows))
        assert {key: category.parents for key, category in found.items()} == expected


@pytest.mark.parametrize(
    "rows", ["a,A,1\nb,B,1\nx,X,2\ny,Y,2\n", "a,A,Bachelor\nbc,B,Master\n", "a,A,100\nb,B,200\n"]
)
def test_levels_that_are_no_outline_give_no_parents(read, rows):
    assert {category.parents for category in read(f"id,name,level\n{rows}").values()} == {()}
