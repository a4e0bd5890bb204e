"""What each reader makes of a file, whole or damaged."""

import io
import json
import random
import zipfile

import pytest

from kbq.errors import InputError
from kbq.formats.papers import READERS, documents, dspace, format_of, marc_records
from kbq.formats.tables.workbook import sheets
from kbq.records import Deletion, Record, Rejection, Version
from kbq.subjects import texts
from kbq.text import clean
from tests.support import exports, library_formats
from tests.support import more_exports as more
from tests.support.exports import pdf
from tests.support.more_exports import harvested, marc_record, table
from tests.support.reading import read, source_of, subjects_of

WHOLE = (more.TITLE, more.ABSTRACT, "2020", more.DOI, more.AUTHORS, more.SOURCE, "de")
ENGLISH = ("Dunes by the sea", "The tides move the sand, and the wind heaps it up on the shore.")
GERMAN = (more.TITLE, more.ABSTRACT)


def essentials(data):
    (one,) = read(data)
    # Who gave a value in kbq's own field is decided at ingest.
    subjects = texts(subject for subject in one.subjects if subject.field != dspace.TAG_FIELD)
    assert (subjects, one.remark, one.versions) == (["Geologie", "Sand"], None, None)
    doi = one.origin["doi"]
    return one.title, one.abstract, one.date, doi, one.authors, one.source, one.language


@pytest.mark.parametrize("name", more.TEXTS)
def test_an_export_gives_every_field_however_it_was_saved(name):
    text = more.TEXTS[name]
    windows = text.replace("\n", "\r\n")
    saved = [text.encode(), windows.encode("utf-8-sig"), windows.encode("utf-16")]
    saved += [windows.replace("UTF-8", "windows-1252").encode("cp1252")]
    saved += [("\n\n" + text).replace("\n", "\r").encode()]
    assert [essentials(data) for data in saved] == [WHOLE] * len(saved)


@pytest.mark.parametrize("name", more.BINARIES)
def test_binary_marc_gives_every_field_despite_a_stray_byte_in_its_leader(name):
    data = more.BINARIES[name]
    assert essentials(data) == essentials(data[:17] + b"\xe3" + data[18:]) == WHOLE


def test_every_serialisation_of_marc_gives_the_same_pymarc_record():
    files = (more.BINARIES["marc"], more.XML["sru"], more.JSON["marc"], more.JSON["marc line"])
    records = [one.record for data in files for one in marc_records.entries(source_of(data).lines)]
    assert [one.as_dict()["fields"] for one in records] == [records[0].as_dict()["fields"]] * 4


@pytest.mark.parametrize(
    ("says", "title", "encoding"),
    [
        (b" ", "Études", "latin-1"),
        (b" ", "Café", "cp1252"),
        (b"a", "Приливы", "cp1251"),
    ],
)
def test_marc_21_against_its_leader_is_read_only_once_its_encoding_is_named(says, title, encoding):
    text = title.encode(encoding)
    data = marc_record(("245", "a" + "?" * len(text))).as_marc().replace(b"?" * len(text), text)
    data = data[:9] + says + data[10:]
    assert "`encoding=`" in read(data)[0].cause
    assert read(data, encoding)[0].title == title


@pytest.mark.parametrize(
    ("tag", "subfields", "name"),
    [
        (
            "110",
            ("aUnited States.", "bCongress.", "bSenate,", "eauthor."),
            "United States. Congress. Senate",
        ),
        ("710", ("aDeutschland", "bBundestag"), "Deutschland. Bundestag"),
        ("110", ("aU.S.", "bArmy."), "U.S. Army"),
    ],
)
def test_a_corporate_author_keeps_its_subordinate_units(tag, subfields, name):
    data = marc_record(("245", "aTides"), (tag, *subfields)).as_marc()
    assert read(data)[0].authors == (name,)


def test_utf8_is_read_under_a_leader_that_names_marc8():
    data = marc_record(("245", "aCafé noir")).as_marc()
    assert read(data[:9] + b" " + data[10:])[0].title == "Café noir"


def test_xml_is_read_in_the_encoding_that_it_declares():
    field = '<datafield tag="245"><subfield code="a">Œuvre à 5 €</subfield></datafield>'
    text = f'<?xml version="1.0" encoding="ISO-8859-15"?><record>{field}</record>'
    assert read(text.encode("iso-8859-15"))[0].title == "Œuvre à 5 €"
    assert read(text.replace("ISO-8859-15", "utf-16").encode())[0].title == "Œuvre à 5 €"
    with pytest.raises(InputError, match='declares the encoding "runes"'):
        read(text.replace("ISO-8859-15", "runes"))


