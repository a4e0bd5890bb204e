"""Writes a library in the present format into tests/released, with what kbq says about it.

Run `python -m tests.release NAME` once for each released format, and add NAME to
tests/test_released.py. It needs Redis and the extras `dev` and `neural`.
"""

import json
import lzma
import sqlite3
import sys
import tempfile
import unicodedata
from contextlib import closing
from pathlib import Path

from kbq.settings import use_one_thread

use_one_thread()

from tests import corpus, release_library  # noqa: E402
from tests.library import Library  # noqa: E402
from tests.release_answers import RELEASED, answer  # noqa: E402
from tests.release_library import HARD, MAIN, SECOND, papers  # noqa: E402

# What a job must still come to, however a later release trains and whatever it prunes by then.
_OF_JOBS = ("state", "kind", "model", "method", "papers", "outcome", "classified", "abstained")
_OF_INGESTS = ("state", "read", "added", "rejected")
_OF_STAGES = ("stage", "steps", "steps_done", "attempts")


def texts():
    words = [word for one in HARD.categories for word in one.words]
    accented = " ".join([word for word in words if not word.isascii() and len(word) > 2][:5])
    ideographs = [word for word in words if len(word) == 2]
    usual = [f"{one['title']}. {one['abstract']}" for one in papers(16, "asked", tail=0.3)]
    plain = [word for word in words if word.isascii()]
    return [
        *usual[:3],
        accented,
        unicodedata.normalize("NFD", accented.upper()),
        unicodedata.normalize("NFD", accented).encode("ascii", "ignore").decode(),
        "".join(ideographs[:4]) + "。",
        # Full-width letters, a soft hyphen, a dash, a number and endings for the stemmer.
        "".join(chr(ord(letter) + 0xFEE0) for letter in plain[0])
        + f" {plain[1][:3]}\u00ad{plain[1][3:]}—{plain[2]}ational 2020 {plain[3]}ness",
        f"{HARD.categories[-1].name}: {HARD.categories[-1].description}",  # it has no papers
        " ".join(usual[3:]),  # longer than a sentence encoder reads
        "ΠΕΡΙ ΦΥΣΕΩΣ",
        "Совсем другая письменность для модели",
        "Wholly unheard vocabulary everywhere",
        "?!",
    ]


class Interview:
    """Questions in order, with the files that they need and the answers that they got."""

    def __init__(self, library):
        self.library, self.files, self.questions = library, {}, []

    def file(self, name, text):
        self.files[name] = text
        return self.library.write(name, text)

    def ask(self, *command, keys=None):
        given = answer(self.library, command)
        kept = given if keys is None else {key: given[key] for key in keys if key in given}
        if keys and "stages" in keys:
            kept["stages"] = [{key: one[key] for key in _OF_STAGES} for one in given["stages"]]
        self.questions.append({"command": command, "answer": kept})
        return given


def ask_what_is_stored(interview):
    ask = interview.ask
    for scheme in (MAIN, SECOND):
        ask("categories", "list", "--retired", *scheme)
    for name in ("marcxml", "dspace"):
        ask("export", *MAIN, "--format", name)
    exported = ask("export", *MAIN, "--format", "jsonl")
    ask("papers", "list", *MAIN, "--collection", "train", "--limit", 40)
    confirmed = [one["id"] for one in exported if one["status"] == "confirmed"]
    reopened = [one["id"] for one in exported if "split" in (one["reason"] or "")]
    for paper in (*confirmed, *reopened[:3], "10.1000/hard.3", "10.1000/abc_1", "oai:2", "greek"):
        ask("papers", "show", paper, *MAIN)
    ask("kb", "show", *MAIN)
    ask("models", "list")
    ask("schedule", "list")
    ask("report", *MAIN)


def ask_the_models(interview):
    fresh = papers(12, "fresh", tail=0.3)
    fresh[0]["keywords"] = HARD.categories[9].words
    file = interview.file("fresh.jsonl", corpus.as_lines(fresh))
    interview.ask("ingest", file, "--collection", "fresh", keys=_OF_INGESTS)
    for model in interview.library.ask("models", "list", *MAIN):
        chosen = ("--model", model["model"])
        for text in texts():
            interview.ask("suggest", text, "--explain", *chosen)
        interview.ask("classify", "--collection", "fresh", *chosen, keys=_OF_JOBS)
        interview.ask("export", "--format", "jsonl", "--collection", "fresh", *chosen)
    interview.ask("evaluate", *MAIN, "--collection", "fresh")


def go_on_working(interview, unfinished):
    ask = interview.ask
    # Records that come again are the same papers, and their tags are not stale.
    for name in ("records.xml", "items.csv", "works.bib"):
        file = interview.file(name, release_library.catalogue_files()[name])
        ask("ingest", file, keys=_OF_INGESTS)
    ask("classify", *MAIN, "--collection", "new", keys=_OF_JOBS)
    # A sheet that was with a cataloguer during the upgrade.
    rows = interview.library.review_sheet(*MAIN, "--limit", 3, "--audit", 1)
    sheet = "ref,decision\n" + "".join(f"{row['ref']},{HARD.categories[8].id}\n" for row in rows)
    ask("review", "import", interview.file("decided.csv", sheet), *MAIN, "--reviewer", "desk 3")
    ask("models", "precision", "0.7", *MAIN, keys=["model", "target"])
    ask("models", "rollback", *MAIN, keys=["model", "backlog"])
    ask("export", *MAIN, "--format", "jsonl", "--collection", "new")
    for job in unfinished:
        ask("jobs", "retry", job, keys=[*_OF_JOBS, *_OF_INGESTS, "stages"])


def packed(library):
    compact = library.folder / "compact.db"
    with closing(sqlite3.connect(library.folder / "kbq.db")) as connection:
        # Not this host's name.
        connection.execute("UPDATE job_steps SET worker = 'worker' WHERE worker IS NOT NULL")
        connection.commit()
        connection.execute("VACUUM INTO ?", [str(compact)])
    return compact.read_bytes()


def write(name):
    with tempfile.TemporaryDirectory() as scratch:
        library = Library(Path(scratch), f"sqlite:///{scratch}/kbq.db")
        unfinished = release_library.fill(library)
        database, interview = packed(library), Interview(library)
        ask_what_is_stored(interview)
        ask_the_models(interview)
        go_on_working(interview, unfinished)
    recorded = json.dumps({"files": interview.files, "questions": interview.questions})
    for suffix, content in (("db", database), ("json", recorded.encode())):
        assert scratch.encode() not in content, "a path of this machine is in the fixture"
        with (RELEASED / f"{name}.{suffix}.xz").open("xb") as file:
            file.write(lzma.compress(content, preset=9))


if __name__ == "__main__":
    write(sys.argv[1])
