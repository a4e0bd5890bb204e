"""Tags into a catalogue's own MARC records."""

import gzip
import io
import json
import os
import re
import shutil
import string
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pymarc
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import kbq
from kbq.formats.tags import catalogue_files
from kbq.service import Service
from kbq.settings import Settings
from tests.support import corpus
from tests.support.catalogues import (
    CELLS,
    COURTS,
    LEADER,
    STARS,
    as_binary,
    as_element,
    as_koha_stages,
    as_xml,
    counts,
    field,
    has_kohas_libraries,
    load,
    record,
    shown,
)
from tests.support.exports import oai_reply
from tests.support.library import Library
from tests.support.needs import need

MARC_8 = LEADER[:9] + " " + LEADER[10:]
ARTICLE = record(
    "1",
    STARS,
    "003 XX",
    "100 1_ $aDoe, Jane.",
    "520 3_ $aA telescope sees a nebula.",
    "650 _0 $81\\c $aPhotography.",
    "773 0_ $tSome journal",
    "952 __ $p0001",
)


def write_into(library, content, *options, imported=True):
    """The summary and the output, which is the same when it is written into again.

    If it is `imported`, kbq is then shown the tags in the catalogue's next export.
    """
    name = "marcxml" if isinstance(content, str) or b"\x1d" not in content else "marc"
    command = ("export", "--format", name, *options, "--into")
    summary = library.ask(*command, library.write("in", content), "--output", "out")
    written = (library.folder / "out").read_bytes()
    if imported:
        library.sql("DELETE FROM written_files")  # a catalogue's export would differ in some byte
        assert library.ask(*command, "out", "--output", "again")["changed"] == 0
        assert (library.folder / "again").read_bytes() == written
    return summary, written


def parsed(written):
    if b"\x1d" in written:
        return list(pymarc.MARCReader(written))
    return pymarc.parse_xml_to_array(io.BytesIO(written))


@pytest.mark.parametrize("serialised", [as_xml, as_binary])
def test_a_record_keeps_all_it_had_while_tags_come_are_confirmed_and_go(catalogue, serialised):
    original = serialised(ARTICLE)
    load(catalogue, original)
    summary, written = write_into(catalogue, original)
    (one,) = parsed(written)
    assert (counts(summary), summary["warnings"], one.leader[5:9]) == ((1, 0, 0), [], "nab ")
    assert [f.tag for f in one.fields] == [
        "001",
        "003",
        "100",
        "245",
        "520",
        "650",
        "650",
        "773",
        "883",
        "952",
    ]
    assert shown(one, "650") == ["650 _0 $aPhotography.", "650 17 $aAstronomy $2local"]
    assert one["883"]["8"] == one.get_fields("650")[1]["8"]

    catalogue.decide("1", "law|astro")
    _, written = write_into(catalogue, written)
    (one,) = parsed(written)
    assert shown(one, "650", "883")[1:] == ["650 27 $aAstronomy $2local", "650 17 $aLaw $2local"]

    catalogue.decide("1", "none", "--overrule")
    summary, written = write_into(catalogue, written)
    assert written == (original.encode() if serialised is as_xml else original)
    assert summary["with_withdrawals"] == 1


def test_a_cataloguers_heading_is_neither_repeated_nor_removed(catalogue):
    own = as_xml(record("1", STARS, "650 _4 $aAstrophysics $xHistory."))
    load(catalogue, own)
    summary, written = write_into(catalogue, own)
    assert (counts(summary), written) == ((0, 1, 0), own.encode())
    catalogue.decide("1", "none")
    assert write_into(catalogue, own)[1] == own.encode()


@pytest.mark.parametrize(
    ("pattern", "edit", "left"),
    [
        ("Astronomy", "Astronomy, Ancient", ["Astronomy, Ancient"]),
        ("Astronomy", "Astrophysics", ["Astrophysics"]),
        ("(Astronomy</subfield>)", r'\1<subfield code="x">History</subfield>', ["Astronomy"]),
        ('<datafield tag="883".*?</datafield>', "", ["Astronomy"]),
        ('<datafield tag="650".*?</datafield>', "", []),
        ("Astronomy</subfield>", 'Astronomy.</subfield><subfield code="9">12</subfield>', []),
    ],
    ids=["reworded", "synonym", "subdivided", "adopted", "deleted", "linked by Koha"],
)
def test_what_a_cataloguer_does_to_a_tag_stands(catalogue, pattern, edit, left):
    load(catalogue, bare := as_xml(record("1", STARS)))
    edited = re.sub(pattern, edit, write_into(catalogue, bare)[1].decode())
    assert write_into(catalogue, edited)[1] == edited.encode()
    catalogue.decide("1", "none")
    (one,) = parsed(write_into(catalogue, edited)[1])
    assert [heading["a"] for heading in one.get_fields("650")] == left


