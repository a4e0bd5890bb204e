"""Aleph, PICA, MARC in JSON, ONIX, OJS and Crossref, and records that are damaged."""

import random

import pytest

from kbq.errors import InputError
from kbq.formats.papers.fields import read_date
from kbq.records import Deletion, Record, Rejection, Version
from kbq.subjects import Giver
from tests.support import library_formats as samples
from tests.support.catalogues import LEADER, as_binary, as_element, as_xml, record
from tests.support.exports import oai_record, oai_reply
from tests.support.reading import read


@pytest.mark.parametrize("name", samples.TEXTS)
def test_a_sample_gives_the_same_paper_when_saved_as_windows_saves_it(name):
    text = samples.TEXTS[name]
    windows = text.replace("\n", "\r\n")
    saved = [text.encode(), windows.encode("utf-8-sig"), windows.encode("utf-16")]
    saved.append(windows.replace("UTF-8", "windows-1252").encode("cp1252"))
    imprint = (None, None) if name == "ojs native" else (samples.SERIES, samples.PUBLISHER)
    subjects = () if name == "crossref xml" else ("Düne",)
    for data in saved:
        (book,) = read(data)
        assert (book.title, book.abstract) == (samples.TITLE, samples.ABSTRACT)
        assert (book.date, book.language, book.origin["doi"]) == ("2020", "de", samples.DOI)
        assert (book.authors, book.source, book.publisher) == ((samples.AUTHOR,), *imprint)
        given = tuple(subject.text for subject in book.subjects or () if subject.field != "907")
        assert (given, book.versions, book.remark) == (subjects, None, None)


@pytest.mark.parametrize("name", ["aleph", "pica plain", "pica normalised", "pica binary"])
def test_records_follow_each_other_with_or_without_a_blank_line(name):
    first = samples.TEXTS[name]
    second = first.replace("17", "18")
    for gap in ("", "\n"):
        assert [book.id[-3:] for book in read(first + gap + second)] in (
            ["017", "018"],
            ["17X", "18X"],
        )


def test_aleph_joins_a_long_field_and_knows_a_deleted_record():
    lines = ["24500 L $$aDunes", "520   L $$aSand is^", "520   L $$9^^$$ablown."]
    text = "".join(f"000000001 {line}\n" for line in lines) + "000000002 DEL   L $$aY\n"
    book, gone = read(text)
    assert (book.id, book.abstract, gone.identity) == (
        "000000001",
        "Sand is blown.",
        ("aleph", "000000002"),
    )


@pytest.mark.parametrize(
    ("line", "text", "vocabulary", "ids", "giver"),
    [
        ("041A $91$7Ts1$Vsaz$Agnd$04000001-1$aDüne", "Düne", "gnd", ("4000001-1",), "cataloguer"),
        (
            "044K $91$VTsv1$7gnd/4000002-2$aBank$gMöbel",
            "Bank (Möbel)",
            "gnd",
            ("4000002-2",),
            "cataloguer",
        ),
        (
            "044K $91$8Bank$$gMöbel ; ID: gnd/4000002-2",
            "Bank (Möbel)",
            "gnd",
            ("4000002-2",),
            "cataloguer",
        ),
        ("044K $91$VTpv3$AÖst$DAda$ADE-101", "Öst, Ada", "gnd", (), "cataloguer"),
        ("041A/01 $91$8Sylt [Tg1]", "Sylt", "gnd", (), "cataloguer"),
        ("041A/02 $az Geschichte 1900", "Geschichte 1900", "gnd", (), "cataloguer"),
        ("044L $aDüne$kaepgnd 0,9", "Düne", "gnd", (), "machine"),
        ("044A $aSand dunes$zGermany", "Sand dunes -- Germany", "lcsh", (), "cataloguer"),
        ("044N $aWanderdüne", "Wanderdüne", "", (), "author"),
        ("045E $e550$Em$Haep-sg", "550", "sdnb", (), "machine"),
        ("045F $a551.375", "551.375", "ddc", (), "cataloguer"),
        ("045Q/01 $91$838.45 (Geomorphologie)", "38.45", "bkl", (), "cataloguer"),
        ("045R $91$8RB 10300: Küsten$Acoli-conc BK->RVK", "RB 10300", "rvk", (), "machine"),
    ],
)
def test_a_pica_subject_has_its_vocabulary_and_its_giver(line, text, vocabulary, ids, giver):
    (book,) = read(f"003@ $01\n021A $aDünen\n{line}\n041A/09 $ADE-101\n041A/08 $a123 321\n")
    (subject,) = book.subjects
    assert (subject.text, subject.vocabulary, subject.ids) == (text, vocabulary, ids)
    assert subject.giver == Giver(giver)


