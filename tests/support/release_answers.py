"""Records a release's answers, asks a library the same questions, and compares the two."""

import csv
import io
import json
import lzma
from contextlib import closing

from kbq.http.access import SESSION_COOKIE
from kbq.json_values import to_json
from kbq.service import Service
from kbq.settings import Settings
from tests.support import CHECKOUT
from tests.support.serving import serving

RELEASED = CHECKOUT / "tests" / "released"
# Processors round differently, and vectors are stored in 16 bits.
TOLERANCE = 0.002
# Advice for people, and what depends on the day.
UNCOMPARED = {"warnings", "findings", "next_steps", "made_at", "overdue"}
# What a job must still come to, however a later release trains and whatever it prunes by then.
OF_JOBS = ("state", "kind", "model", "method", "papers", "outcome", "classified", "abstained")
OF_INGESTS = ("state", "read", "added", "rejected")
_OF_STAGES = ("stage", "steps", "steps_done", "attempts")


class Interview:
    """Questions in order, with the files that they need and the answers that they got."""

    def __init__(self, library):
        self.library, self.files, self.questions = library, {}, []

    def file(self, name, text):
        self.files[name] = text
        return self.library.write(name, text)

    def ask(self, *command, keys=None):
        """Keeps only the `keys` of the answer, or of each of its items."""
        given = answer(self.library, command)
        self.questions.append({"command": command, "answer": _only(keys, given) if keys else given})
        return given

    def recorded(self):
        return {"files": self.files, "questions": self.questions}


def _only(keys, given):
    if isinstance(given, list):
        return [_only(keys, item) for item in given]
    kept = {key: given[key] for key in keys if key in given}
    return kept | ({"stages": _only(_OF_STAGES, kept["stages"])} if "stages" in kept else {})


def recorded_for(name):
    return json.loads(lzma.decompress((RELEASED / f"{name}.json.xz").read_bytes()))


def require_same_answers(library, recorded, expected=lambda _command, then, _now: then):
    for file in recorded["files"].items():
        library.write(*file)
    changed = []
    for question in recorded["questions"]:
        asked = question["command"]
        now = answer(library, asked)
        found = differences(expected(asked, question["answer"], now), now)
        changed += [f"kbq {' '.join(map(str, asked))}: {difference}" for difference in found]
    assert not changed, f"{len(changed)} differences:\n" + "\n".join(changed[:30])


def service_of(library):
    return closing(Service(Settings.from_environment(library.environment)))


def answer(library, command):
    if command[0] == "serve":
        return _replies(library, command[1:])
    if command[0] == "upload":  # which only the pages show
        return _upload(library, command[1])
    if command[0] != "export":
        return library.ask(*command)
    output = library.run(*command).stdout
    if "--into" in command:
        return output.split("<record")
    if "jsonl" in command:
        return [json.loads(line) for line in output.splitlines()]
    return list(csv.DictReader(io.StringIO(output.removeprefix("\ufeff"))))


def _upload(library, number):
    with service_of(library) as service:
        shown, (_, pieces) = service.uploads.show(number), service.uploads.tagged_file(number)
        return to_json(shown) | {"content": b"".join(pieces).decode()}


def _replies(library, requests):
    def renamed(headers):
        """A session's cookie is named after the library, whose place differs from run to run."""
        own = f"{SESSION_COOKIE}_{site.service.users.realm()}="
        return {name: value.replace(f"{SESSION_COOKIE}=", own) for name, value in headers.items()}

    with serving(library) as site:
        replies = [site.client(**renamed(headers)).get(path) for headers, path in requests]
    return [one.json() if one.is_success else one.status_code for one in replies]


def differences(then, now, place=""):
    """Yields where `now` differs from `then`. Keys that it has gained are no difference."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key in sorted(then.keys() - UNCOMPARED):
            if key not in now:
                yield f"{place}.{key} is gone"
            else:
                yield from _BY_KEY.get(key, differences)(then[key], now[key], f"{place}.{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for number, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{place}[{number}]")
    elif isinstance(then, float) and isinstance(now, int | float):
        if not abs(then - now) <= TOLERANCE:
            yield f"{place} was {then}, and is {now}"
    elif then != now:
        yield f"{place} was {then!r:.200}, and is {now!r:.200}"


def _ranking_differences(then, now, place):
    """Categories that tie may change places, or drop off the end."""
    if not isinstance(then, list):  # the measures of a ranking go by that name too
        yield from differences(then, now, place)
        return
    yield from differences([one["score"] for one in then], [one["score"] for one in now], place)
    by_category = {one["category"]: one for one in now}
    for one in then:
        if one["category"] in by_category or one["score"] > then[-1]["score"] + TOLERANCE:
            category = one["category"]
            yield from differences(one, by_category.get(category), f"{place}[{category}]")


def _stage_differences(then, now, place):
    """A job may gain stages."""
    names = {one["stage"] for one in then}
    return differences(then, [one for one in now if one["stage"] in names], place)


_BY_KEY = {"ranking": _ranking_differences, "stages": _stage_differences}
