"""Headings with parts: which category each means, and the field in which it goes back."""

import io

import pymarc
import pytest

from tests.support.catalogues import (
    LEADER,
    as_binary,
    as_csv,
    as_element,
    as_xml,
    field,
    has_marc_lint,
    item_id,
    lint_warnings,
    record,
    shown,
)
from tests.support.needs import need

LC = "http://id.loc.gov/authorities/subjects/"
AUTHORITIES = {
    "sh00000001": "150 __ $aFerries",
    "sh00000002": "150 __ $aFerries $zPeru $vMaps",
    "sh00000003": "151 __ $aTurkey",
    "sh00000004": "150 __ $aTurkey",
    "sh00000005": "155 __ $aAtlases",
    "sh00000006": "110 1_ $aThule. $bNavy",
    "sh00000007": "100 1_ $aRoe, Ann, $d1901-",
    "sh00000008": "150 __ $aT\u0361sars, in art",
}
GND = "id,name\n4000001-1,Schloss\n4000002-2,Schloss (Technik)\n4000003-3,Harz\n"


def with_lcsh(library):
    leader = "00000nz  a2200000n  4500"
    records = (
        as_element(list(map(field, (f"001 {key}", f"024 7_ $a{LC}{key}", heading))), leader)
        for key, heading in AUTHORITIES.items()
    )
    library.load_scheme(f"<collection>{''.join(records)}</collection>", "--tagging", "equal")
    library.run("categories", "set", "--marc-source", "lcsh")


def labels_of(library, headings):
    records = (record(str(n), f"Work {n}", heading) for n, heading in enumerate(headings))
    library.run("ingest", library.write("given.xml", as_xml(*records)))
    papers = library.papers()
    return {heading: "".join(papers[str(n)]["labels"]) for n, heading in enumerate(headings)}


def written(library, content):
    name = "marcxml" if isinstance(content, str) else "marc"
    library.run(
        "export", "--format", name, "--into", library.write("in", content), "--output", "out"
    )
    output = (library.folder / "out").read_bytes()
    return output.decode() if name == "marcxml" else output


def fields_in(output, *tags):
    (tagged,) = pymarc.parse_xml_to_array(io.BytesIO(output.encode()))
    return [text.partition(" $0")[0] for text in shown(tagged, *tags)]


def test_a_headings_kind_its_parts_and_its_id_say_which_category_it_means(embedded):
    with_lcsh(embedded)
    expected = {
        "651 _0 $aTurkey $xHistory.": "sh00000003",
        "650 _0 $aTurkey.": "sh00000004",
        "651 _0 $aFerries.": "sh00000001",
        "655 _0 $aFerries.": "",
        "655 _0 $aAtlases.": "sh00000005",
        "650 _0 $aAtlases.": "",
        "610 10 $aTHULE $bNavy": "sh00000006",
        "650 _0 $aT\ufe20s\ufe21ars in art.": "sh00000008",
        "650 _0 $aFerries $zPeru $vMaps $vEarly works.": "sh00000002",
        f"650 _0 $aFerries $zPeru $vMaps. $0{LC}sh00000001": "sh00000002",
        f"650 _0 $aFerries $zTurkey. $0{LC}sh00000004": "sh00000001",
        f"650 _0 $aFerryboats $0{LC}sh00000001 $zTurkey. $0{LC}sh00000003": "sh00000001",
        "650 _0 $aTurkey. $0(DLC)sh 00000001": "sh00000001",
    }
    assert labels_of(embedded, expected) == expected


def test_a_bare_name_never_stands_for_a_qualified_namesake(embedded):
    embedded.load_scheme(GND)
    embedded.run("categories", "set", "--marc-source", "gnd")
    expected = {
        "650 _7 $aSchloss $gTechnik $2gnd": "4000002-2",
        "650 _7 $aSchloss $gGewehr $2gnd": "",
        "650 _7 $aSchloss $0(DE-588)4999999-9 $2gnd": "",
        "689 00 $aHarz $zSüd $Dg": "",
    }
    assert labels_of(embedded, expected) == expected
    embedded.decide("0", "4000001-1|4000002-2")
    bare = as_xml(record("0", "Work 0", next(iter(expected))))
    assert fields_in(written(embedded, bare), "650")[1:] == ["650 17 $aSchloss $2gnd"]

    embedded.run("categories", "set", "--marc-field", "689")
    chained = written(embedded, as_xml(record("0", "Work 0", "689 00 $aHarz $Dg")))
    assert fields_in(chained, "689")[1:] == ["689 10 $aSchloss $Ds"]
    assert written(embedded, chained) == chained


def test_place_codes_and_local_call_numbers_are_labels_only_of_a_scheme_that_names_them(embedded):
    embedded.load_scheme("id,name\ns-pe---,Peru\n386.6,Ferries\nHE,Transport\nA1,Reports\n")
    given = ("043 __ $as-pe---", "092 __ $a386.6", "090 __ $aHE5751", "086 0_ $aA1")
    assert set(labels_of(embedded, given).values()) == {""}
    embedded.run("categories", "set", "--marc-field", "092")
    assert list(labels_of(embedded, given).values()) == ["", "386.6", "", ""]
    for tag in ("043", "086"):
        embedded.run("categories", "set", "--marc-field", tag, status=2)