def test_a_confirmed_heading_outlives_the_librarys_memory_of_the_decision(catalogue):
    load(catalogue, bare := as_xml(record("1", STARS)))
    catalogue.decide("1", "law|astro")
    _, confirmed = write_into(catalogue, bare)
    catalogue.run("papers", "delete", "1", "--yes")
    load(catalogue, confirmed)
    assert write_into(catalogue, confirmed)[1] == confirmed
    catalogue.decide("1", "none")
    assert write_into(catalogue, confirmed)[1] == bare.encode()


def test_a_new_model_changes_no_record_and_a_new_name_only_the_heading(catalogue):
    load(catalogue, bare := as_xml(record("1", STARS)))
    _, written = write_into(catalogue, bare)
    catalogue.train("--method", "tfidf-svm", "--seed", 1, "--promote")
    catalogue.run("classify")
    assert write_into(catalogue, written)[1] == written
    catalogue.load_scheme(corpus.SCHEME.replace("Astronomy", "Space"))
    (one,) = parsed(write_into(catalogue, written)[1])
    assert (shown(one, "650"), len(one.get_fields("883"))) == (["650 17 $aSpace $2local"], 1)


def test_fields_of_the_released_brief_records_are_taken_over(catalogue):
    merged = ["650 17 $8901\\p $aBiology $2local $0(local)bio", "883 0_ $8901\\p $akbq model 1"]
    others = ["650 _7 $82\\p $aLaw $2local", "883 0_ $82\\p $aanother tool"]
    load(catalogue, records := as_xml(record("1", STARS, *merged, *others)))
    (one,) = parsed(write_into(catalogue, records)[1])
    assert shown(one, "650") == ["650 _7 $aLaw $2local", "650 17 $aAstronomy $2local"]
    assert [note["a"] for note in one.get_fields("883")] == ["another tool", "kbq model 1"]


def with_second_scheme(library, table, records):
    library.load_scheme(table, "--scheme", "two")
    library.train("--method", "tfidf-svm", "--scheme", "two")
    library.load_scheme("id,name\nx,Unused\n", "--scheme", "idle")
    library.run("ingest", library.write("m", records))
    for scheme in ("default", "two"):
        library.run("classify", "--scheme", scheme)


def test_all_schemes_go_in_one_pass_and_leave_each_others_fields_alone(catalogue):
    bare = as_xml(record("1", STARS), record("2", CELLS))
    with_second_scheme(catalogue, corpus.SCHEME.replace("Astronomy", "Space"), bare)
    catalogue.decide("2", "none", "--scheme", "default")
    summary, written = write_into(catalogue, bare, imported=False)
    assert [shown(tagged, "650") for tagged in parsed(written)] == [
        ["650 17 $aAstronomy $2local", "650 17 $aSpace $2local"],
        ["650 17 $aBiology $2local"],
    ]
    added = {scheme["scheme"]: scheme["added"] for scheme in summary["schemes"]}
    assert (added, summary["warnings"]) == ({"default": 1, "two": 2}, [])
    both = "--scheme", "default", "--scheme", "two"
    assert write_into(catalogue, bare, *both, imported=False)[1] == written
    assert b"Space" not in write_into(catalogue, bare, "--scheme", "default", imported=False)[1]
    with kbq.Library(catalogue.folder / "kbq.db") as script:
        for scheme, tags in (("two", [2]), (["two", "default"], [2, 1]), (None, [1, 2])):
            done = script.export(
                catalogue.folder / "out",
                format="marcxml",
                into=catalogue.folder / "m",
                scheme=scheme,
            )
            assert [changes["added"] for changes in done["schemes"]] == tags
    catalogue.run("export", "--format", "csv", "--scheme", "default", "--scheme", "two", status=2)

    links = [heading["8"] for heading in parsed(written)[0].get_fields("650")]
    catalogue.decide("1", "none", "--scheme", "default")
    left = parsed(write_into(catalogue, written)[1])[0]
    assert (shown(left, "650"), left["883"]["8"]) == (["650 17 $aSpace $2local"], links[1])
    assert links[0] != links[1]


