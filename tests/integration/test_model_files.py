"""A model goes from one library to another."""

import json
import random
import zipfile
from collections import Counter

import pytest

import kbq
from kbq.errors import InputError
from kbq.formats import model_files
from tests.support import corpus
from tests.support.catalogues import as_xml, record
from tests.support.model_files import members_of, resealed, with_json_changed, zipped
from tests.support.shared_libraries import copy_of, in_english, new_library

SECRET = {
    "id": "oai:example.org:8841",
    "title": "Quixlotl",
    "abstract": "The galaxy survey of Wrenfeather Ozymandel, with a telescope and a comet.",
    "authors": ["Ozymandel, Wrenfeather"],
    "categories": ["astro"],
    "date": "2001-01-01",
}
LEARNT = in_english([*corpus.papers(90, "home"), SECRET])
TEXTS = [paper["abstract"] for paper in (*corpus.doubtful(3, "asked"), SECRET)] + ["Ἱστορίαι"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    library = new_library(tmp_path_factory.mktemp("home"))
    library.load_scheme(corpus.SCHEME, "--scheme", "topics", "--language", "en")
    library.run("categories", "set", "--marc-source", "local", "--marc-field", "690")
    library.ingest(LEARNT, "--collection", "restricted-theses")
    library.run("train", "--collection", "restricted-theses", "--precision", 0.85)
    library.run("models", "export", 1, "model.zip")
    library.run("train", "--method", "vsm-training")
    library.run("models", "export", 2, "simple.zip")
    return library


@pytest.fixture
def file(home):
    return home.folder / "model.zip"


@pytest.fixture
def simple(home):
    """The file of a model that is quick to retrain."""
    return home.folder / "simple.zip"


@pytest.fixture
def members(file):
    return members_of(file.read_bytes())


def _suggestions(library, *options):
    answers = (library.ask("suggest", text, *options) for text in TEXTS)
    return [(answer["categories"], answer["ranking"]) for answer in answers]


def _statuses(library):
    library.run("classify")
    return {paper["status"] for paper in library.papers("--collection", "new").values()}


def _with_new_papers(library):
    library.ingest(in_english(corpus.papers(9, "new", labelled=False)), "--collection", "new")
    return library


def test_an_empty_library_gets_the_scheme_and_the_same_suggestions(library, home, file):
    imported = library.ask("models", "import", file)
    assert (imported["active"], imported["new_scheme"], imported["scheme"]) == (
        True,
        True,
        "topics",
    )
    assert _suggestions(library) == _suggestions(home)
    assert library.ask("categories", "set") == home.ask("categories", "set")
    assert library.ask("categories", "show", "bio")["synonyms"] == ["life science"]
    assert imported["target"]["precision"] == 0.85
    assert imported["card"]["validation"] == home.ask("models", "show", 1)["validation"]
    assert "accuracy at home" in library.run("models", "show", 1).stdout

    assert _statuses(_with_new_papers(library)) == {"review"}
    library.ingest(in_english(corpus.papers(60, "own")))
    assert _statuses(library) == {"automatic"}
    assert library.ask("report")["quality"]["papers"] == 60
    library.run("papers", "delete", "own-00001", "--yes")
    library.run("categories", "delete", "--scheme", "topics", "--yes")
    assert library.sql("SELECT count(*) FROM learnt_texts") == [(0,)]


def test_the_file_has_a_card_and_names_no_record_person_or_collection(members):
    card = members["README.md"].decode()
    for fact in ("| Labelled records | 91 |", "| Languages | English |", "| First tag right |"):
        assert fact in card
    assert "What can be inferred" in card
    inner = [members_of(members[name]) for name in ("model.zip", "encoder.zip")]
    everything = b"".join(data for part in (members, *inner) for data in part.values()).lower()
    assert b"life science" in everything
    for private in ("example.org", "home-000", "quixlotl", "wrenfeath", "ozymand", "restricted"):
        assert private.encode() not in everything


def test_records_that_it_learnt_from_prove_nothing_however_they_are_spelt(embedded, simple):
    def disguised(number, paper):
        changes = [
            {"title": paper["title"].upper() + " /", "abstract": paper["abstract"].rstrip(".")},
            {"abstract": ""},
            {"title": "Another catalogue's title"},
        ]
        has_long_abstract = len(paper["abstract"].replace(" ", "")) > 105
        return paper | {"id": f"copy-{number}"} | changes[number % (2 + has_long_abstract)]

    embedded.load_scheme(corpus.SCHEME, "--scheme", "topics")
    copies = [disguised(number, paper) for number, paper in enumerate(LEARNT)]
    embedded.ingest(copies[:50])
    imported = embedded.ask("models", "import", simple)
    assert (imported["known_papers"], imported["validation"]) == (50, None)
    assert (imported["target"]["outcome"], imported["new_scheme"]) == ("too few labels", False)

    embedded.ingest([*copies[50:], *in_english(corpus.papers(4, "own"))])
    evaluation = embedded.ask("evaluate")
    assert (evaluation["papers"], evaluation["trained_on"]) == (4, 91)
    assert _statuses(_with_new_papers(embedded)) == {"review"}


def test_a_model_that_is_wrong_on_the_librarys_labels_stays_in_review_and_is_replaced(
    embedded, simple
):
    embedded.run("models", "import", simple)
    next_topic = {"astro": "bio", "bio": "law", "law": "astro"}
    own = corpus.papers(60, "own")
    embedded.ingest(in_english(p | {"categories": [next_topic[p["categories"][0]]]} for p in own))
    assert _statuses(_with_new_papers(embedded)) == {"review"}
    assert embedded.ask("models", "show", 1)["target"]["outcome"] == "unreachable"
    assert embedded.ask("retrain")["outcome"] == "promoted"
    comparison = embedded.ask("models", "show", 2)["comparison"]
    assert (comparison["champion"], comparison["papers"]) == (1, 60)
    assert comparison["champion_accuracy"] == 0


def test_decisions_in_review_prove_it_too(embedded, simple):
    embedded.run("models", "import", simple)
    own = corpus.papers(60, "own")
    embedded.ingest(in_english(own), "--no-labels")
    assert _statuses(_with_new_papers(embedded)) == {"review"}
    embedded.import_sheet([{"id": p["id"], "decision": p["categories"][0]} for p in own])
    assert _statuses(embedded) == {"automatic"}


def test_a_sync_proves_it_on_the_labels_that_it_has_fetched(embedded, simple):
    embedded.run("models", "import", simple)
    embedded.run("connections", "add", "drop", "--kind", "folder", "--url", "drop")
    export = in_english([*corpus.papers(60, "own"), *corpus.papers(9, "new", labelled=False)])
    embedded.write("drop/in/export.jsonl", "\n".join(map(json.dumps, export)))
    embedded.run("sync", "drop")
    statuses = Counter(paper["status"] for paper in embedded.papers().values())
    assert statuses == {"catalogued": 60, "automatic": 9}


def test_the_gate_keeps_it_against_a_model_of_few_or_spoilt_labels(embedded, simple):
    embedded.run("models", "import", simple)
    embedded.ingest(in_english(corpus.papers(6, "few")))
    retrained = embedded.ask("retrain")
    assert (retrained["outcome"], retrained["active_model"]) == ("refused", 1)
    assert "from 6 papers against that one's 91" in retrained["reason"]

    embedded.ingest(own := in_english(corpus.papers(40, "own")))
    embedded.run("classify")
    embedded.ingest(corpus.shuffled(own))
    retrained = embedded.ask("retrain")
    assert (retrained["outcome"], retrained["active_model"]) == ("refused", 1)

    again = embedded.ask("models", "import", simple)
    assert (again["model"], len(again["warnings"])) == (1, 1)
    assert again["validation"]["accuracy"] < 0.6


def test_a_library_with_a_model_keeps_it_and_its_own_encoder_and_settings(home, file, tmp_path):
    library = copy_of(home, tmp_path)
    library.run("models", "precision", 0.7)
    imported = library.ask("models", "import", file)
    assert (imported["model"], imported["state"], imported["known_papers"]) == (3, "candidate", 91)
    assert (imported["encoder"], imported["target"]["precision"]) == ("imported-word2vec", 0.7)
    assert library.ask("embed")["encoder_version"] == 1
    assert _suggestions(library, "--model", 3) == _suggestions(library)


def test_an_imported_model_travels_on_through_python_with_what_it_learnt_from(simple, tmp_path):
    with kbq.Library(tmp_path / "first.db") as first:
        first.export_model(first.import_model(simple)["model"], tmp_path / "again.zip")
    second = new_library(tmp_path / "second")
    second.load_scheme(corpus.SCHEME, "--scheme", "subjects")
    second.ingest(LEARNT[:7])
    imported = second.ask("models", "import", tmp_path / "again.zip", "--scheme", "Subjects")
    assert (imported["scheme"], imported["known_papers"]) == ("subjects", 7)


def test_no_file_can_do_away_with_the_precision_target(home, tmp_path, embedded):
    bold = copy_of(home, tmp_path / "bold")
    bold.run("models", "precision", "none")
    bold.run("papers", "delete", SECRET["id"], "--yes")
    exported = bold.ask("models", "export", 1, tmp_path / "bold.zip")
    assert "1 paper that you have deleted" in exported["warnings"][0]
    assert embedded.ask("models", "import", "bold.zip")["target"]["precision"] == 0.8
    assert _statuses(_with_new_papers(embedded)) == {"review"}


def test_a_scheme_that_differs_keeps_its_categories_and_another_is_refused(embedded, file):
    embedded.load_scheme("id,name\nart,Art\nmusic,Music\n", "--scheme", "topics")
    assert "--scheme NAME" in embedded.error("models", "import", file)
    assert embedded.ask("models", "list") == []

    scheme = "id,name\nASTRO,Stars\nb,Bio\nmusic,Music\n"
    embedded.load_scheme(scheme, "--scheme", "ours")
    imported = embedded.ask("models", "import", file, "--scheme", "ours")
    assert [warning.count(" 1 category that") for warning in imported["warnings"]] == [1, 1]
    listed = embedded.ask("categories", "list", "--scheme", "ours")
    assert {category["id"] for category in listed} == {"ASTRO", "b", "music"}
    for text, first in (("galaxy star comet", "ASTRO"), ("cell gene enzyme", "b")):
        ranking = embedded.ask("suggest", text, "--scheme", "ours")["ranking"]
        assert (ranking[0]["category"], len(ranking)) == (first, 2)
    assert embedded.ask("suggest", "court judge", "--scheme", "ours")["status"] == "review"


def test_a_class_that_the_scheme_lacks_counts_for_the_one_above_and_costs_no_label(
    tmp_path, embedded
):
    numbers = {"astro": "523.1", "bio": "570", "law": "340"}
    papers = [p | {"categories": [numbers[p["categories"][0]]]} for p in corpus.papers(9)]
    fine = new_library(tmp_path / "fine")
    fine.load_scheme("id,name\n523.1,Kosmologie\n570,Biologie\n340,Recht\n")
    fine.ingest(papers)
    fine.run("train", "--method", "vsm-training")
    fine.run("models", "export", 1, tmp_path / "fine.zip")
    classes = "".join(f"{number:03},Class {number}\n" for number in range(0, 1000, 10))
    embedded.load_scheme(f"id,name\n{classes}523,Celestial bodies\n")
    embedded.run("models", "import", "fine.zip")
    assert embedded.ask("suggest", "galaxy star comet")["categories"][0] == "523"
    embedded.ingest(papers)
    assert embedded.papers()["p-00000"]["categories"] == ["523"]


def test_a_derived_scheme_keeps_its_headings_forms_and_subdivisions(tmp_path, embedded):
    headings = ["651 _0 $aAlaska $vMaps", "650 _0 $aCourts $zJuneau Borough"]
    titles = ["Glacier and fjord charts", "Verdicts on appeal"]
    records = [record(n, f"{titles[n % 2]} {n}", headings[n % 2]) for n in range(6)]
    deriving = new_library(tmp_path / "deriving")
    deriving.run("ingest", deriving.write("records.xml", as_xml(*records)))
    deriving.run("categories", "derive", "--scheme", "lcsh", "--marc-source", "lcsh")
    deriving.run("train", "--method", "vsm-training")
    deriving.run("models", "export", 1, tmp_path / "lcsh.zip")

    embedded.run("models", "import", "lcsh.zip")
    assert embedded.ask("categories", "set") == deriving.ask("categories", "set")
    first = embedded.ask("suggest", "Glacier charts")["ranking"][0]
    assert (first["heading"], first["field"]) == ("Alaska--Maps", "651")
    own = as_xml(record(7, "Old trials", "650 _0 $aCourts $xHistory $yMaps"))
    embedded.run("ingest", embedded.write("own.xml", own))
    codes = dict(embedded.sql("SELECT text, last_code FROM subdivisions"))
    assert codes == {"History": "x", "Juneau Borough": "z", "Maps": "y"}

    embedded.run("categories", "derive", "--scheme", "lcsh", "--marc-source", "lcsh")
    embedded.run("review", "decide", 7, "Alaska--Maps", "Courts")
    embedded.load_scheme("id,name\nsh1,Courts\nsh2,Bees\n")
    assert set(embedded.ask("papers", "show", 7)["labels"]) == {"Alaska--Maps", "sh1"}


def _in_card(**changes):
    return lambda m: resealed(with_json_changed(m, "card.json", lambda card: card.update(changes)))


def _in_scheme(change):
    return lambda m: resealed(with_json_changed(m, "scheme.json", change))


def _in_model(change):
    return lambda m: resealed(m | {"model.zip": zipped(change(members_of(m["model.zip"])))})


def _in_content(**changes):
    return _in_model(lambda m: with_json_changed(m, "content.json", lambda c: c.update(changes)))


def _bomb(members):
    return zipped(members | {"card.json": b" " * (40 << 20)}, zipfile.ZIP_DEFLATED)


BAD_FILES = {
    "text": (lambda _: b"id,name\n", "not a model file"),
    "empty": (lambda _: b"", "not a model file"),
    "another zip": (lambda _: zipped({"sheet.xml": "<a/>"}), "not a model file"),
    "cut short": (lambda m: zipped(m)[:-5000], "its end is missing"),
    "newer file": (_in_card(format=2, scheme=None), "from a newer kbq"),
    "newer model": (_in_model(lambda m: m | {"version": "9"}), "too old for a model in format 9"),
    "newer method": (_in_card(method="oracle"), "Upgrade kbq"),
    "unknown class": (_in_content(method={"$class": "os.system"}), "Upgrade kbq"),
    "wrong class": (_in_content(lexicon=None), "tagger.lexicon is no Lexicon"),
    "more categories": (_in_content(categories=list("abcd")), "categories, not 12"),
    "other categories": (_in_content(categories=list("abc")), "a category that its scheme lacks"),
    "other method": (_in_card(method="tfidf-svm"), "not of the method"),
    "no encoder": (_in_card(encoder=None), "is damaged"),
    "huge seed": (_in_card(seed=1 << 70), "is damaged"),
    "settings": (_in_card(settings={"cost": 1}), "not the method's"),
    "changed member": (lambda m: zipped(m | {"learnt-texts.bin": b""}), "not match its checksum"),
    "no hashes": (lambda m: resealed(m | {"learnt-texts.bin": b""}), "which records it learnt"),
    "bomb": (_bomb, "far more than any model"),
    "bzip2": (lambda m: zipped(m, zipfile.ZIP_BZIP2), "compressed in a way"),
    "title field": (_in_scheme(lambda s: s["settings"].update(marc_field="245")), "or setting"),
    "twins": (_in_scheme(lambda s: s["categories"].append(s["categories"][0])), "have one id"),
    "successor": (_in_scheme(lambda s: s["categories"][0].update(replaced_by=["x"])), "it lacks"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_is_refused_in_one_line_and_nothing_is_stored(embedded, members, kind):
    spoil, cause = BAD_FILES[kind]
    error = embedded.error("models", "import", embedded.write("bad.zip", spoil(members)))
    assert error.startswith("Error: bad.zip: ")
    assert cause in error
    assert not (embedded.folder / "kbq.db").exists()


def test_an_oversized_file_is_refused_unread(embedded):
    with (embedded.folder / "huge.zip").open("wb") as huge:
        huge.truncate(model_files.MOST_BYTES + 1)
    assert "2 GB at most" in embedded.error("models", "import", "huge.zip")


def test_seeded_damage_to_the_bytes_is_refused_unless_it_changes_nothing(embedded, file):
    generator, whole, refused = random.Random(0), file.read_bytes(), 0
    for _ in range(40):
        # The zip's own tables are at the two ends.
        start = generator.choice([0, len(whole) - 400, generator.randrange(len(whole) - 400)])
        damaged, place = bytearray(whole), start + generator.randrange(400)
        damaged[place] ^= 1 << generator.randrange(8)
        (embedded.folder / "damaged.zip").write_bytes(damaged)
        try:
            assert model_files.read(embedded.folder / "damaged.zip") == model_files.read(file)
        except InputError:
            refused += 1
    assert refused > 10


def test_a_files_texts_and_forms_cannot_break_a_catalogue_record(embedded, members):
    def spoil(scheme):
        scheme["categories"][0] |= {"name": "Astro\x1e\0\\n", "form": ["245", "1", [["a", "A"]]]}

    embedded.write("odd.zip", _in_scheme(spoil)(members))
    category = model_files.read(embedded.folder / "odd.zip").scheme.categories[0]
    assert (category.name, category.form) == ("Astro  \\n", None)


def test_export_spares_the_database_and_leaves_no_file_when_it_fails(home):
    assert (
        "part of the library's database"
        in home.run("models", "export", 1, "kbq.db", status=2).stderr
    )
    assert "no model 7" in home.error("models", "export", 7, "seven.zip")
    assert not (home.folder / "seven.zip").exists()