def test_confirmed_headings_go_into_their_own_fields_and_pass_marc_lint(embedded):
    need(has_marc_lint(), "MARC::Lint (Debian: libmarc-lint-perl)")
    with_lcsh(embedded)
    unpunctuated = LEADER[:18] + "c" + LEADER[19:]
    bare = as_binary(record("1", "Crossings.")) + as_binary(record("2", "Ports."), unpunctuated)
    embedded.run("ingest", embedded.write("bare", bare))
    embedded.decide("1", "|".join(list(AUTHORITIES)[1:7]))
    embedded.decide("2", "sh00000001")
    tagged = written(embedded, bare)
    first, second = pymarc.MARCReader(tagged)
    assert shown(first, "600", "610", "650", "651", "655") == [
        f"600 10 $aRoe, Ann, $d1901- $0{LC}sh00000007",
        f"610 10 $aThule. $bNavy. $0{LC}sh00000006",
        f"650 _0 $aFerries $zPeru $vMaps. $0{LC}sh00000002",
        f"650 _0 $aTurkey. $0{LC}sh00000004",
        f"651 _0 $aTurkey. $0{LC}sh00000003",
        f"655 _0 $aAtlases. $0{LC}sh00000005",
    ]
    assert second["650"]["a"] == "Ferries"
    assert lint_warnings(embedded.folder / "out") == set()

    assert embedded.ask("ingest", embedded.write("back", tagged))["own_tags"] == 7
    assert written(embedded, tagged) == tagged
    for paper in "12":
        embedded.decide(paper, "none", "--overrule")
    assert written(embedded, tagged) == bare


def test_what_cataloguers_have_subdivided_or_retyped_stands(embedded):
    embedded.load_scheme("id,name\nf,Ferries\nd,Ferries--Design\np,Ports--Callao\nl,Lima\n")
    embedded.run("categories", "set", "--marc-source", "lcsh", "--tagging", "equal")
    theirs = "650 _0 $aFerries $xDesign.", "651 _7 $aLima $2fast"
    embedded.run("ingest", embedded.write("m", bare := as_xml(record("1", "Crossings", *theirs))))
    embedded.decide("1", "f|p|l")
    tagged = written(embedded, bare)
    assert set(fields_in(tagged, "650")[1:]) == {"650 _0 $aPorts $xCallao.", "650 _0 $aLima."}
    retyped = tagged.replace('"x">Callao', '"z">Callao')
    assert written(embedded, retyped) == retyped
    # The heading from FAST does not pass for the one that a cataloguer has deleted.
    assert written(embedded, bare) == bare


def test_a_qualified_descriptor_comes_back_as_kbqs_own_but_a_divided_name_does_not(embedded):
    embedded.load_scheme("id,name\ng,Gout/diet therapy\nn,Nursing history\n")
    embedded.run("categories", "set", "--marc-source", "mesh")
    embedded.run("ingest", embedded.write("m", bare := as_xml(record("1", "Diets"))))
    embedded.decide("1", "g")
    tagged = written(embedded, bare)
    assert fields_in(tagged, "650") == ["650 12 $aGout $xdiet therapy."]
    assert embedded.ask("ingest", embedded.write("m", tagged))["own_tags"] == 1
    embedded.run("categories", "set", "--marc-source", "lcsh")
    embedded.decide("1", "n", "--overrule")
    tagged = written(embedded, tagged)
    divided = tagged.replace(" history.", '</subfield><subfield code="x">History.')
    embedded.decide("1", "none", "--overrule")
    assert fields_in(written(embedded, divided), "650") == ["650 10 $aNursing $xHistory."]


@pytest.mark.parametrize("name", ["marcxml", "dspace"])
def test_writing_into_kbqs_own_output_does_not_pass_for_an_import(embedded, name):
    embedded.load_scheme()
    number = item_id(1)
    export = as_csv(("id", "collection", "dc.title"), (number, "1/2", "Crossings"))
    embedded.write("export", export if name == "dspace" else as_xml(record(number, "Crossings")))
    embedded.run("ingest", "export")
    embedded.decide(number, "law")
    changed = [
        embedded.ask("export", "--format", name, "--into", source, "--output", target)["changed"]
        for source, target in (("export", "first"), ("first", "second"), ("export", "third"))
    ]
    assert changed == [1, 0, 1]


def test_a_dspace_file_that_may_have_lost_the_tags_column_changes_nothing(embedded):
    embedded.load_scheme()
    header, row = ("id", "collection", "dc.title", "dc.subject"), (item_id(1), "1/2", "T", "boats")
    embedded.run("ingest", embedded.write("whole", as_csv(header, row)))
    embedded.decide(item_id(1), "law")
    command = "export", "--format", "dspace", "--output", "out", "--into"
    cut = embedded.write("cut", as_csv(header[::2], row[::2]))
    assert "columns were cut out" in embedded.error(*command, cut)
    (skipped,) = embedded.ask(*command, embedded.write("cut", as_csv(header[:3], row[:3])))[
        "skipped"
    ]
    assert "it had values in dc.subject," in skipped["cause"]
    assert embedded.ask(*command, "whole")["changed"] == 1