@pytest.mark.parametrize(("first", "other"), [("default", "two"), ("two", "default")])
def test_a_heading_that_two_schemes_give_stands_once_until_both_withdraw_it(
    catalogue, first, other
):
    with_second_scheme(catalogue, corpus.SCHEME, bare := as_xml(record("1", STARS)))
    _, written = write_into(catalogue, bare, "--scheme", first)
    assert write_into(catalogue, written)[1] == written
    catalogue.decide("1", "none", "--scheme", first)
    _, written = write_into(catalogue, written)
    assert shown(parsed(written)[0], "650") == ["650 17 $aAstronomy $2local"]
    catalogue.decide("1", "none", "--scheme", other)
    assert write_into(catalogue, written)[1] == bare.encode()


def test_a_heading_of_one_scheme_does_not_pass_for_a_synonym_in_another(catalogue):
    table = "id,name,synonyms\nastro,Space,Astronomy\nbio,Life,\nlaw,Justice,\n"
    with_second_scheme(catalogue, table, bare := as_xml(record("1", STARS)))
    (tagged,) = parsed(write_into(catalogue, bare)[1])
    assert [heading["a"] for heading in tagged.get_fields("650")] == ["Astronomy", "Space"]


@pytest.mark.parametrize(
    "order",
    ["999 001 245 650 883 952", "999 942 001 245 650 883", "001 245 650 700 856 883 938 049"],
)
def test_a_heading_finds_its_place_among_fields_that_are_out_of_order(catalogue, order):
    texts = {"001": "001 1", "245": f"245 00 $a{STARS}"}
    theirs = [tag for tag in order.split() if tag not in ("650", "883")]
    load(catalogue, records := as_xml([field(texts.get(t, f"{t} __ $ax")) for t in theirs]))
    (tagged,) = parsed(write_into(catalogue, records)[1])
    assert [written.tag for written in tagged.fields] == order.split()


def test_a_category_is_written_in_the_vocabulary_that_its_uri_shows(catalogue):
    lcsh, gnd = (
        "http://id.loc.gov/authorities/subjects/sh85009003",
        "https://d-nb.info/gnd/4006851-1",
    )
    catalogue.load_scheme(f"id,name,uri\nastro,Astronomy,{lcsh}\nbio,Biologie,{gnd}\nlaw,Law,\n")
    load(catalogue, bare := as_xml(record("1", STARS), record("2", CELLS), record("3", COURTS)))
    summary, written = write_into(catalogue, bare)
    assert [shown(tagged, "650") for tagged in parsed(written)] == [
        [f"650 10 $aAstronomy. $0{lcsh}"],
        [f"650 17 $aBiologie $2gnd $0{gnd}"],
        ["650 17 $aLaw $2local"],
    ]
    assert summary["warnings"] == []
    catalogue.run("categories", "set", "--marc-source", "local")
    assert {tagged["650"]["2"] for tagged in parsed(write_into(catalogue, written)[1])} == {"local"}


SCHEME = """id,name,notation,uri
astro,Astronomy--Research,520.72,http://example.org/astro
bio,Biology,570,
law,Law,340,
"""
URI = "$0http://example.org/astro"


@pytest.mark.parametrize(
    ("tag", "source", "expected"),
    [
        ("", "lcsh", f"650 10 $aAstronomy $xResearch. {URI}"),
        ("650", "mesh", f"650 12 $aAstronomy $xResearch. {URI}"),
        ("650", "gnd", f"650 17 $aAstronomy--Research $2gnd {URI}"),
        ("651", "yso/eng", f"651 _7 $aAstronomy--Research $2yso/eng {URI}"),
        ("655", "lcgft", f"655 _7 $aAstronomy $xResearch. $2lcgft {URI}"),
        ("653", "", "653 __ $aAstronomy--Research"),
        ("690", "", f"690 _7 $aAstronomy--Research $2local {URI}"),
        ("082", "", f"082 04 $a520.72 {URI}"),
        ("", "ddc/23", f"082 04 $a520.72 $223 {URI}"),
        ("080", "udc", f"080 __ $a520.72 {URI}"),
        ("050", "", f"050 _4 $a520.72 {URI}"),
        ("084", "bcl", f"084 __ $a520.72 $2bcl {URI}"),
        ("945", "own", f"945 __ $aAstronomy--Research $2own {URI}"),
    ],
)
def test_a_scheme_is_written_in_its_own_field_and_read_from_it(catalogue, tag, source, expected):
    catalogue.load_scheme(SCHEME)
    load(catalogue, bare := as_xml(record("1", STARS)))
    _, as_local = write_into(catalogue, bare)
    catalogue.run("categories", "set", "--marc-field", tag, "--marc-source", source)
    (one,) = parsed(write_into(catalogue, as_local)[1])
    assert shown(one, "650", expected[:3]) == [expected]
    catalogue.run(
        "ingest", catalogue.write("m", as_xml(record("2", "T", expected.split(" $0")[0])))
    )
    assert catalogue.papers()["2"]["labels"] == ["astro"]


