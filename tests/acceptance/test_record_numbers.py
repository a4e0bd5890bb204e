"""Which MARC record is which paper, for ingest and for `--into` alike."""

import io

import pymarc
import pytest

from kbq.records import stable_id
from tests.support.catalogues import (
    CELLS,
    LEADER,
    STARS,
    as_binary,
    as_element,
    as_xml,
    load,
    record,
    shown,
)
from tests.support.exports import typeset

NUMBERS = {
    "sierra": "907 __ $a.b100000{0}x",
    "folio": "999 ff $i0000000{0}-1111-4111-8111-111111111111",
    "alma": "AVA __ $099000000000{0}3941",
    "aleph": "SYS __ $a00000000{0}",
}


def ingest(library, content):
    return library.ask("ingest", library.write("records", content))


def write_into(library, content, form="marcxml"):
    into = library.write("in", content)
    summary = library.ask("export", "--format", form, "--into", into, "--output", "out")
    return summary, (library.folder / "out").read_bytes()


def headings(written):
    return [shown(found, "650") for found in pymarc.parse_xml_to_array(io.BytesIO(written))]


def report(body, *more, control_number=None):
    return record(control_number, "Annual report", f"110 2_ $a{body} Board.", *more)


def test_namesakes_are_told_apart_by_their_systems_numbers_and_get_their_own_tags(catalogue):
    twins = [
        report(body, field.format(number), f"500 __ $a{system}", control_number=shared)
        for system, field in NUMBERS.items()
        for number, body, shared in (
            (1, "Dyke", None),
            (2, "Tide", None),
            (3, "Dyke", system),
            (4, "Dyke", system),
        )
    ]
    for part in (twins[::2], twins[1::2]):
        assert ingest(catalogue, as_xml(*part))["added"] == 8
    assert ingest(catalogue, as_xml(*twins))["unchanged"] == 16
    for name in list(catalogue.papers("--search", "Annual report"))[8:10]:
        catalogue.decide(name, "law")
    tagged = [bool(found) for found in headings(write_into(catalogue, as_xml(*twins))[1])]
    assert tagged == [False, True, False, True, *[False] * 12]


def test_a_paper_that_an_earlier_release_stored_keeps_its_identity(embedded):
    rows = [
        {"title": "Annual report", "authors": ["Tide Board"]},
        {"title": "<<Die>> Düne ein Führer", "abstract": "Zeigt Gewalt."},
    ]
    embedded.ingest(rows)
    ingest(embedded, as_xml(record("7", "[Title in Chinese]", "003 XX")))
    before = list(embedded.papers())
    assert before[0] == stable_id("Annual report", "")
    now = as_xml(
        report("Dyke", NUMBERS["sierra"].format(1)),
        report("Tide", NUMBERS["sierra"].format(2)),
        record(None, "<<Die>> Düne $bein Führer", "520 4_ $aZeigt Gewalt."),
        record("7", "[Title in Chinese]", "003 XX", "880 00 $6245-01 $a海边的沙丘"),
    )
    assert [ingest(embedded, now)["added"] for _ in range(2)] == [1, 0]
    assert {
        name: (paper["title"], paper["authors"]) for name, paper in embedded.papers().items()
    } == {
        before[0]: ("Annual report", ["Tide Board"]),
        before[1]: ("Die Düne : ein Führer", []),
        "7": ("海边的沙丘", []),
        ".b1000001x": ("Annual report", ["Dyke Board"]),
    }


@pytest.mark.parametrize("later", [("1", "003 XX"), ("1", "003 XX", NUMBERS["sierra"].format(1))])
def test_a_record_that_gains_a_003_is_one_paper_and_its_deleted_tag_stays_deleted(catalogue, later):
    load(catalogue, original := as_xml(record("1", STARS)))
    written = write_into(catalogue, original)[1]
    assert headings(written) != [[]]
    load(catalogue, written)
    edited = as_xml(record(later[0], STARS, *later[1:]))
    assert ingest(catalogue, edited)["added"] == 0
    catalogue.run("classify")
    assert headings(write_into(catalogue, edited)[1]) == [[]]