def test_pica_keeps_an_original_script_and_refuses_an_authority():
    titles = "021A $T01$ULatn$aPeski Baltiki\n021A $T01$UCyrl$aПески Балтики\n"
    book, authority = read(f"003@ $01\n010@ $arus\n{titles}\n002@ $0Ts1\n003@ $02\n041A $aDüne\n")
    assert (book.title, book.versions) == ("Peski Baltiki", (Version("ru", "Пески Балтики", ""),))
    assert "authority" in authority.cause


def test_onix_gives_class_numbers_keywords_and_deletions():
    def subject(scheme, content):
        named = f"<SubjectSchemeIdentifier>{scheme}</SubjectSchemeIdentifier>"
        return f"<Subject>{named}{content}</Subject>"

    more = subject("01", "<SubjectCode>551.3/75</SubjectCode>")
    more += subject("20", "<SubjectHeadingText>Sand; Wind</SubjectHeadingText>")
    (book,) = read(samples.ONIX.replace("</DescriptiveDetail>", more + "</DescriptiveDetail>"))
    found = {subject.text: subject.vocabulary for subject in book.subjects}
    assert found == {"Düne": "gnd", "Sand": "", "Wind": "", "551.375": "ddc"}
    assert book.keywords == ("Sand", "Wind")
    deletion = samples.ONIX.replace("<NotificationType>03", "<NotificationType>05")
    assert read(deletion) == [Deletion((book.namespace, book.id))]


def test_ojs_passes_over_a_document_that_is_longer_than_a_record_may_be():
    (article,) = read(samples.OJS.replace("QUJD", "QUJD" * 2_600_000))
    assert (article.id, article.title) == ("17", samples.TITLE)


def test_ojs_2_gives_an_article_in_its_own_language_first():
    (article,) = read(
        '<issue><title>No. 1</title><section><article locale="de_DE">'
        '<title locale="en_US">Dunes</title><title locale="de_DE">Dünen</title>'
        "<indexing><subject>Sand; Wind</subject></indexing>"
        "<author><firstname>Ada</firstname><lastname>Öst</lastname></author>"
        "</article></section></issue>"
    )
    assert (article.title, article.language, article.authors) == ("Dünen", "de", ("Öst, Ada",))
    assert (article.versions, article.keywords) == ((Version("en", "Dunes", ""),), ("Sand", "Wind"))


def test_a_crossref_deposit_gives_each_article_with_its_journal():
    def work(name, title):
        doi = f"<doi_data><doi>10.5555/{title}</doi></doi_data>"
        return f"<{name}><titles><title>{title}</title></titles>{doi}</{name}>"

    journal = "<journal_metadata><full_title>Shores</full_title></journal_metadata>"
    articles = work("journal_article", "a") + work("journal_article", "b")
    deposit = f"<doi_batch><head/><body><journal>{journal}{articles}</journal></body></doi_batch>"
    assert [(found.id, found.source) for found in read(deposit)] == [
        ("10.5555/a", "Shores"),
        ("10.5555/b", "Shores"),
    ]
    book = f"<book>{work('book_metadata', 'whole')}{work('content_item', 'part')}</book>"
    (chapter,) = read(f"<doi_record><crossref>{book}</crossref></doi_record>")
    assert (chapter.title, chapter.source) == ("part", "whole")


