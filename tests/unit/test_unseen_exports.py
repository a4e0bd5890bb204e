"""Exports that kbq has no sample of, as their systems' headers and a model-written paper."""

import csv
import io
import json

import pytest

from tests.support.more_exports import table
from tests.support.reading import read, read_papers, source_of, subjects_of

TITLE, ABSTRACT = "Sand on the move", "Tides move sand along the coast."
CELLS = (TITLE, ABSTRACT, "2020", "Geology; Tides", "Doe, Ann; Roe, Bo", "Shore Notes")
WHOLE = (TITLE, ABSTRACT, "2020", ("Geology", "Tides"), ("Doe, Ann", "Roe, Bo"), "Shore Notes")


def fields(one):
    return one.title, one.abstract, one.date, subjects_of(one), one.authors, one.source


def unread(data):
    source = source_of(data)
    list(read_papers(source))
    return source.unread


@pytest.mark.parametrize(
    "header",
    [
        "Haupttitel;Inhaltsangabe;Veröffentlichungsjahr;Schlagwoerter;Verfasser/in;Quelle",
        "Titre du document;Résumé;Date de parution;Sujet(s);Auteur(s);Titre de la revue",
        "Título;Resumen en inglés;Año de publicación;Materia;Autor(a);Fuente",
        "Julkaisun nimi;Tiivistelmä;Julkaisuvuosi;Aiheet;Tekijät;Lehden nimi",
        "Tytuł;Streszczenie;Rok wydania;Hasła przedmiotowe;Autorzy;Czasopismo",
        "Заголовок;Реферат;Год издания;Рубрики;Авторы;Журнал",
        "Title-题名;Summary-摘要;Year-年;Subject-主题词;Author-作者;Source-文献来源",
        "Titel / Title;Kurzfassung/Abstract;Jahr / Year;Thema / Topic;Autor:innen;Zeitschrift",
        "Title (Complete);English abstract;Date (YYYY);Subject 1;Author;Publisher",
        "245$a;520$a;260$c;650$a;100$a;773$t",
        "Dublin Core:Title;Dublin Core:Description;Dublin Core:Date;Dublin Core:Subject;"
        "Dublin Core:Creator;Dublin Core:Source",
    ],
)
def test_a_header_is_understood_in_the_ways_that_people_write_it(header):
    data = table(*zip(header.split(";"), CELLS, strict=True))
    assert ([fields(one) for one in read(data)], unread(data)) == ([WHOLE], {})


@pytest.mark.parametrize("name", ["Title/Abstract", "Title (journal)", "Date (added)", "ID 2"])
def test_a_name_that_only_starts_as_a_fields_does_is_not_that_field(name):
    (one,) = read(table(("abstract", ABSTRACT), (name, "1999")))
    assert (one.title, one.date, one.id[:4]) == (None, None, "kbq-")


def test_a_column_of_any_name_is_warned_of_if_it_has_what_the_papers_lack():
    spare = ("Custom1", ABSTRACT * 8), ("Custom2", "2020"), ("Shelf", "B 12")
    assert unread(table(("title", TITLE), *spare)) == {"Custom1": "abstract", "Custom2": "date"}
    assert unread(table(("abstract", ABSTRACT), ("Heiti", TITLE))) == {"Heiti": "title"}
    assert unread(table(("title", TITLE), ("abstract", ABSTRACT), ("year", "2020"), *spare)) == {}


@pytest.mark.parametrize(
    "data",
    [
        "title,abstract,year,Subject 1,Subject 2,Author 1,Author 2,journal\n"
        '{0},{1},2020,Geology,Tides,"Doe, Ann","Roe, Bo",Shore Notes\n',
        "title;abstract;year;categories;authors;source\n"
        "{0};{1};2020.0;['Geology', 'Tides'];['Doe, Ann', 'Roe, Bo'];Shore Notes\n",
        "eprintid,title,abstract,date,subjects,creators_name.family,creators_name.given,publication\n"
        "1,{0},{1},2020,Geology,Doe,Ann,Shore Notes\n,,,,Tides,Roe,Bo,\n",
        "biblionumber;title;abstract;copyrightdate;subject;author;seriestitle\n"
        "1;{0};{1};2020;Geology;Doe, Ann;Shore Notes\n1;{0};{1};2020;Tides;Roe, Bo;Shore Notes\n",
        "title,abstract,publication_date,disciplines,author1_fname,author1_lname,author2_fname,"
        "author2_lname,source_publication\n"
        "{0},{1},2020,Geology; Tides,Ann,Doe,Bo,Roe,Shore Notes\n",
        "CENTRAL ID,Author(s),Title,Source,Year,Abstract,Keywords\n"
        'CN-1,"Doe, Ann; Roe, Bo",{0},Shore Notes,2020,{1},"Tides [history]; Geology [*trends]"\n',
        "PID,Name,Title,PublicationType,Journal,Year,Categories,Abstract\n"
        '1,"Doe, Ann [ad] (Lund);Roe, Bo",{0},Artikel,Shore Notes,2020,Geology (10504);Tides (1),'
        "<p>{1}</p>\n",
        "ORN,UI,TI,SO,AU,MH,AB,YR\n"
        '1,7,{0},Shore Notes,"Doe, Ann\n\nRoe, Bo","Tides\n\n*Geology",{1},2020\n',
        "OWN - ERIC\nTI  - {0}\nAU  - Doe, Ann\nAU  - Roe, Bo\nOT  - Geology\nOT  - Tides\n"
        "JT  - Shore Notes\nAB  - {1}\nOID - EJ1\nDP  - 2020\n",
        "<records><record><title>{0}</title><abstract>{1}</abstract>"
        "<publicationDate>2020</publicationDate><journalTitle>Shore Notes</journalTitle>"
        "<authors><author><name>Doe, Ann</name></author><author>Roe, Bo</author></authors>"
        "<keywords><keyword>Geology</keyword><keyword>Tides</keyword></keywords></record></records>",
    ],
    ids=[
        *("numbered", "data frame", "eprints", "koha", "digital commons", "cochrane", "diva"),
        *("ovid", "eric", "doaj"),
    ],
)
def test_several_values_are_found_however_a_system_lays_them_out(data):
    assert list(map(fields, read(data.format(TITLE, ABSTRACT)))) == [WHOLE]


