"""Fills a library with some of everything that a release can store. All of it is synthetic."""

import csv
import io
import random
import re
import sqlite3
from contextlib import closing, contextmanager
from unittest.mock import patch

import numpy as np

from kbq.http.access import SESSION_COOKIE
from kbq.learning.numeric import vector_search
from tests.support import corpus, exports, servers
from tests.support import release_stand_ins as stand_ins
from tests.support import release_thesaurus as thesaurus
from tests.support.hard_corpus import DIMENSIONS, HardCorpus
from tests.support.library import Library
from tests.support.release_answers import TOLERANCE, service_of
from tests.support.shared_libraries import in_english

# Few words and short papers keep the models small.
HARD = HardCorpus(33, words=5, common=150, foreign=0.4)
MAIN, SECOND = ("--scheme", "subjects"), ("--scheme", "faculties")
THESAURUS = ("--scheme", "thesaurus")
_FAMILIES = {one.id: one.family for one in HARD.categories}
_ALL_FIELDS = ("--fields", "title,abstract,keywords,authors,source")
_LENGTH = 10
_WITH_PAPERS = 28  # the other categories are known by their descriptions alone
_INGEST_BATCH = 5000
_SMALL_MODELS = (
    ("--method", "hybrid", "--encoder", "minilm", "--kb", "wikipedia"),
    ("--method", "tfidf-svm", "--setting", "cost=4", "--fields", "abstract"),
    ("--method", "embedding-lr", "--encoder", "minilm"),
    ("--method", "kb-rank"),
    ("--method", "vsm-direct"),
    ("--method", "vsm-wordnet"),
    ("--method", "vsm-training"),
    ("--method", "vsm-integrated"),
)


def papers(count, prefix, **options):
    return HARD.papers(count, prefix, length=_LENGTH, **options)


def catalogue_files():
    """Papers with other systems' ids, by file name."""
    one, two, three = papers(3, "foreign")
    marc = (
        '<collection><record><controlfield tag="001">0042</controlfield>'
        '<controlfield tag="003">XX-1</controlfield>'
        f'<datafield tag="245" ind1="0" ind2="0"><subfield code="a">{one["title"]}</subfield>'
        f'</datafield><datafield tag="520" ind1=" " ind2=" "><subfield code="a">{one["abstract"]}'
        "</subfield></datafield></record></collection>"
    )
    dspace = (
        "id,dc.title[en],dc.description.abstract[en],dc.subject[en],dc.subject.classification\n"
        f"6f1c2a9e-0000-4000-8000-000000000001,{two['title']},{two['abstract']},Öl||油,Kept\n"
    )
    bibtex = (
        f"@article{{smith2020, title={{{three['title']}}}, abstract={{{three['abstract']}}},"
        " doi={10.1000/Hard.3}, author={Smith, A.}, journal={Notes}, language={en}}\n"
    )
    samples = {f"{name}.txt": text for name, text in exports.TEXTS.items()}
    return samples | {"records.xml": marc, "items.csv": dspace, "works.bib": bibtex}


def described(count, prefix, *, labelled=True, **options):
    """With languages, authors and sources. The German ones are labelled less well."""
    chance, made = random.Random(prefix), papers(count, prefix, **options)
    for number, paper in enumerate(made):
        own, other = paper["categories"][0], chance.choice(made)["categories"][0]
        paper["authors"] = [f"Author {own}", f"Author {other}"][chance.randrange(3) :]
        paper["source"] = f"Series {_FAMILIES[chance.choice([own, other])]}"
        paper["language"] = "en" if number % 4 else "de"
        if paper["language"] == "de":
            paper["abstract"] = re.sub(r"\b(the|of|with)\b", "der", paper["abstract"])
            paper["abstract"] = re.sub(r"(ed|ing)\b", "en", paper["abstract"])
            paper["categories"] = [other] if chance.random() < 0.2 else paper["categories"]
    return made if labelled else [paper | {"categories": []} for paper in made]