def test_a_record_whose_001_has_moved_to_035_is_its_paper_for_ingest_too(embedded):
    ingest(embedded, as_xml(record("v1", STARS, "003 XX"), record("v2", STARS, "003 XX")))
    moved = record("in1", STARS, "035 __ $a(XX)v1", NUMBERS["folio"].format(1))
    another = record("in2", CELLS, "035 __ $a(XX)v2", NUMBERS["folio"].format(2))
    assert ingest(embedded, as_xml(moved, another))["added"] == 1
    assert list(embedded.papers()) == ["v1", "v2", "in2"]


def test_a_deleted_record_is_counted_and_takes_only_its_own_paper(embedded):
    twins = [
        report(body, NUMBERS["sierra"].format(n), control_number="x")
        for n, body in enumerate(("Dyke", "Tide"))
    ]
    ingest(embedded, as_xml(*twins))
    deleted = (
        as_element(gone, LEADER[:5] + "d" + LEADER[6:]) for gone in (twins[1], record("9", CELLS))
    )
    file = embedded.write(
        "gone", f"<collection>{as_element(twins[0])}{''.join(deleted)}</collection>"
    )
    assert (
        "Read 3 records: 0 added, 0 updated, 1 unchanged, 0 rejected, 2 deleted"
        in embedded.run("ingest", file).stdout
    )
    assert [paper["authors"] for paper in embedded.papers().values()] == [["Dyke Board"]]


def test_ingest_and_into_agree_on_which_records_are_damaged(catalogue):
    sound, garbled = record("1", STARS), record("2", f"{STARS} fÃ¼r alle")
    short = (
        as_binary(record("3", f"{STARS} für alle"), encoding="latin-1").decode("latin-1").encode()
    )
    files = {
        "marc": short + as_binary(garbled) + as_binary(sound),
        "marcxml": as_xml(record("3", "Salt + sand"), garbled, sound).replace("+", "&"),
    }
    for form, content in files.items():
        job = ingest(catalogue, content)
        catalogue.run("classify")
        summary = write_into(catalogue, content, form)[0]
        assert (job["read"], job["rejected"], summary["changed"]) == (3, 2, 1)
        assert [skipped["record"][-2] for skipped in summary["skipped"]] == ["3", "2"]


def test_each_heading_is_counted_once_and_only_the_schemes_own_are_unmatched(embedded):
    embedded.load_scheme("id,name\nsh1,Dunes\nsh2,Tides\n")
    embedded.run("categories", "set", "--marc-source", "lcsh")
    subjects = (
        *(
            "650 _0 $aDunes. $0http://example.org/sh1",
            "650 _0 $aDunes $zGermany.",
            "650 _0 $aDUNES",
        ),
        *("650 _0 $aGulls.", "650 _7 $aTides $2fast $0(OCoLC)fst00000001", "653 __ $aTides; Wind"),
        *("655 _7 $aMaps. $2lcgft", "050 00 $aGB631", "086 0_ $aI 19.3"),
    )
    job = ingest(embedded, as_xml(record("1", "Sand", *subjects)))
    assert (job["matched_labels"], job["unmatched"]) == (2, {"Gulls": 1})


def test_contents_are_text_but_replace_no_abstract_from_elsewhere(embedded):
    embedded.ingest([{"id": "x", "title": "Essays", "abstract": "On sand.", "doi": "10.5555/e"}])
    contents = "505 0_ $aDunes -- Tides."
    ingest(
        embedded,
        as_xml(
            record("1", "Essays", "024 7_ $a10.5555/e", contents),
            record("2", "Papers", contents, "260 __ $bGull,"),
        ),
    )
    assert [paper["abstract"] for paper in embedded.papers().values()] == [
        "On sand.",
        "Dunes -- Tides.",
    ]
    assert embedded.ask("papers", "show", "2")["publisher"] == "Gull"


def test_a_thesis_brings_its_abstract_only_to_a_paper_that_has_none(embedded):
    embedded.ingest(
        [
            {"id": "a", "title": "Dunes", "abstract": "The catalogue's."},
            {"id": "b", "title": "Dunes"},
        ]
    )
    abstract = "We measured forty dunes through two winters."
    for name in "ab":
        embedded.run(
            "ingest",
            embedded.write(
                f"{name}.pdf", typeset([(20, "Moving dunes"), (11, f"Abstract. {abstract}")])
            ),
        )
    assert [(paper["title"], paper["abstract"]) for paper in embedded.papers().values()] == [
        ("Dunes", "The catalogue's."),
        ("Dunes", abstract),
    ]
