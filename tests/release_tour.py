"""Brings about every kind of result that kbq gives to programs, each under a name."""

import csv
import io
from contextlib import chdir

import kbq
from tests import corpus, exports
from tests.library import Library
from tests.servers import web_server

TEXT = "A comet's orbit around a star"
_ARTICLE = {"title": "Astronomy", "text": f"Astronomy is about {corpus.TOPICS['astro']}."}
_CHANGED_SCHEME = (
    "id,name,replaced_by,parent\nastro,Stars,\nbio,Biology,cells|genes\nlaw,Law,astro\n"
    "cells,Cells,\ngenes,Genes,,cells\n"
)


def tour(library, broker_url):
    results = {}

    def ask(case, *command, status=0, of=library):
        name = " ".join(word for word in map(str, command[:2]) if word.isalpha())
        assert f"{name}: {case}" not in results
        result = results[f"{name}: {case}"] = of.ask(*command, status=status)
        return result

    for part in (_load, _learn, _review, _retrain, _change_the_scheme):
        part(library, ask)
    _operate(library, ask, broker_url)
    return results | _files(library) | _python(library)


def _load(library, ask):
    ask("new", "db", "upgrade")
    ask("empty", "status")
    scheme = library.write("scheme.csv", corpus.SCHEME + "art,Art,Painting.,\n")
    ask("dry run", "categories", "load", scheme, "--dry-run")
    ask("first", "categories", "load", scheme)
    articles = library.write("kb.jsonl", corpus.as_lines([_ARTICLE]))
    ask("a dump", "kb", "load", "wikipedia", articles)
    page = {"title": "Biology", "extract": corpus.TOPICS["bio"], "lastrevid": 5}
    with web_server(lambda _: {"query": {"pages": {"1": page}}}) as (url, _):
        ask("an article", "kb", "fetch", "--url", url)
    ask("pinned", "kb", "pin", "astro", "wikipedia", "Astronomy", "Unheard")
    ask("again", "kb", "link")
    ask("all", "kb", "show")
    ask("one", "kb", "show", "astro")

    unmatched = {"id": "odd", "title": "Comets", "categories": ["unheard"]}
    lines = corpus.as_lines([*corpus.papers(90, "train"), unmatched]) + '{"id": "empty"}\n'
    file = library.write("train.jsonl", lines)
    ask("dry run", "ingest", file, "--dry-run")
    job = ask("with rejects", "ingest", file, "--collection", "train")["job"]
    ask("some", "jobs", "rejects", job)
    ask("failed", "ingest", library.write("unusable.jsonl", '{"id": "empty"}\n'), status=1)
    reply = exports.oai_reply(exports.oai_record("oai:1", "Stars and planets"))
    with web_server(lambda _: reply) as (url, _):
        ask("harvest", "ingest", url)
        added = ask("harvest", "schedule", "add", "harvest", "@daily", "--url", url)
    ask("removed", "schedule", "remove", added["schedule"])
    wrong = [one | {"categories": ["law", "bio"]} for one in corpus.papers(3, "wrong")]
    unreadable = {"id": "unreadable", "title": "?!", "categories": ["law"]}
    library.ingest([*corpus.papers(12, "test"), *wrong, unreadable], "--collection", "test")
    library.ingest(corpus.doubtful(12, "doubt"), "--collection", "new")
    ask("no model", "report")
    ask("no model", "papers", "show", "test-00000")


def _learn(library, ask):
    train = ("train", "--collection", "train")
    ask("fitted", "embed")
    assert ask("target met", *train, "--precision", 0.9)["target"]["outcome"] == "met"
    ask("no target", *train, "--method", "tfidf-svm")
    ask("no labels", "train", "--collection", "new", "--method", "vsm-direct")
    ask("settings", *train, "--method", "vsm-training", "--setting", "terms=100")
    assert ask("too few", "models", "precision", 0.999)["target"]["outcome"] == "too few labels"
    ask("none", "models", "precision", "none")
    ask("met", "models", "precision", 0.9)
    ask("all", "classify")
    ask("with errors", "evaluate", "--collection", "test")
    ask("plain", "suggest", TEXT)
    ask("explained", "suggest", TEXT, "--explain")
    ask("abstained", "suggest", "?!", "--explain")
    ask("all", "models", "list")
    ask("hybrid", "models", "show", 1)
    ask("a candidate", "models", "promote", 2)
    ask("to the first", "models", "rollback")
    ask("never", "categories", "automatic", "law", "never")


