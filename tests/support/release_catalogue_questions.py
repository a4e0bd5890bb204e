"""What a release is asked about the library of `release_catalogue`, and about its model file."""

from tests.support.catalogues import as_xml
from tests.support.release_answers import OF_INGESTS, OF_JOBS
from tests.support.release_catalogue import CATALOGUED, DEWEY, FAST, LCSH
from tests.support.release_records import records

_OF_CONNECTIONS = ("name", "kind", "write", "rate", "variables", "records", "fetched_at")
_TEXTS = ("Court verdict on appeal in Québec", "Rock magma and basalt of Ohio", "Wholly unheard")
_VAGUE = "Melody and opera, recipe and oven"
_DETAILS = ("ddc=641.5", "lcc=TX714", "mesh=Descriptor 6", "publisher=Press 6", "dewey=641")


def ask_all(interview, jobs):
    _ask_what_is_stored(interview)
    _ask_the_models(interview)
    interview.ask("review", "undo", "b4", *LCSH, "--reviewer", "desk 3")
    interview.ask("review", "decide", "b4", "Courts--Nunavik", "Courts--Yukon Flats Region", *LCSH)
    interview.ask("jobs", "retry", jobs["training"], keys=[*OF_JOBS, "stages"])


def _ask_what_is_stored(interview):
    ask = interview.ask
    for scheme in (LCSH, DEWEY):
        ask("categories", "list", *scheme, "--retired")
        ask("categories", "set", *scheme)
        ask("export", *scheme, "--format", "jsonl")
        ask("report", *scheme)
        ask("papers", "show", "b3", *scheme)
    ask("kb", "show", "Music", *LCSH)
    ask("papers", "list", *LCSH, "--limit", 70)
    ask("papers", "list", *LCSH, "--search", "quebec", "--limit", 5)
    ask("papers", "doubts", *LCSH, "--no-wait")
    (rejected,) = ask("papers", "doubts", *LCSH, "--rejected")
    for paper in ("b1", "b2", "b4", "b8", "old5", rejected["id"]):
        ask("papers", "show", paper, *LCSH)
    for model in ask("models", "list"):
        ask("models", "show", model["model"])
    ask("connections", "list", keys=_OF_CONNECTIONS)
    ask("schedule", "list")
    ask("upload", 1)
    for job in ask("jobs", "list", "--limit", 100):
        if job["kind"] == "sync":
            ask("connections", "journal", job["job"])
        elif job.get("rejected"):
            ask("jobs", "rejects", job["job"])


def _ask_the_models(interview):
    ask, fresh = interview.ask, ("--collection", "fresh")
    file = interview.file("fresh.xml", as_xml(*records(14, "fresh", catalogued=False, vague=0.7)))
    ask("ingest", file, *fresh, keys=OF_INGESTS)
    for scheme in (LCSH, DEWEY):
        ask("classify", *scheme, *fresh, keys=OF_JOBS)
        ask("export", *scheme, *fresh, "--format", "jsonl")
    ask("review", "decide", "fresh0", "Yukon--Dawson", *FAST)  # its field and subfield were learnt
    _, first, *_ = ask("export", "--format", "marcxml", "--into", file)
    assert 'tag="651" ind1=" " ind2="7"' in first, first
    _ask_for_suggestions(interview)


def _ask_for_suggestions(interview):
    for text in _TEXTS:
        interview.ask("suggest", text, *LCSH, "--explain")
    plain = interview.ask("suggest", _VAGUE, *LCSH)
    for detail in _DETAILS:
        told = interview.ask("suggest", _VAGUE, *LCSH, "-D", detail)
        assert told["ranking"] != plain["ranking"], f"the model makes nothing of {detail}"


def import_the_model(interview):
    """Into a library that has some of the records that it learnt from, and some others."""
    file = interview.file("own.xml", as_xml(*CATALOGUED[:5], *records(14, "own")))
    interview.ask("ingest", file, keys=OF_INGESTS)
    keys = ["active", "new_scheme", "scheme", "method", "known_papers", "card"]
    assert interview.ask("models", "import", "model.zip", keys=keys)["known_papers"] == 5
    interview.ask("categories", "list")
    interview.ask("categories", "set")
    _ask_for_suggestions(interview)