def test_a_record_whose_lengths_count_characters_is_rejected_and_costs_no_other():
    whole = as_binary(record("1", "Bücher über Dünen", "650 _0 $aSand."))
    in_characters = as_binary(
        record("2", "Bücher über Dünen", "650 _0 $aSand."), encoding="latin-1"
    )
    damaged, sound = read(in_characters.decode("latin-1").encode() + whole)
    assert ("lengths do not add up" in damaged.cause, sound.title) == (True, "Bücher über Dünen")


@pytest.mark.parametrize(
    "title", ["Dünen", "Études", "Пески", "海边沙丘", "Łódź", "Du\u0308nen", "Ada’s"]
)
@pytest.mark.parametrize("taken_for", ["latin-1", "cp1252"])
def test_double_encoding_is_rejected_with_that_cause(title, taken_for):
    garbled = title.encode().decode(taken_for, "ignore")
    if taken_for == "latin-1" or len(garbled) == len(title.encode()):
        assert "double-encoded" in read(as_xml(record("1", garbled)))[0].cause
    assert isinstance(read(as_xml(record("1", title)))[0], Record)


@pytest.mark.parametrize(
    "title", ["SÃO PAULO", "«IRMÃ»", "Åland ©2020", "À l’été… « déjà »", "MAÇÃ – UM ESTUDO"]
)
def test_true_accents_are_not_taken_for_double_encoding(title):
    assert read(as_xml(record("1", title)))[0].title == title


def test_a_deleted_holdings_record_deletes_no_work():
    (holdings,) = read(as_element(record("1", "Shelf"), LEADER[:5] + "dx" + LEADER[7:]))
    assert "holdings" in holdings.cause


def test_a_work_whose_leader_is_mistyped_as_holdings_is_read():
    (book,) = read(as_element(record("1", "Dunes"), LEADER[:6] + "x" + LEADER[7:]))
    assert book.title == "Dunes"


def test_one_stray_byte_costs_one_character_of_a_utf8_file():
    first, second = read("title\nDünen am Meer für Anfänger\n".encode() + b"Caf\xe9 noir\n")
    assert (first.title, first.remark) == ("Dünen am Meer für Anfänger", None)
    assert (second.title, "line 3" in second.remark) == ("Caf\ufffd noir", True)


@pytest.mark.parametrize(
    "fault", ["Salt & sand", "a < b", "<i>Sand", "Sand</b>", "&nothing;", "<a b=c/>"]
)
@pytest.mark.parametrize("gap", ["", "\n"])
def test_an_ill_formed_record_costs_only_itself_wherever_it_stands(fault, gap):
    chance = random.Random(fault)
    titles = [chance.choice((fault, "Sand" * chance.choice((1, 9000)))) for _ in range(8)]
    listed = (oai_record(f"r{number}", title) + gap for number, title in enumerate(titles))
    items = read(oai_reply(*listed))
    assert [isinstance(item, Rejection) for item in items] == [title == fault for title in titles]
    names = [item.id if isinstance(item, Record) else item.cause.split()[0] for item in items]
    assert names == [f"r{number}" for number in range(8)]
    assert [item.line for item in items] == [1 + number * len(gap) for number in range(8)]


def test_a_prefix_that_is_not_declared_costs_nothing_but_a_cut_is_still_told():
    reply = oai_reply(oai_record("a", "Sand", "<x:note>n</x:note>"), oai_record("b", "Wind"))
    assert [found.title for found in read(reply)] == ["Sand", "Wind"]
    with pytest.raises(InputError, match="cut off"):
        read(reply[:-10])


@pytest.mark.parametrize(
    ("text", "date"),
    [("201203", "2012-03"), ("199912", "1999-12"), ("201200", "2012"), ("120304", None)],
)
def test_six_digits_are_a_year_and_a_month(text, date):
    assert read_date(text)[0] == date


@pytest.mark.parametrize(("depth", "kind"), [(100, Record), (101, Rejection)])
def test_a_line_of_json_keeps_to_the_limit_of_nesting(depth, kind):
    line = '{"title": "T", "x": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}\n"
    assert [type(item) for item in read(line)] == [kind]