def test_a_row_with_another_id_or_title_continues_nothing():
    rows = read("biblionumber,title,subject\n1,A,x\n2,A,y\n2,B,z\n,,w\n")
    assert list(map(subjects_of, rows)) == [("x",), ("y",), ("z", "w")]


@pytest.mark.parametrize(
    "data",
    [
        "PMC - PMC1\nPMID- 1\nTI  - A\n\nPMC - PMC2\nPMID- 2\nTI  - B\n\nPMC - PMC3\nTI  - C\n",
        "PMID- 1\nTI  - A\n\nPMID- 2\n\nTI  - B\nPMID- 3\nTI  - C\n",
        "%A Doe\n%T A\n\n%A Roe\n%T B\n\n%T C\n",
    ],
    ids=["pmc", "medline", "refer"],
)
def test_records_are_parted_though_they_do_not_begin_alike(data):
    records = read(data)
    assert [one.title for one in records] == ["A", "B", "C"]
    assert [one.text.count("PMC - ") for one in records] == [int("PMC" in data)] * 3
    assert [one.text.count("PMID") for one in records][:2] == [int("PMID" in data)] * 2


@pytest.mark.parametrize(
    "reply",
    [
        {"search-results": {"entry": [{"dc:title": "T", "dc:description": "A", "subject": "S"}]}},
        {"articles": [{"title": "T", "abstract": "A", "subjects": [["S"]]}]},
        {"response": {"docs": [{"title_s": ["T"], "abstract_s": ["A"], "keyword_s": ["S"]}]}},
        {"bibcode": "b", "title": ["T"], "abstract": "A", "keyword": ["S"]},
        {"title": {"en": "T"}, "abstract": {"en": "A"}, "subjects": ["S"]},
        {
            "uuid": "u",
            "metadata": [
                {"key": f"dc.{key}", "value": text}
                for key, text in (("title", "T"), ("description.abstract", "A"), ("subject", "S"))
            ],
        },
    ],
    ids=["scopus", "nested lists", "hal", "ads", "by language", "dspace 6"],
)
def test_an_apis_reply_gives_its_text_and_subjects(reply):
    assert [fields(one)[:4] for one in read(json.dumps(reply))] == [("T", "A", None, ("S",))]


def test_a_list_of_an_apis_replies_gives_the_records_of_each():
    pages = [{"results": [{"title": "A"}, {"title": "B"}]}, {"results": [{"title": "C"}]}]
    assert [one.title for one in read(json.dumps(pages))] == ["A", "B", "C"]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(
    "rows",
    [
        [["PT", "TI", "AB", "PY", "WC", "AU", "SO"], ["J", f'"{TITLE}" again', *CELLS[1:]]],
        [
            ["TITLE", f'"{TITLE}" again', ""],
            ["AUTHOR NAMES", *WHOLE[4]],
            ["SOURCE", WHOLE[5], ""],
            ["PUBLICATION YEAR", "2,020", ""],
            ["ABSTRACT", ABSTRACT, ""],
            ["AUTHOR KEYWORDS", *WHOLE[3]],
        ],
    ],
    ids=["web of science", "embase by row"],
)
def test_an_export_that_a_spreadsheet_has_saved_again_is_the_same(rows, quoting, delimiter):
    saved = io.StringIO()
    csv.writer(saved, delimiter=delimiter, quoting=quoting).writerows(rows)
    assert list(map(fields, read(saved.getvalue()))) == [(f'"{TITLE}" again', *WHOLE[1:])]