def test_unimarc_in_another_encoding_is_read_only_once_that_is_named():
    data = marc_record(("200", "aEt??")).as_marc().replace(b"??", b"\xe9s")
    data = data[:9] + b" " + data[10:]
    assert "not in UTF-8" in read(data)[0].cause
    assert read(data, "latin-1")[0].title == "Etés"


def _dc(*fields):
    return harvested(f"<dc>{''.join(f'<{t}>{text}</{t.split()[0]}>' for t, text in fields)}</dc>")


@pytest.mark.parametrize(
    "data",
    [
        table(
            *zip(
                ("title_de", "abstract_de", "Title (English)", "abstract_en"),
                GERMAN + ENGLISH,
                strict=True,
            )
        ),
        table(
            ("dc.description.abstract[en_US]", f"{ENGLISH[1]}||{GERMAN[1]}"),
            ("dc.title[en_US]", GERMAN[0]),
            ("dc.title.alternative[en_US]", ENGLISH[0]),
        ),
        _dc(
            *(("title", one) for one, _ in (GERMAN, ENGLISH)),
            *(("description", one) for _, one in (GERMAN, ENGLISH)),
        ),
        _dc(
            ('title xml:lang="en"', ENGLISH[0]),
            ('title xml:lang="de"', GERMAN[0]),
            ('description xml:lang="en"', ENGLISH[1]),
            ('description xml:lang="de"', GERMAN[1]),
            ("language", "ger"),
        ),
        marc_record(
            *(("242", f"a{ENGLISH[0]}", "yeng"), ("245", f"a{GERMAN[0]}")),
            *(("520", f"a{ENGLISH[1]}"), ("520", f"a{GERMAN[1]}")),
        ).as_marc(),
    ],
    ids=["columns", "one mark on all", "unmarked", "marked", "marc"],
)
def test_two_languages_are_both_kept_and_never_mixed(data):
    (one,) = read(data)
    assert (one.language, one.title, one.abstract) == ("de", *GERMAN)
    assert one.versions == (Version("en", *ENGLISH),)


def test_the_title_in_the_language_of_the_only_abstract_is_the_main_one():
    (one,) = read(_dc(("title", GERMAN[0]), ("title", ENGLISH[0]), ("description", ENGLISH[1])))
    assert (one.title, one.abstract, one.versions) == (*ENGLISH, (Version("de", GERMAN[0], ""),))


def test_a_note_in_another_language_is_no_translation():
    note = ("description", "Includes bibliographical references and an index")
    (one,) = read(_dc(("title", ENGLISH[0]), note, ("description", GERMAN[1] * 4)))
    assert (one.abstract, one.versions) == (GERMAN[1] * 4, None)


@pytest.mark.parametrize(
    ("cell", "subject"),
    [
        ("A::B::C", "A::B::C"),
        ("A::B::vocab:12::600", "A::B"),
        ("B::1f-2e::-1", "B"),
        ("DDC::500", "DDC::500"),
    ],
)
def test_a_dspace_subject_keeps_its_path_and_loses_its_authority(cell, subject):
    assert subjects_of(*read(table(("dc.title", "T"), ("dc.subject", cell)))) == (subject,)


@pytest.mark.parametrize(
    ("sets", "subjects"),
    [
        (["physics:quant-ph"], ("quant-ph",)),
        (["physics:quant-ph", "cs:cs:LG"], ("quant-ph", "cs.LG")),
        (["cs", "physics:hep-th", "physics:physics"], ("hep-th", "By name")),
    ],
)
def test_arxivs_sets_of_two_parts_are_categories(sets, subjects):
    record = exports.oai_record("oai:arXiv.org:1", "T", "<subject>By name</subject>")
    header = "".join(f"<setSpec>{one}</setSpec>" for one in sets) + "</header>"
    assert subjects_of(*read(exports.oai_reply(record.replace("</header>", header)))) == subjects


def test_openalexs_topics_are_no_labels_unless_asked_for():
    work = json.dumps({"title": "T", "authorships": [], "topics": [{"display_name": "Law"}]})
    row = table(("display_name", "T"), ("primary_topic.display_name", "Law"))
    assert [subjects_of(*read(data)) for data in (work, row)] == [(), ()]
    assert subjects_of(*read(work, categories="topics/display_name")) == ("Law",)