def test_a_number_in_0_has_its_agency_and_equal_subjects_have_no_level(catalogue):
    catalogue.load_scheme("id,name\n4003311-9,Astronomie\nx,Recht\n", "--scheme", "gnd")
    gnd = ("--scheme", "gnd")
    catalogue.run("categories", "set", *gnd, "--marc-source", "gnd", "--tagging", "equal")
    records = as_xml(record("1", STARS, "650 _0 $aAstronomie"))
    catalogue.run("ingest", catalogue.write("m", records))
    catalogue.decide("1", "4003311-9|x", *gnd)
    assert shown(parsed(write_into(catalogue, records, *gnd)[1])[0], "650")[1:] == [
        "650 _7 $aAstronomie $2gnd $0(DE-588)4003311-9",
        "650 _7 $aRecht $2gnd",
    ]


@pytest.mark.parametrize("tag", ["245", "066", "952", "999", "88"])
def test_a_field_that_holds_something_else_is_refused(catalogue, tag):
    catalogue.run("categories", "set", "--marc-field", tag, status=2)


@pytest.mark.parametrize("name", ["marcxml", "marc", "dspace"])
def test_a_catalogues_format_is_never_written_without_its_own_records(embedded, name):
    refusal = embedded.run("export", "--format", name, status=2)
    assert ("--into" in refusal.stderr, refusal.stdout) == (True, "")


def test_records_are_found_by_any_identifier_and_namesakes_of_a_number_are_not(catalogue):
    doi, koha = "024 7_ $a10.1000/x $2doi", "999 __ $c{0} $d{0}".format
    catalogue.ingest(
        [
            {"id": "77", "title": f"{STARS} a"},
            {"id": "p", "title": f"{STARS} b", "doi": "10.1000/x"},
        ]
    )
    harvested = as_element(record("h1", f"{STARS} c", "003 XX"))
    header = "<header><identifier>oai:opac:9</identifier></header>"
    load(catalogue, oai_reply(f"<record>{header}<metadata>{harvested}</metadata></record>"))
    earlier = record("1", f"{STARS} d", koha(5)), record("o1", f"{STARS} e", "003 OCoLC")
    load(catalogue, as_xml(*earlier, record(None, f"{STARS} f", koha(6))))
    found = [
        record(None, f"{STARS} a", koha(77)),
        record("new", f"{STARS} b", doi),
        record("h1", f"{STARS} c", "003 XX"),
        record("renumbered", f"{STARS} d", koha(5)),
        record("8", f"{STARS} e", "035 __ $a(OCoLC)o1"),
        record(None, f"{STARS} f, revised", koha(6)),
    ]
    others = record("77", COURTS), record("1", CELLS), record("9", CELLS, doi, koha(6))
    summary, written = write_into(catalogue, as_xml(*found, *others), imported=False)
    assert counts(summary) == (6, 0, 3)
    assert [len(one.get_fields("650")) for one in parsed(written)] == [1] * 6 + [0] * 3
    printed = catalogue.run("export", "--format", "marcxml", "--into", "in", "--only-changed")
    assert len(parsed(printed.stdout_bytes)) == 6
    assert "Changed 6 records, left 0 alone, and could not find 3" in printed.stderr
    assert "To tag the records not found, ingest the file" in printed.stderr
    assert "nothing to import" not in printed.stderr