def in_finnish(paper):
    """Which only the multilingual encoder can read."""
    texts = {key: stand_ins.translation(paper[key]) for key in ("title", "abstract")}
    return paper | texts | {"language": "fi"}


def fill(library):
    """Returns the headers that sign in, and the unfinished jobs in an order fit for retrying.

    Whatever grows with the library's words comes first, while they are few.
    """
    _load_pretrained_encoders(library)
    _train_own_encoders(library)
    _index_with_a_thesaurus(library)
    _load_knowledge(library)
    library.ingest(described(100, "early", tail=0.5, among=_WITH_PAPERS), "--collection", "train")
    for options in _SMALL_MODELS:
        library.train(*MAIN, *options)
    _train_at_full_size(library)
    _review(library)
    _change_the_scheme(library)
    library.run("schedule", "add", "retrain", "30 2 * * *", *MAIN, "--time-zone", "Asia/Tokyo")
    library.run("schedule", "add", "classify", "@hourly", *MAIN, "--collection", "new")
    plain = (f"kbq_{number:048}" for number in range(9))  # so that nobody takes one for a secret
    with patch("kbq.service.users._new_secret", plain.__next__):
        headers = _add_users(library)
    return headers, _leave_jobs_unfinished(library)


def _load_pretrained_encoders(library):
    chance = np.random.default_rng(2)
    vectors = HARD.word_vectors() | thesaurus.word_vectors()
    vectors |= {
        word: chance.standard_normal(DIMENSIONS)
        for word in " ".join(corpus.TOPICS.values()).split()
    }
    stand_ins.write_sentence_encoder(vectors, library.folder / "stand-in")
    stand_ins.write_multilingual_encoder(vectors, library.folder / "multilingual")
    library.load_scheme(corpus.SCHEME, *SECOND)
    library.ingest(in_english(corpus.papers(18, "faculty")), "--collection", "faculty")
    library.ingest(thesaurus.papers(9, "own", labelled=False, among=2))
    library.run("embed", "--encoder", "minilm", "--from", "stand-in")
    library.run("embed", "--encoder", "multilingual", "--from", "multilingual")


def _train_own_encoders(library):
    train = ("train", *SECOND, "--collection", "faculty")
    library.run(*train, "--method", "vsm-training")
    for encoder in ("word2vec", "word2vec+minilm", "word2vec+multilingual", "doc2vec"):
        library.run(*train, "--method", "embedding-lr", "--encoder", encoder)
    library.run("embed", "--from", library.write("vectors.txt", HARD.word2vec_file()))


def _index_with_a_thesaurus(library):
    library.load_scheme(thesaurus.scheme(), *THESAURUS, "--tagging", "equal", "--language", "de")
    library.run("categories", "set", *THESAURUS, "--marc-field", 650, "--marc-source", "local")
    library.run("categories", "grouping", "t10", "yes", *THESAURUS)
    library.run("kb", "load", "wikidata", library.write("items.jsonl", thesaurus.wikidata_file()))
    finnish = [{"id": word, "title": word, "language": "fi"} for word in ("tuuli", "hiili", "puu")]
    library.ingest(finnish)  # a model learns the names in the languages of its papers
    train = ("train", *THESAURUS, "--collection", "indexed", "--encoder", "multilingual")
    library.ingest(thesaurus.papers(12, "few", among=2), "--collection", "indexed")
    library.run(*train, "--kb", "none")  # too few for the ranker
    library.ingest(thesaurus.papers(250, "indexed"), "--collection", "indexed")
    # It is to have all that the model of a large catalogue has.
    many_labels = patch("kbq.learning.sources.contract._MANY_LABELLED", 100)
    with patch.object(vector_search, "_CLUSTER_SIZE", 15), many_labels:
        library.run(*train, *_ALL_FIELDS, "--promote")
    _set_a_target_that_parts_languages(library, *THESAURUS, "--recall", 0.4)

    waiting = thesaurus.papers(30, "waiting", labelled=False, among=4)
    library.ingest(waiting, "--collection", "waiting")
    of_waiting = (*THESAURUS, "--collection", "waiting")
    library.run("classify", *of_waiting)
    rows = library.review_sheet(*of_waiting, "--for", "desk 1", "--limit", 6, "--audit", 2)
    decisions = ["ok", "ok|t9", "t0-1|Windrecht", "none", "t1", "", "ok", "t2"]
    decided = [row | {"decision": one} for row, one in zip(rows, decisions, strict=True)]
    library.import_sheet(decided, *THESAURUS)
    first, second, third = (row["id"] for row in rows[:3])
    assert library.decide(first, "t8", *THESAURUS, "--reviewer", "désk 2")["conflicts"]
    library.decide(second, "t7", *THESAURUS, "--reviewer", "désk 2", "--overrule")
    for paper in (second, third):
        library.run("review", "undo", paper, *THESAURUS, "--reviewer", "desk 3")
    library.run("papers", "delete", "own-000", "--yes")