def test_mapped_subjects_are_split_as_their_system_does():
    columns = [("Title", "T"), ("Mine", "a, b; c"), ("More", "d")]
    assert subjects_of(*read(table(*columns), categories=["Mine", "More"])) == ("a, b", "c", "d")
    assert subjects_of(*read(table(*columns, ("PUI", "1")), categories="Mine")) == ("a", "b", "c")


def test_kbqs_own_columns_mean_what_they_did_beside_others():
    own = [
        ("id", "1"),
        ("title", "a <b>"),
        ("abstract", ""),
        ("keywords", "k"),
        ("categories", "*x; y"),
    ]
    for columns in (own, [*own, ("Journal", "J")]):
        (one,) = read(table(*columns))
        assert (one.namespace, one.title, one.abstract or None) == ("id", "a <b>", None)
        assert (one.keywords, subjects_of(one)) == (("k",), ("*x; y",))


def test_a_field_that_was_once_ignored_costs_no_record_whatever_its_shape():
    (one,) = read('{"title": "T", "authors": [[1], {"x": 2}], "source": true, "language": {}}')
    assert (one.title, one.authors, one.source, one.language) == ("T", None, None, None)


def test_a_control_character_does_not_hide_that_a_long_file_is_in_utf_8():
    rows = "".join(f"{number},Sand on the move\n" for number in range(60_000))
    assert read(f"id,title\na,Red\x1b[31m\n{rows}z,Dünen\n")[-1].title == "Dünen"


def test_a_short_last_row_is_cut_off_only_if_no_other_is_as_short():
    assert [one.title for one in read("title,a,b\nOne,1\nTwo,2")] == ["One", "Two"]
    assert "cut off" in read("title,a,b\nOne,1,1\nTwo,2")[1].cause


def test_a_ris_record_without_its_end_is_parted_from_the_next():
    records = read("1.\nTY  - JOUR\nTI  - One\nTY  - JOUR\nAB  - b\nTI  - Two\nER  -\nA note\n")
    assert [(one.title, one.abstract) for one in records] == [("One", None), ("Two", "b")]


def test_a_line_of_a_ris_abstract_that_looks_like_a_tag_is_kept():
    (one,) = read("TY  - JOUR\nTI  - T\nAB  - In the\nUK - and here.\nER  - \n")
    assert one.abstract == "In the UK - and here."


def test_pubmeds_updates_delete_papers():
    data = "<PubmedArticleSet><DeleteCitation><PMID>7</PMID></DeleteCitation></PubmedArticleSet>"
    assert read(data) == [Deletion(("pubmed", "7"))]


def test_annifs_three_corpus_files_give_the_same_papers_with_their_repeated_texts():
    rows = [("Minutes", []), ("Report", ["http://e.org/1", "http://e.org/2"]), ("Report", [])]
    cells = [(text, " ".join(f"<{uri}>" for uri in uris)) for text, uris in rows]
    objects = [{"text": text, "subjects": [{"uri": one} for one in uris]} for text, uris in rows]
    files = (
        "".join(f"{text}\t{uris}\n" for text, uris in cells),
        table(*zip(("text", "subject_uris"), *cells, strict=True)),
        "\n".join(map(json.dumps, objects)),
    )
    first, *others = ([(r.id, r.title, [*subjects_of(r)]) for r in read(data)] for data in files)
    assert [one[1:] for one in first] == rows
    assert len({one[0] for one in first}) == 3
    assert others == [first, first]


@pytest.mark.parametrize(
    ("data", "looks_like"),
    [
        ("<TEI><teiHeader/></TEI>", "root is <TEI>"),
        ("<rows><record><a>1</a></record></rows>", "root is <rows>"),
        ("<!DOCTYPE html><html><p>Log in<br></html>", "a web page"),
        ("{\\rtf1 Title}", "an RTF document"),
        ('// Saved\n{\n "titles": [\n "T"\n ]\n}', 'starts with "// Saved"'),
        ("Record #1 of 3\nID: CN-1\n", 'starts with "Record #1 of 3"'),
    ],
)
def test_an_unknown_format_is_named_beside_the_known_ones(data, looks_like):
    with pytest.raises(InputError, match=f"{looks_like}.*kbq reads CSV.*MODS"):
        read(data)


def test_a_file_of_dois_without_any_text_is_refused():
    bare = "TY  - JOUR\nDO  - 10.1000/1\nER  - \n"
    with pytest.raises(InputError, match="DOIs, but no title"):
        read(bare)
    assert [one.title for one in read(bare + "TY  - JOUR\nTI  - T\nER  - \n")] == [None, "T"]