def test_an_export_that_changes_nothing_says_what_waits_and_leaves_no_earlier_file(catalogue):
    load(catalogue, fresh := as_binary(record("1", "Miscellaneous remarks")))
    earlier = catalogue.write("tagged.mrc", b"the records of last month")
    into = "--into", catalogue.write("in", fresh), "--only-changed", "--output", "tagged.mrc"
    assert catalogue.run("export", "--format", "marc", *into).stdout.splitlines()[1:] == [
        "1 record waits for review. To decide, run `kbq review export sheet.xlsx`.",
        "There is nothing to import in tagged.mrc.",
    ]
    assert (catalogue.folder / earlier).read_bytes() == b""


def test_a_work_never_gets_the_tags_of_another_with_its_001(catalogue):
    load(catalogue, both := as_xml(record("1", STARS, "003 XX"), record("1", COURTS, "003 XX")))
    assert [shown(one, "650") for one in parsed(write_into(catalogue, both)[1])] == [
        ["650 17 $aAstronomy $2local"],
        [],
    ]


def test_nothing_is_added_that_waits_for_review_or_lies_outside_the_collection(catalogue):
    catalogue.run("categories", "automatic", "law", "never")
    inside, outside = (record("1", STARS), record("2", COURTS)), record("3", CELLS)
    load(catalogue, as_xml(outside))
    load(catalogue, as_xml(*inside), "--collection", "new")
    summary, written = write_into(catalogue, as_xml(*inside, outside), "--collection", "new")
    assert (counts(summary), summary["held_back"]) == ((1, 2, 0), 1)
    assert [len(one.get_fields("650")) for one in parsed(written)] == [1, 0, 0]


def test_under_a_target_only_the_tags_that_keep_the_promise_are_written(embedded):
    embedded.load_scheme(corpus.SCHEME, "--tagging", "equal")
    embedded.ingest(corpus.papers(240) + corpus.doubtful(90, "d", True), "--collection", "train")
    embedded.train("--method", "tfidf-svm")
    mixed = corpus.doubtful(30, "new")
    records = as_xml(
        *(record(one["id"], one["title"], f"520 __ $a{one['abstract']}") for one in mixed)
    )
    load(embedded, records, "--collection", "new")
    _, written = write_into(embedded, records)
    before = sum(len(one.get_fields("650")) for one in parsed(written))
    embedded.run("models", "precision", 0.9)
    lines = embedded.export("--collection", "new")
    sure = [one["categories"] if one["status"] == "automatic" else [] for one in lines.values()]
    notes = [one.get_fields("883") for one in parsed(write_into(embedded, written, "--yes")[1])]
    assert [sorted(one["u"].rpartition(":")[2] for one in some) for some in notes] == list(
        map(sorted, sure)
    )
    assert sum(map(len, sure)) < before


@pytest.mark.parametrize(
    ("leader", "neighbour", "expected"),
    [
        (MARC_8, "Caf\xe2e", b"\xe2Etoiles \xb2 \xe2\xbc &#x0416;&#x661F;"),
        (LEADER, "Cafe", "Étoiles ø ớ Ж星".encode()),
    ],
    ids=["MARC-8", "UTF-8"],
)
def test_a_heading_is_written_in_the_files_own_encoding(catalogue, leader, neighbour, expected):
    catalogue.load_scheme(corpus.SCHEME.replace("Astronomy", "Étoiles ø ớ Ж星"))
    both = record("1", STARS), record("2", STARS, f"500 __ $a{neighbour}")
    load(catalogue, records := b"".join(as_binary(one, leader, "latin-1") for one in both))
    _, written = write_into(catalogue, records)
    assert (written.count(b"\x1fa" + expected + b"\x1f"), written[9]) == (2, ord(leader[9]))
    catalogue.import_sheet([{"id": number, "decision": "none"} for number in "12"])
    assert write_into(catalogue, written)[1] == records


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_records_against_their_leader_take_tags_in_the_named_encoding(catalogue, encoding):
    catalogue.load_scheme(corpus.SCHEME.replace("Astronomy", "Étoiles"))
    both = record("1", STARS), record("2", STARS, "500 __ $aÉtudes")
    plain, accented = (as_binary(fields, MARC_8, encoding) for fields in both)
    catalogue.run("ingest", catalogue.write("all", plain + accented), "--encoding", encoding)
    catalogue.run("classify")
    summary, written = write_into(catalogue, plain + accented)
    assert [skip["record"] for skip in summary["skipped"]] == ["record 1 (1)", "record 2 (2)"]
    assert written == plain + accented
    _, written = write_into(catalogue, plain + accented, "--encoding", encoding)
    assert written.count("\x1faÉtoiles\x1f".encode(encoding)) == 2


