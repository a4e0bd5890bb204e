"""Fills a library with some of everything that a release can store. All of it is synthetic."""

import csv
import io
import sqlite3
from contextlib import closing, contextmanager

from tests import corpus, exports, servers
from tests import release_stand_ins as stand_ins
from tests.hard_corpus import HardCorpus
from tests.library import Library

# Few words and short papers keep the models small.
HARD = HardCorpus(33, words=5, common=150, foreign=0.4)
MAIN, SECOND = ("--scheme", "subjects"), ("--scheme", "faculties")
_LENGTH = 10
_WITH_PAPERS = 28  # the other categories are known by their descriptions alone
_INGEST_BATCH = 5000
_SMALL_MODELS = (
    ("--method", "hybrid"),
    ("--method", "hybrid", "--encoder", "minilm", "--kb", "wikipedia"),
    ("--method", "tfidf-svm", "--setting", "cost=4"),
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


def fill(library):
    """Returns the ids of the unfinished jobs, in an order in which they can be retried."""
    _load_knowledge(library)
    library.ingest(papers(100, "early", tail=0.5, among=_WITH_PAPERS), "--collection", "train")
    for options in _SMALL_MODELS:
        library.train(*options)
    _train_at_full_size(library)
    _review(library)
    _change_the_scheme(library)
    library.run("schedule", "add", "retrain", "30 2 * * *", *MAIN, "--time-zone", "Asia/Tokyo")
    library.run("schedule", "add", "classify", "@hourly", *MAIN, "--collection", "new")
    return _leave_jobs_unfinished(library)


def _load_knowledge(library):
    library.load_scheme(HARD.scheme(), *MAIN)
    stand_ins.write_wordnet(HARD, library.folder / "wordnet")
    stand_ins.write_sentence_encoder(HARD, library.folder / "stand-in")
    library.write("wikipedia.jsonl", stand_ins.wikipedia_file(HARD))
    library.run("kb", "load", "wordnet", "wordnet")
    library.run("kb", "load", "wikipedia", "wikipedia.jsonl")
    first, second, third = HARD.categories[:3]
    library.run("kb", "pin", first.id, "wikipedia", first.name, second.name)
    library.run("kb", "pin", third.id, "wordnet", "--none")
    library.ingest(papers(10, "first", labelled=False))
    library.run("embed", "--from", library.write("vectors.txt", HARD.word2vec_file()))
    library.run("embed", "--encoder", "minilm", "--from", "stand-in")


def _train_at_full_size(library):
    """Enough labels for the ranker, and far more even than the library's own papers."""
    library.ingest(papers(720, "even", tail=0, among=_WITH_PAPERS), "--collection", "train")
    library.ingest(papers(520, "backlog", labelled=False, tail=1.8))
    odd = [{"id": "greek", "title": "Περὶ φύσεως καὶ κόσμου"}, {"id": "0704.0010x", "title": "?!"}]
    library.ingest(papers(50, "new", labelled=False, tail=0.5) + odd, "--collection", "new")
    for name, text in catalogue_files().items():
        library.run("ingest", library.write(name, text), "--collection", "new")
    library.run("classify", "--collection", "new")  # the next model withdraws some of these tags
    library.train("--precision", 0.6, "--promote")
    library.run("categories", "automatic", HARD.categories[1].id, "never")
    library.run("classify", "--collection", "new")
    deleted = exports.oai_reply(exports.oai_record("oai:2"))
    library.run("ingest", library.write("deleted.xml", deleted))


def _review(library):
    rows = library.review_sheet("--limit", 6, "--audit", 4, "--collection", "new")
    a, b, c = (one.id for one in HARD.categories[3:6])
    decisions = ["ok", "none", a, f"{b}|{c}", f"ok|{c}", "", "ok", "ok", "none", b]
    decided = [row | {"decision": one} for row, one in zip(rows, decisions, strict=True)]
    library.import_sheet(decided, "--reviewer", "desk 1")
    library.decide(rows[0]["id"], c, "--reviewer", "désk 2", "--overrule")
    for paper in ("0042", "6f1c2a9e-0000-4000-8000-000000000001"):
        library.decide(paper, f"{c}|{a}", "--reviewer", "desk 1", "--overrule")


def _change_the_scheme(library):
    header, *rows = ([*row, ""] for row in csv.reader(io.StringIO(HARD.scheme())))
    header[-1] = "replaced_by"
    merged, split, renamed = rows[3:6]
    merged[-1], split[-1], renamed[1] = rows[0][0], "part-a|part-b", "Études générales 総記"
    del rows[6]
    rows += [["part-a", "First part", "", "", ""], ["part-b", "Second part", "", "", ""]]
    table = io.StringIO()
    csv.writer(table).writerows([header, *rows])
    library.load_scheme(table.getvalue(), *MAIN)


def _leave_jobs_unfinished(library):
    library.load_scheme(corpus.SCHEME, *SECOND)
    library.ingest(corpus.papers(18, "faculty"), "--collection", "faculty")
    train = ("train", *SECOND, "--collection", "faculty")
    library.run(*train, "--method", "vsm-training")
    library.ingest(corpus.papers(6, "faculty-2"), "--collection", "faculty")

    def failed(table, *command, when="1"):
        with _refusing_rows(library, table, when):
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
def _refusing_rows(library, table, when):
    """Fails the first step that writes to the table."""
    with closing(sqlite3.connect(library.folder / "kbq.db", isolation_level=None)) as connection:
        connection.execute(
            f"CREATE TRIGGER refusal BEFORE INSERT ON {table} WHEN {when} "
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