def test_one_stray_byte_harms_no_other_record_and_is_named():
    good, bad = read("title\nÉtudes\n".encode() + b"Caf\xe9 noir\n", "utf-8")
    assert (good.title, good.remark) == ("Études", None)
    assert bad.title == "Caf\ufffd noir"
    assert bad.remark.startswith("line 3 has")


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("cp1251", "Приливы перемещают песок вдоль побережья"),
        ("shift_jis", "潮汐による海岸の砂の移動について"),
        ("utf-16-le", "Études sur les marées"),
    ],
)
def test_a_file_in_another_encoding_is_known_by_its_bytes(encoding, title):
    assert {one.title for one in read(f"id,title\n1,{title}\n2,{title}\n".encode(encoding))} == {
        title
    }


def test_a_tag_that_is_no_number_costs_nothing():
    fields = '<datafield tag="²"/><datafield tag="245"><subfield code="a">T</subfield></datafield>'
    assert read(f"<collection><record>{fields}</record></collection>")[0].title == "T"


def test_many_blank_lines_are_passed_over():
    blank = "\n" * 48_000
    assert [one.title for one in read(f"{blank}id,title\n1,a\n{blank}2,b\n")] == ["a", "b"]


def test_a_run_of_accents_is_cut_short():
    assert len(clean("a" + "\u0301\u0316" * 50_000 + " b")) < 40
    assert clean("★" * 300) == "★" * 300


def _with_rows(rows):
    saved = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(exports.workbook(["title"]))) as old,
        zipfile.ZipFile(saved, "w") as new,
    ):
        for name in old.namelist():
            new.writestr(
                name, old.read(name).replace(b"</sheetData>", f"{rows}</sheetData>".encode())
            )
    return saved.getvalue()


def test_the_gaps_in_a_workbook_are_not_filled_in():
    def row(number, far):
        cells = f'<c r="A{number}" t="str"><v>T</v></c><c r="XFD{number}" t="str"><v>{far}</v></c>'
        return f'<row r="{number}">{cells}</row>'

    ((_, rows),) = sheets(source_of(_with_rows(row(2, "") + row(100_000, "x"))).lines)
    assert [(number, len(cells) < 300, cells[-1]) for number, cells in rows] == [
        (1, True, "title"),
        (2, True, "T"),
        (100_000, True, "x"),
    ]
    ((_, rows),) = sheets(source_of(_with_rows(row(2_000_000_000, "x"))).lines)
    with pytest.raises(InputError, match="1,048,576 rows at most"):
        list(rows)


SAMPLES = {name: text.encode() for name, text in (exports.TEXTS | more.TEXTS).items()}
SAMPLES |= {f"{name} binary": data for name, data in (exports.BINARIES | more.BINARIES).items()}
SAMPLES |= {name: text.encode() for name, text in library_formats.TEXTS.items()}
SAMPLES["annif"] = b"Tides move sand\t<http://e.org/1> <http://e.org/2>\nBees\t<http://e.org/3>\n"
SAMPLES["continued rows"] = b"eprintid,title,subjects,creators_name.family\n1,T,['a'],A\n,,b,B\n"
_SPLINTERS = (
    b'\x00 \xff \xc2\xb2 \n \r " < > & { } [ ] \\ $ , : / - \x1d \x1e \x1f null 1e999'.split(b" ")
)


def damaged(data, chance):
    for _ in range(chance.randint(1, 4)):
        at, other = (chance.randrange(len(data) + 1) for _ in range(2))
        patch = chance.choice((b"", chance.choice(_SPLINTERS), data[other : other + 40]))
        data = data[:at] + patch + data[at + chance.choice((0, 0, 1, 1, 8, 60, 10_000)) :]
    return data


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gives_storable_records_or_a_worded_error(name):
    chance = random.Random(name)
    for _ in range(25):
        try:
            items = read(damaged(SAMPLES[name], chance), "utf-8")
        except InputError:
            continue
        assert all(isinstance(one, Record | Rejection | Deletion) for one in items)
        for one in (one for one in items if isinstance(one, Record)):
            stored = [one.id, one.title, one.abstract, one.source, one.full_text, *subjects_of(one)]
            stored += [*(one.authors or ()), *(one.keywords or ()), *sum(one.versions or (), ())]
            assert one.id
            assert all(text == clean(text) for text in stored if text)


def test_every_reader_of_files_has_a_sample_to_damage():
    formats = {format_of(source_of(data).lines) for data in SAMPLES.values()}
    assert READERS.keys() - formats == {"documents", "marcxml", "tsv"}  # the last two are aliases