def test_a_heading_that_the_named_encoding_cannot_spell_is_not_written(catalogue):
    catalogue.load_scheme(corpus.SCHEME.replace("Astronomy", "Звёзды"))
    load(catalogue, records := as_binary(record("1", STARS), MARC_8))
    summary, written = write_into(catalogue, records, "--encoding", "cp1252")
    assert written == records
    assert 'cp1252 cannot spell "Звёзды"' in " ".join(summary["warnings"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_xml_keeps_its_encoding_prefixes_comments_and_wrapping(catalogue, encoding):
    catalogue.load_scheme(corpus.SCHEME.replace("Astronomy", "<Étoiles> & 星"))
    inner = as_element(record("1", STARS, "500 __ $aCafé crème"), prefix="m:", gap="\r\n  ")
    inner = inner.replace("<m:datafield", "<!-- <m:datafield/> </m:record> --><m:datafield", 1)
    text = (
        f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\r\n<reply '
        f'xmlns:m="http://www.loc.gov/MARC21/slim"><record><data>{inner}</data></record></reply>'
    )
    load(catalogue, text.encode(encoding))
    _, written = write_into(catalogue, text.encode(encoding))
    assert (
        pymarc.parse_xml_to_array(io.BytesIO(written), strict=True)[0]["650"]["a"]
        == "<Étoiles> & 星"
    )
    added = r'\r\n  <m:datafield tag="(650|883)".*?</m:datafield>'
    assert re.sub(added, "", written.decode(encoding)) == text


def test_a_new_field_declares_its_namespace_where_the_others_do(catalogue):
    own = r'<m:\1 xmlns:m="http://www.loc.gov/MARC21/slim"'
    text = re.sub("<(controlfield|datafield)", own, as_xml(record("1", STARS)))
    load(catalogue, text := re.sub("</(controlfield|datafield)", r"</m:\1", text))
    assert parsed(write_into(catalogue, text)[1])[0]["650"]["a"] == "Astronomy"


def test_a_record_that_cannot_take_its_tags_is_named_and_unharmed(catalogue):
    notes = [f"500 __ $a{'x' * 9000}"] * 11
    room = 99_990 - len(as_binary(record("full", STARS, *notes))) - 17
    full = as_binary(record("full", STARS, *notes, f"500 __ $a{'x' * room}"))
    good, wrong = as_binary(record("good", STARS)), as_binary(record("wrong", STARS))
    unimarc = as_binary([field("001 uni"), field(f"200 1_ $a{STARS}")])
    garbled = as_binary(record("bytes", STARS, "500 __ $aCaf\xe9"), encoding="latin-1")
    load(catalogue, full + good + wrong + unimarc)
    damaged = wrong.replace(b"Comet", b"Comets")
    summary, written = write_into(catalogue, damaged + full + unimarc + garbled + good + good[:40])
    assert written.startswith(full + unimarc + garbled)
    assert pymarc.Record(written[len(full + unimarc + garbled) :])["650"]["a"] == "Astronomy"
    assert [(one["record"], one["passed_on"]) for one in summary["skipped"]] == [
        ("record 1 (wrong)", False),
        ("record 2 (full)", True),
        ("record 3 (uni)", True),
        ("record 4 (bytes)", True),
        ("record 6", False),
    ]
    assert "Passed on record 2 (full) without changes" in summary["warnings"][1]
    assert "99,999" in summary["warnings"][1]


def of_length(number, length, *more):
    """A record that has so many bytes in ISO 2709."""
    notes = [f"500 __ $a{'é' * 4500}"] * 10 + list(more)
    room = length - len(as_binary(record(number, STARS, *notes))) - 17
    return record(number, STARS, *notes, f"590 __ $a{'x' * room}")


@pytest.mark.parametrize("name", ["marcxml", "marc"])
def test_every_field_that_is_written_comes_whole_through_kohas_libraries(catalogue, name):
    need(has_kohas_libraries(), "Koha's MARC libraries (Debian: libmarc-xml-perl)")
    catalogue.load_scheme(corpus.SCHEME.replace("Astronomy", "Étoiles 星"))
    after = "952 __ $p0001"
    fitting = [
        ARTICLE,
        record("longest field", STARS, f"500 __ $a{'é' * 4997}", after),
        of_length("longest record", 99_999, after),
    ]
    too_long = [
        record("field", STARS, f"500 __ $a{'é' * 4997}x", after),
        of_length("record", 100_000, after),
        record("unknown", COURTS, f"500 __ $a{'x' * 10_000}", after),
    ]

    def serialised(records):
        return as_xml(*records) if name == "marcxml" else b"".join(map(as_binary, records))

    load(catalogue, as_xml(*fitting, *too_long[:2]))
    summary, written = write_into(catalogue, serialised(fitting + too_long))
    assert [skipped["passed_on"] for skipped in summary["skipped"]] == [True, False, False, False]
    staged = as_koha_stages(catalogue.folder / "out", name)
    assert staged == json.loads(json.dumps(list(map(as_fields, parsed(written)))))
    added = [
        [entry[0] for entry in fields if entry not in json.loads(json.dumps(original))]
        for fields, original in zip(staged, fitting, strict=True)
    ]
    assert added == [["650", "883"], ["650", "883"], []]
    assert [len(fields) for fields in staged] == [
        len(original) + len(tags) for original, tags in zip(fitting, added, strict=True)
    ]


def as_fields(tagged):
    return [
        (entry.tag, entry.data)
        if entry.is_control_field()
        else (entry.tag, "".join(entry.indicators), entry.subfields)
        for entry in tagged.fields
    ]


def test_a_marc_8_field_is_measured_as_it_will_be_in_utf_8(catalogue):
    fields = [record(str(n), STARS, "505 0_ $a" + "\xe2e" * n) for n in (3331, 3332)]
    load(catalogue, records := b"".join(as_binary(some, MARC_8, "latin-1") for some in fields))
    summary, written = write_into(catalogue, records)
    assert [tagged["001"].data for tagged in parsed(written)] == ["3331"]
    assert "9,999" in summary["skipped"][0]["cause"]


def test_the_catalogues_file_may_come_through_a_pipe(catalogue):
    load(catalogue, records := as_xml(record("1", STARS)))
    os.mkfifo(pipe := catalogue.folder / "pipe")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(pipe.write_bytes, gzip.compress(records.encode()))
        with catalogue_files.rereadable(pipe) as opened:
            file = catalogue_files.MarcFile(opened, "marcxml", {})
            assert [b"".join(part.content for part in file) for _ in "12"] == [records.encode()] * 2
        pool.submit(pipe.write_text, records)
        assert "Astronomy" in catalogue.run("export", "--format", "marcxml", "--into", pipe).stdout


def test_a_damaged_xml_record_costs_only_itself(catalogue):
    load(catalogue, records := as_xml(record("1", STARS), record("2", CELLS), record("3", COURTS)))
    damaged = records.replace("Comet", "Co\x1bmet").replace(
        "</record>\n<record>", "</record><record>", 1
    )
    summary, written = write_into(catalogue, damaged.replace("</record>\n<record>", "\n<record>"))
    assert [one["record"] for one in summary["skipped"]] == ["line 2 (1)", "line 2 (2)"]
    assert [one["650"]["a"] for one in parsed(written)] == ["Law"]


def test_a_wrong_or_cut_off_file_leaves_no_output_and_the_input_is_never_replaced(catalogue):
    load(catalogue, records := as_xml(record("1", STARS), record("2", CELLS)))
    command = ("export", "--format", "marcxml", "--into", "in", "--output")
    for content, cause in (
        (records[:-30], "cut off"),
        (records.removesuffix("</collection>\n"), "cut off"),
        (gzip.compress(records.encode())[:-12], "cut off"),
        (as_binary(ARTICLE), "--format marc"),
        ("id,title\n1,Stars\n", "neither MARCXML"),
        ("<html><p>Log in</p></html>", "no MARC records"),
        ("", "empty"),
    ):
        catalogue.write("in", content)
        assert re.search(f"in: .*{cause}", catalogue.error(*command, "out"))
        assert catalogue.run(*command[:-1], status=1).stdout == ""
    assert not (catalogue.folder / "out").exists()
    catalogue.run(*command, "in", status=2)
    catalogue.run("export", "--format", "csv", "--into", "in", status=2)


def test_a_script_writes_back_as_the_command_does(library):
    library.fill(test=3).train("--method", "tfidf-svm")
    load(library, as_binary(ARTICLE))
    _, written = write_into(library, as_binary(ARTICLE), imported=False)
    with kbq.Library(library.environment["KBQ_DATABASE_URL"]) as script:
        summary = script.export(library.folder / "ours", format="marc", into=library.folder / "in")
    assert (counts(summary), (library.folder / "ours").read_bytes()) == ((1, 0, 0), written)


def arbitrary_fields(characters, heading):
    text = st.text(characters, max_size=12) | st.sampled_from(
        [heading, "901\\p", "902\\p", "</record>"]
    )
    subfields = st.lists(st.tuples(st.sampled_from("abx02789"), text), max_size=4)
    tags = st.sampled_from(["650", "653", "082", "883", "880", "599", "FMT"]) | st.integers(
        300, 998
    ).map(str)
    data = st.tuples(tags, st.text(" 01247", min_size=2, max_size=2), subfields)
    return st.lists(data | st.tuples(st.sampled_from(["005", "008", "009"]), text), max_size=10)


@pytest.fixture(scope="module")
def opened(model_for_catalogues, tmp_path_factory):
    """A library in which record 1 has a machine's tag, 2 a person's two, and 3 none."""
    folder = tmp_path_factory.mktemp("properties")
    shutil.copy(model_for_catalogues, folder)
    library = Library(folder, f"sqlite:///{folder}/kbq.db")
    load(library, as_xml(*(record(number, STARS, "003 XX") for number in "123")))
    library.import_sheet([{"id": "2", "decision": "astro|bio"}, {"id": "3", "decision": "none"}])
    with closing(Service(Settings.from_environment(library.environment))) as service:

        def through(content, name, *, first=False):
            if first:  # or the last example's tags would count as deleted by a cataloguer
                library.sql("DELETE FROM written_tags")
            (folder / "in").write_bytes(content)
            assert not service.tags.export(folder / "out", format=name, into=folder / "in").skipped
            return (folder / "out").read_bytes()

        yield through


_UNICODE = st.characters(exclude_categories=["Cc", "Cs", "Cn"])
_MARC_8 = st.sampled_from([*string.ascii_letters, *"<&> ", "\xb2", "\xa1"])


@pytest.mark.parametrize("kind", ["marcxml", "utf-8", "marc-8"])
@settings(phases=[Phase.generate])  # shrinking would run thousands of exports
@given(data=st.data())
def test_any_record_keeps_its_leader_and_its_fields_in_their_order(opened, kind, data):
    number = data.draw(st.sampled_from("1234"))
    heading = "Sand" if number == "1" else "Law"  # a catalogued record gets no machine's tag
    fields = data.draw(arbitrary_fields(_MARC_8 if kind == "marc-8" else _UNICODE, heading))
    fields = data.draw(st.permutations(fields + record(number, STARS, "003 XX")))
    leader = data.draw(
        st.from_regex(r"00000[acn][agmt][abms] a2200000[ 137][ aiu] 4500", fullmatch=True)
    )
    name = "marcxml" if kind == "marcxml" else "marc"

    def serialised(some):
        if kind == "marc-8":
            return as_binary(some, f"{leader[:9]} {leader[10:]}", "latin-1")
        return (
            as_binary(some, leader)
            if name == "marc"
            else as_element(some, leader, gap="\n").encode()
        )

    written = opened(serialised(fields), name, first=True)
    assert opened(written, name) == written
    if name == "marcxml":
        pieces = written.removesuffix(b"</record>").split(b"\n")
    else:
        pieces = written.split(b"\x1e")[1:-1]
    links = re.findall(rb'((?:\x1f8|"8">)\d+\\p)(?:\x1fa|</subfield><[^>]+>)kbq model', written)
    ours = [one for one in pieces if b"urn:kbq" in one or any(link in one for link in links)]
    assert len(ours) == {"1": 2, "2": 2, "3": 0, "4": 0}[number]
    if name == "marcxml":
        assert b"\n".join(one for one in pieces if one not in ours) + b"</record>" == serialised(
            fields
        )
    else:
        tags = re.findall(r"(...)\d{9}", written[24 : int(written[12:17])].decode())
        texts = [one.decode("latin-1") for one in pieces]
        every, new_leader = list(zip(tags, texts, strict=True)), written[:24].decode()
        assert as_binary(every, new_leader, "latin-1") == written
        theirs = [pair for pair, one in zip(every, pieces, strict=True) if one not in ours]
        assert as_binary(theirs, new_leader, "latin-1") == serialised(fields)