def _set_a_target_that_parts_languages(library, *options, needing="languages"):
    """With one threshold for all, a release that ignored the languages would pass."""
    gaps = {}
    for percent in range(79, 49, -1):
        precision = percent / 100
        target = library.ask("models", "precision", precision, *options)["target"]
        own = target["languages"]
        if own and own["en"] not in (None, own["de"]) and target[needing]:
            gaps[precision] = abs(target["threshold"] - own["en"])
            if gaps[precision] > 10 * TOLERANCE:
                break
    assert gaps, f"no target treats the languages differently: {options}"
    library.run("models", "precision", max(gaps, key=gaps.get), *options)


def _scheme():
    """With a class above each family."""
    header, *rows = csv.reader(io.StringIO(HARD.scheme()))
    rows = [[*row, f"f{_FAMILIES[row[0]]}", ""] for row in rows]
    rows += [[f"f{n}", f"Field {n}", "", "", "", ""] for n in sorted({*_FAMILIES.values()})]
    return [[*header, "parent", "replaced_by"], *rows]


def _load_rows(library, rows):
    table = io.StringIO()
    csv.writer(table).writerows(rows)
    library.load_scheme(table.getvalue(), *MAIN)


def _load_knowledge(library):
    _load_rows(library, _scheme())
    library.run("categories", "set", *MAIN, "--broader")
    stand_ins.write_wordnet(HARD, library.folder / "wordnet")
    library.write("wikipedia.jsonl", stand_ins.wikipedia_file(HARD))
    library.run("kb", "load", "wordnet", "wordnet")
    library.run("kb", "load", "wikipedia", "wikipedia.jsonl", "--language", "en")
    first, second, third = HARD.categories[:3]
    library.run("kb", "pin", first.id, "wikipedia", first.name, second.name, *MAIN)
    library.run("kb", "pin", third.id, "wordnet", "--none", *MAIN)


def _train_at_full_size(library):
    """Enough labels for the ranker, and far more even than the library's own papers."""
    library.ingest(described(720, "even", tail=0, among=_WITH_PAPERS), "--collection", "train")
    library.ingest(described(200, "backlog", labelled=False, tail=1.8))
    new = described(50, "new", labelled=False, tail=0.5)
    odd = [{"id": "greek", "title": "Περὶ φύσεως καὶ κόσμου"}, {"id": "0704.0010x", "title": "?!"}]
    library.ingest([*new[:45], *map(in_finnish, new[45:]), *odd], "--collection", "new")
    for name, text in catalogue_files().items():
        library.run("ingest", library.write(name, text), "--collection", "new")
    classify = ("classify", *MAIN, "--collection", "new")
    library.run(*classify)  # the next model withdraws some of these tags
    library.train(*MAIN, "--encoder", "multilingual", *_ALL_FIELDS, "--promote")
    _set_a_target_that_parts_languages(library, *MAIN, needing="broader")
    library.run("categories", "automatic", HARD.categories[1].id, "never", *MAIN)
    library.run(*classify)
    deleted = exports.oai_reply(exports.oai_record("oai:2"))
    library.run("ingest", library.write("deleted.xml", deleted))


