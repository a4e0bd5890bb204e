"""Brings about every kind of result that kbq gives to programs, each under a name."""

import csv
import io
from contextlib import chdir
from functools import partial

import kbq
from tests import corpus, exports
from tests.library import Library
from tests.servers import eventually, web_server
from tests.serving import serving
from tests.shared_libraries import in_english, new_library

TEXT = "A comet's orbit around a star"
_ARTICLE = {"title": "Astronomy", "text": f"Astronomy is about {corpus.TOPICS['astro']}."}
_CHANGED_SCHEME = (
    "id,name,replaced_by,parent\nastro,Stars,\nbio,Biology,cells|genes\nlaw,Law,astro\n"
    "cells,Cells,\ngenes,Genes,,cells\n"
)
_THESAURUS = """id,name_en,name_de,notation,uri,parent,related,hidden_en,grouping
all,All fields,Alle Fächer,,,,,,yes
astro,Astronomy,Astronomie,520,https://thesaurus.example/astro,all,bio,Astronmy,
bio,Biology,Biologie,570,https://thesaurus.example/bio,all,,,
law,Law,Recht,340,https://thesaurus.example/law,all,,,
"""
_READ = (
    *("/health", "/v1/", "/v1/vocabs", "/v1/projects", "/v1/projects/default", "/api/status"),
    *("/api/papers?limit=1", "/api/papers/test-00000", "/api/schemes", "/api/categories?limit=2"),
    *("/api/categories/astro", "/api/category-search?text=astro", "/api/decisions?limit=2"),
    *("/api/jobs?limit=2", "/api/jobs/1"),
)
_RECORD = (
    '<collection><record><controlfield tag="001">7</controlfield><datafield tag="245" ind1="0" '
    f'ind2="0"><subfield code="a">{corpus.TOPICS["astro"]}</subfield></datafield></record>'
    "</collection>"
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
    other = new_library(library.folder / "equal")
    for part in (_index, _administer):
        part(other, partial(ask, of=other))
    results |= _served(other)
    _delete(partial(ask, of=other))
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
    for name in ("csv", "jsonl"):
        ask(name, "export", "--format", name, "--output", f"tags.{name}")
    for name, held in (("marcxml", _RECORD), ("dspace", "id,dc.title\nu1,Stars\n+,New\n")):
        into = ("--into", library.write(f"held.{name}", held))
        ask(name, "export", "--format", name, *into, "--output", f"tags.{name}")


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


def _index(library, ask):
    file = library.write("thesaurus.csv", _THESAURUS)
    ask("equal", "categories", "load", file, "--tagging", "equal", "--language", "de")
    ask("for MARC", "categories", "set", "--marc-field", 650, "--marc-source", "local")
    ask("no", "categories", "grouping", "law", "no")
    ask("found", "categories", "list", "--search", "astro")
    ask("a concept", "categories", "show", "astro")
    credited = {"authors": ["Author 1"], "source": "Series 1", "full_text": "A study."}
    labelled = [one | credited for one in in_english(corpus.papers(60, "train"))]
    labelled[0] |= {"title_de": "Sterne und Planeten"}
    library.ingest(labelled, "--collection", "train")
    library.ingest(in_english(corpus.papers(12, "test")), "--collection", "test")
    library.ingest(in_english(corpus.doubtful(12, "doubt")), "--collection", "new")
    library.run("ingest", library.write("record.xml", _RECORD))
    train = ("train", "--collection", "train")
    ask("equal", *train, "--fields", "title,abstract,authors", "--precision", 0.8, "--recall", 0.5)
    library.run(*train, "--method", "tfidf-svm")
    ask("recall", "models", "precision", 0.8, "--recall", 0.4)
    library.run("classify")
    ask("equal", "evaluate", "--collection", "test")
    ask("two", "models", "compare", 1, 2, "--collection", "test")
    ask("in a language", "suggest", TEXT, "--language", "en", "--limit", 2, "--explain")
    ask("into", "export", "--format", "marcxml", "--into", "record.xml", "--output", "tagged.xml")


def _administer(library, ask):
    ask("lent", "review", "export", "lent.csv", "--for", "desk 1", "--limit", 3, "--audit", 1)
    ask("a sheet", "review", "release", "desk 1")
    for reviewer, category in (("desk 1", "bio"), ("desk 2", "law")):
        library.decide("train-00000", category, "--reviewer", reviewer)
    ask("a decision", "review", "undo", "train-00000", "--reviewer", "desk 2")
    ask("with a story", "papers", "show", "train-00000")
    ask("in a language", "papers", "list", "--collection", "test")
    ask("by all", "papers", "count", "--by", "year,language,collection")
    ask("all", "collections", "list")
    ask("equal", "report")
    ask("a reader", "users", "add", "desk 1", "--role", "reader")
    ask("all", "users", "list")
    ask("a reader", "users", "remove", "desk 1")


def _served(library):
    results, project = {}, "/v1/projects/default"
    with serving(library) as site:
        client = site.client("admin")

        def call(route, status=200, **request):
            reply = client.request(*route.split(), **request)
            assert reply.status_code == status, (route, reply.text)
            results[route] = reply.json() if reply.content else None

        call(f"POST {project}/suggest", data={"text": TEXT, "limit": 2, "metadata_title": "Stars"})
        documents = [{"text": TEXT, "document_id": "1", "metadata": {"title": "Stars"}}]
        call(f"POST {project}/suggest-batch", json={"documents": documents})
        call(f"POST {project}/learn", 204, json=[{"text": TEXT, "subjects": [{"uri": "astro"}]}])
        call("POST /v1/detect-language", json={"text": TEXT, "languages": ["en", "de"]})
        call("POST /api/suggestions", json={"text": TEXT, "explain": True})
        call("POST /api/decisions", json={"paper": "test-00000", "categories": ["law"]})
        call("GET /api/papers/unheard", 404)
        call("GET /api/jobs/1/rejects")
        for path in _READ:
            call(f"GET {path}")
        call("POST /api/jobs", 202, json={"kind": "classify"})
        job = f"/api/jobs/{results['POST /api/jobs']['job']}"
        eventually(lambda: client.get(job).json()["finished_at"])
        results["POST /api/jobs"] = client.get(
            job
        ).json()  # the reply itself is a race with the job
    return results


def _delete(ask):
    ask("one", "papers", "delete", "train-00000", "--yes")
    ask("one", "collections", "delete", "test", "--yes")
    ask("one", "categories", "delete", "--scheme", "default", "--yes")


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
            "set_scheme": notebook.set_scheme(language="en"),
            "set_grouping": notebook.set_grouping("art", True),
            "categories": notebook.categories(),
            "set_precision": notebook.set_precision(0.8),
            "retrain": notebook.retrain(collection="train", force=True, margin=1),
            "models": notebook.models(),
            "rollback": notebook.rollback(),
            "promote": notebook.promote(2),
            "export_review": notebook.export_review("notebook.csv", reviewer="desk 1", audit=2),
            "import_review": notebook.import_review("notebook.csv"),
            "release": notebook.release("desk 1"),
            "decide": notebook.decide("p-00000", ["law"], reviewer="desk 1"),
            "undo": notebook.undo("p-00000", reviewer="desk 1"),
            "paper": notebook.paper("p-00000"),
            "export": notebook.export("notebook.jsonl", format="jsonl"),
            "count_tags": notebook.count_tags(),
            "collections": notebook.collections(),
            "delete_papers": notebook.delete_papers(["p-00000"]),
            "delete_collection": notebook.delete_collection("train"),
            "delete_scheme": notebook.delete_scheme("default"),
        }
    return {f"Library.{name}": result for name, result in results.items()}
