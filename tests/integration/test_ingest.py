import bz2
import gzip
import lzma

import pytest

from tests.support import corpus

COUNTS = ("read", "added", "updated", "unchanged", "rejected")
TABLE = "id,title,abstract,categories\n0704.0010,Étoiles,On stars.,astro|Law\n007,Cells,,bio\n"


def counts(job):
    return tuple(job[name] for name in COUNTS)


def test_loading_again_changes_nothing(library):
    library.load_scheme()
    assert counts(library.ingest(corpus.papers(9))) == (9, 9, 0, 0, 0)
    before = library.papers()
    assert counts(library.ingest(corpus.papers(9))) == (9, 0, 0, 9, 0)
    assert library.papers() == before
    assert library.sql("SELECT count(*) FROM blobs") == [(0,)]


def test_bad_rows_are_rejected_with_line_and_cause_while_good_ones_load(library):
    good = corpus.as_lines(corpus.papers(2)).splitlines()
    lines = [good[0], "{broken", "", '{"id": "x"}', "[1]", '{"title": {"a": 1}}', good[1]]
    job = library.ask("ingest", library.write("mixed.jsonl", "\n".join(lines)))
    assert counts(job) == (6, 2, 0, 0, 4)
    rejected = {one["line"]: one["cause"] for one in library.ask("jobs", "rejects", job["job"])}
    assert list(rejected) == [2, 4, 5, 6]
    assert "not valid JSON" in rejected[2]
    assert rejected[4] == "no title and no abstract"
    assert "mixed.jsonl, line 2" in job["warnings"][0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("id,title\n", "no records"),
        ('{"id": "x"}\n', "no record is usable. Line 1: no title and no abstract"),
        ("name,size\nx,1\n", "no column is named title"),
    ],
)
def test_a_file_with_no_usable_row_fails(embedded, content, cause):
    message = embedded.error("ingest", embedded.write("bad.txt", content))
    assert "bad.txt" in message
    assert cause in message


def test_a_missing_file_is_named_before_anything_loads(embedded):
    assert "nowhere.csv" in embedded.error("ingest", embedded.write("a.csv", TABLE), "nowhere.csv")
    assert embedded.papers() == {}


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress(TABLE.encode()),
        bz2.compress(TABLE.encode()),
        lzma.compress(TABLE.encode()),
        TABLE.encode("utf-8-sig"),
        TABLE.encode("utf-16"),
        TABLE.replace(",", ";").replace("\n", "\r\n").encode(),
        TABLE.replace(",", "\t").encode(),
        ("My export\n\n" + TABLE.replace("title", " Title ") + ",,,\n").encode(),
    ],
    ids=["gzip", "bzip2", "xz", "bom", "utf-16", "semicolons", "tabs", "notes"],
)
def test_a_table_as_people_save_it_gives_the_same_papers(embedded, saved):
    embedded.load_scheme()
    embedded.run("ingest", embedded.write("papers", saved))
    found = {key: (one["title"], one["labels"]) for key, one in embedded.papers().items()}
    assert found == {"0704.0010": ("Étoiles", ["astro", "law"]), "007": ("Cells", ["bio"])}


def test_a_cut_off_archive_fails_but_keeps_what_came_before(embedded):
    packed = gzip.compress(corpus.as_lines(corpus.papers(20_000)).encode())
    job = embedded.ask("ingest", embedded.write("cut.gz", packed[: len(packed) * 3 // 4]), status=1)
    assert "cut off" in job["error"]
    assert 10_000 < job["added"] == embedded.ask("status")["papers"] < 20_000


def test_an_id_written_as_a_number_keeps_its_digits(embedded):
    embedded.run("ingest", embedded.write("p.jsonl", '{"id": 2604.17230, "title": "Stars"}\n'))
    assert list(embedded.papers()) == ["2604.17230"]


def test_text_that_a_database_refuses_is_cleaned(library):
    library.ingest([{"id": "a", "title": "Nul\x00 and \ud800 half", "abstract": "'; DROP TABLE x"}])
    paper = library.ask("papers", "show", "a")
    assert (paper["title"], paper["abstract"]) == ("Nul and \ufffd half", "'; DROP TABLE x")


def test_the_first_of_two_records_with_one_id_wins_every_time(library):
    records = [{"id": "a", "title": title} for title in ("First", "Second", "First")]
    assert counts(library.ingest(records)) == (3, 1, 0, 1, 1)
    again = library.ingest(records)
    assert counts(again) == (3, 0, 0, 2, 1)
    assert "also on line 1" in again["warnings"][0]
    assert library.papers()["a"]["title"] == "First"


def test_a_record_without_an_id_gets_a_stable_one(embedded):
    embedded.ingest([{"title": "Stars"}])
    assert counts(embedded.ingest([{"title": "Stars"}])) == (1, 0, 0, 1, 0)


def test_labels_wait_for_a_scheme_and_match_loosely(library):
    record = {"id": "a", "title": "T", "categories": [" LAW ", "life science", "Cooking"]}
    assert library.ingest([record])["unmatched_labels"] == 3
    library.load_scheme()
    assert library.papers()["a"]["labels"] == ["law", "bio"]
    again = library.ingest([record])
    assert again["unmatched_labels"] == 1
    assert '"Cooking"' in again["warnings"][0]


def test_labels_that_all_fail_to_match_get_a_plain_warning(embedded):
    embedded.load_scheme()
    job = embedded.ingest([{"id": "a", "title": "T", "categories": ["cs.AI"]}])
    assert job["warnings"][0].startswith("No label matches")


def test_labels_are_replaced_only_by_a_record_that_has_some(library):
    library.load_scheme()
    paper = {"id": "a", "title": "T"}
    library.ingest([paper | {"categories": ["law", "bio"]}])
    library.ingest([paper])
    library.ingest([paper | {"categories": ["astro"]}], "--no-labels")
    assert library.papers()["a"]["labels"] == ["law", "bio"]
    assert library.ingest([paper | {"categories": ["astro"]}])["updated"] == 1
    assert library.papers()["a"]["labels"] == ["astro"]


def test_map_takes_fields_from_other_columns(embedded):
    table = embedded.write("p.csv", "Nr,Titel,title\n5,Sterne,Dr\n")
    embedded.run("ingest", table, "--map", "id=Nr", "--map", "title=Titel")
    assert embedded.papers()["5"]["title"] == "Sterne"
    embedded.run("ingest", table, "--map", "colour=Nr", status=2)


def test_of_two_files_the_later_one_wins(library):
    files = [library.write(f"{title}.csv", f"id,title\na,{title}\n") for title in ("Snad", "Sand")]
    assert counts(library.ask("ingest", *files)) == (2, 1, 1, 0, 0)
    assert library.papers()["a"]["title"] == "Sand"


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("2021-03-04T10:00:00Z", "2021-03-04"),
        ("March 2021", "2021-03"),
        ("2021", "2021"),
        ("25/03/2021", "2021-03-25"),
        ("01/02/2021", "2021"),
        ("unknown", None),
    ],
)
def test_a_date_keeps_as_much_as_is_certain(embedded, written, stored):
    embedded.ingest([{"id": "a", "title": "T", "date": written}])
    assert embedded.papers()["a"]["date"] == stored


def test_labels_that_a_file_gave_can_be_cleared(embedded):
    embedded.load_scheme()
    embedded.ingest(corpus.papers(3))
    assert embedded.ingest(corpus.papers(3), "--no-labels")["unchanged"] == 3
    assert embedded.ingest(corpus.papers(2), "--clear-labels")["updated"] == 2
    assert [paper["labels"] for paper in embedded.papers().values()] == [[], [], ["law"]]