def _review(library):
    rows = library.review_sheet(*MAIN, "--limit", 6, "--audit", 4, "--collection", "new")
    a, b, c = (one.id for one in HARD.categories[3:6])
    decisions = ["ok", "none", a, f"{b}|{c}", f"ok|{c}", "", "ok", "ok", "none", b]
    decided = [row | {"decision": one} for row, one in zip(rows, decisions, strict=True)]
    library.import_sheet(decided, *MAIN, "--reviewer", "desk 1")
    library.decide(rows[0]["id"], c, *MAIN, "--reviewer", "désk 2", "--overrule")
    for paper in ("0042", "6f1c2a9e-0000-4000-8000-000000000001"):
        library.decide(paper, f"{c}|{a}", *MAIN, "--reviewer", "desk 1", "--overrule")


def _add_users(library):
    reader, reviewer, removed = (
        library.ask("users", "add", name, "--role", role)["token"]
        for name, role in (("desk 1", "reader"), ("Désk 2", "reviewer"), ("desk 3", "admin"))
    )
    library.run("users", "remove", "desk 3")
    with service_of(library) as service:
        session = service.users.start_session(reviewer)
    for table in ("sessions", "leases"):  # so that no answer depends on the day
        library.sql(
            f"UPDATE {table} SET expires_at = '2999-01-01 00:00:00.000000' "
            "WHERE expires_at > datetime('now', '+1 day')"
        )
    return {
        "token": {"Authorization": f"Bearer {reader}"},
        "session": {"Cookie": f"{SESSION_COOKIE}={session}"},
        "removed": {"Authorization": f"Bearer {removed}"},
    }


def _change_the_scheme(library):
    header, *rows = _scheme()
    merged, split, renamed = rows[3:6]
    merged[-1], split[-1], renamed[1] = rows[0][0], "part-a|part-b", "Études générales 総記"
    del rows[6]
    _load_rows(library, [header, *rows, ["part-a", "First part"], ["part-b", "Second part"]])


def _leave_jobs_unfinished(library):
    train = ("train", *SECOND, "--collection", "faculty")
    library.ingest(corpus.papers(6, "faculty-2"), "--collection", "faculty")

    def failed(table, *command, when="1"):
        with refusing_rows(library, table, when):
            return library.ask(*command, status=1)["job"]

    retrain = failed("predictions", "retrain", *SECOND)
    at_embedding = failed("embeddings", *train, "--method", "embedding-lr")
    at_training = failed("models", *train, "--method", "tfidf-svm")
    cancelled, queued, waiting = _queued(
        library,
        ("classify", *SECOND, "--collection", "faculty"),
        ("embed", "--encoder", "minilm"),
        (*train, "--method", "vsm-direct"),
    )
    library.run("jobs", "cancel", cancelled)
    late = papers(8, "late", labelled=False)
    lines = corpus.as_lines(late[:5]) * (_INGEST_BATCH // 5) + corpus.as_lines(late[5:])
    file, last = library.write("late.jsonl", lines), f"NEW.external_id = '{late[-1]['id']}'"
    ingest = failed("papers", "ingest", file, "--collection", "late", when=last)
    return [at_embedding, at_training, cancelled, queued, waiting, ingest, retrain]


@contextmanager
def refusing_rows(library, table, when, event="INSERT"):
    """Fails the first step that writes to the table."""
    with closing(sqlite3.connect(library.folder / "kbq.db", isolation_level=None)) as connection:
        connection.execute(
            f"CREATE TRIGGER refusal BEFORE {event} ON {table} WHEN {when} "
            "BEGIN SELECT RAISE(ABORT, 'no room'); END"
        )
        yield
        connection.execute("DROP TRIGGER refusal")


def _queued(library, *commands):
    """Submitted to workers, of which there is none."""
    redis = servers.Redis()
    try:
        service = Library(library.folder, library.environment["KBQ_DATABASE_URL"], redis.url)
        return [service.ask(*command)["job"] for command in commands]
    finally:
        redis.stop()