def test_a_damaged_document_costs_only_itself(tmp_path):
    chance = random.Random(0)
    whole = {"pdf": pdf(ENGLISH[1]), "txt": ENGLISH[1], "json": '{"text": "T", "subjects": ["a"]}'}
    for number in range(30):
        for suffix, content in whole.items():
            (tmp_path / f"{suffix}{number}.{suffix}").write_bytes(damaged(content.encode(), chance))
    with documents.opened(tmp_path) as archive:
        items = read(archive.read())
    assert (len(items), set(map(type, items))) == (90, {Record, Rejection})


def test_a_tag_that_a_word_processor_has_retyped_is_still_a_tag():
    (one,) = read("PMID- 1\nTI  \u2013 A\u2013B\nAB\xa0 - Text\nDP  - 2020.0\n")
    assert (one.title, one.abstract, one.date, one.remark) == ("A\u2013B", "Text", "2020", None)


@pytest.mark.parametrize(
    "data",
    [
        {
            "id": "1",
            "bibjson": {"title": "T", "abstract": "A", "year": "2020", "subject": [{"term": "S"}]},
        },
        {"title": "T", "defined_type": 3, "description": "<p>A</p>", "published_date": "2020"}
        | {"categories": [{"id": 1, "title": "S"}]},
        [{"eprintid": 1, "title": "T", "abstract": "A", "date": 2020, "subjects": ["S"]}],
        {
            "resultList": {
                "result": [
                    {
                        "source": "MED",
                        "title": "T",
                        "abstractText": "A",
                        "pubYear": "2020",
                        "keywordList": {"keyword": ["S"]},
                    }
                ]
            }
        },
        [
            {
                "key": "K",
                "data": {
                    "itemType": "book",
                    "title": "T",
                    "abstractNote": "A",
                    "date": "2020",
                    "tags": [{"tag": "S"}],
                },
            }
        ],
        {
            "uuid": "u",
            "metadata": {
                f"dc.{key}": [{"value": text}]
                for key, text in {
                    "title": "T",
                    "description.abstract": "A",
                    "date.issued": "2020",
                    "subject": "S",
                }.items()
            },
        },
        {
            "data": [
                {
                    "paperId": "p",
                    "title": "T",
                    "abstract": "A",
                    "year": 2020,
                    "fieldsOfStudy": ["S"],
                }
            ]
        },
        "<feed><title>F</title><entry><title>T</title><summary>A</summary><published>2020</published>"
        '<category term="S"/></entry></feed>',
        '<records><rec><header><controlInfo><pubinfo><dt year="2020"/></pubinfo><artinfo>'
        "<tig><atl>T</atl></tig><su>S</su><ab>A</ab></artinfo></controlInfo></header></rec></records>",
        '<dublin_core><dcvalue element="title">T</dcvalue><dcvalue element="subject">S</dcvalue>'
        '<dcvalue element="date" qualifier="issued">2020</dcvalue>'
        '<dcvalue element="description" qualifier="abstract">A</dcvalue></dublin_core>',
        "eprintid,title,abstract,date,subjects\n1,T,A,2020,S\n",
        "Lens ID,Title,Abstract,Publication Year,Fields of Study\n1,T,A,2020,S\n",
        "key,title,year,abstract,keywords\nr-1,T,2020,A,S\n",
    ],
    ids=[
        "doaj",
        "figshare",
        "eprints",
        "europe pmc",
        "zotero",
        "dspace",
        "semantic scholar",
        "atom",
        "ebsco",
        "dspace archive",
        "eprints table",
        "lens",
        "rayyan",
    ],
)
def test_further_systems_give_their_text_date_and_subjects(data):
    (one,) = read(data if isinstance(data, str) else json.dumps(data, indent=1))
    assert (one.title, one.abstract, one.date, subjects_of(one)) == ("T", "A", "2020", ("S",))


def test_covidences_screening_tags_are_no_subjects():
    (one,) = read("Title,Published Year,Covidence #,Tags\nT,2020,#7,Included\n")
    assert (one.id, one.date, subjects_of(one), one.keywords) == ("#7", "2020", (), None)


def test_a_column_that_is_named_for_a_vocabulary_gives_it_to_its_subjects():
    (paper,) = read(b'{"title": "Tides", "categories": ["sea"], "ddc": ["551.46"], "bk": "38.90"}')
    named = {subject.text: subject.vocabulary for subject in paper.subjects}
    assert named == {"sea": "", "551.46": "ddc", "38.90": "bkl"}