def _review(library, ask):
    ask("a sheet", "review", "export", "sheet.xlsx", "--limit", 5)
    rows = library.review_sheet("--limit", 4, "--audit", 3)
    cells = ["ok", "none", "unheard", "", "ok", "ok", "ok"]
    lines = [f"{row['ref']},{cell}\n" for row, cell in zip(rows, cells, strict=True)]
    ask("mixed", "review", "import", library.write("mixed.csv", "ref,decision\n" + "".join(lines)))
    library.decide("test-00000", "bio", "--overrule")
    ask("decided", "papers", "show", "test-00000")
    ask("abstained", "papers", "show", "unreadable")
    ask("all", "papers", "list")
    ask("all", "categories", "list")
    ask("linked", "categories", "show", "astro")
    ask("in use", "report")
    for name in ("csv", "jsonl", "marcxml", "dspace"):
        ask(name, "export", "--format", name, "--output", f"tags.{name}")


def _retrain(library, ask):
    library.run("models", "promote", 2)  # a quick method
    library.run("categories", "automatic", "law", "default")  # for papers enough to meet the target
    retrain = ("retrain", "--collection", "train")
    promoted = ask("promoted", *retrain, "--margin", 1)
    ask("a challenger", "models", "show", promoted["model"])
    skipped = ask("skipped", *retrain)
    library.ingest(corpus.shuffled(corpus.papers(90, "train")))
    refused = ask("refused", *retrain)
    outcomes = [one["outcome"] for one in (promoted, skipped, refused)]
    assert outcomes == ["promoted", "skipped", "refused"]


def _change_the_scheme(library, ask):
    file = library.write("changed.csv", _CHANGED_SCHEME)
    ask("changed", "categories", "load", file)
    ask("retired", "categories", "list", "--retired")
    ask("a parent", "categories", "show", "cells")


def _operate(library, ask, broker_url):
    ask("classify", "schedule", "add", "classify", "@daily")
    library.sql("UPDATE schedules SET next_run = '2020-01-01 00:00:00.000000'")
    library.run("ingest", "unusable.jsonl", status=1)
    ask("overdue", "status", "--check", status=1)
    (job,) = ask("due", "beat", "--once")
    ask("after a run", "schedule", "list")
    ask("done", "jobs", "show", job["job"])
    ask("done", "jobs", "wait", job["job"])
    ask("all", "jobs", "list")
    ask("done", "prune")

    service = Library(library.folder, library.environment["KBQ_DATABASE_URL"], broker_url)
    commands = [("ingest", "train.jsonl"), ("embed",), ("train",), ("classify",), ("retrain",)]
    queued = [ask("queued", *command, of=service)["job"] for command in commands]
    library.sql(
        "INSERT INTO workers (name, queues, concurrency, alive_until) "
        """VALUES ('one', '["default"]', 1, '2999-01-01 00:00:00.000000')"""
    )
    ask("busy", "status", of=service)
    for job in queued[1:]:
        library.run("jobs", "cancel", job)
    ask("queued", "jobs", "cancel", queued[0])
    ask("cancelled", "jobs", "retry", queued[0])


def _files(library):
    """A table's columns are one text each, since their places count too."""

    def columns(name):
        text = (library.folder / name).read_text("utf-8-sig")
        return {f"{n} {column}": "" for n, column in enumerate(next(csv.reader(io.StringIO(text))))}

    tables = {
        f"columns: {name}": columns(name) for name in ("tags.csv", "tags.dspace", "sheet.csv")
    }
    return tables | {"export: lines": list(library.export().values())}


def _python(library):
    with chdir(library.folder), kbq.Library("notebook.db") as notebook:
        results = {
            "load_categories": notebook.load_categories("scheme.csv"),
            "load_knowledge": notebook.load_knowledge("wikipedia", "kb.jsonl"),
            "add_papers": notebook.add_papers(corpus.papers(36), collection="train"),
            "train": notebook.train(collection="train", method="tfidf-svm", precision=0.8),
            "classify": notebook.classify(),
            "evaluate": notebook.evaluate(),
            "suggest": notebook.suggest(TEXT, explain=True),
            "predictions": list(notebook.predictions()),
        }
    return {f"Library.{name}": result for name, result in results.items()}
