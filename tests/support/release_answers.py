"""Asks a library a recorded question, and compares its answer with a release's."""

import csv
import io
import json

from tests.support import CHECKOUT
from tests.support.serving import serving

RELEASED = CHECKOUT / "tests" / "released"
# Processors round differently, and vectors are stored in 16 bits.
TOLERANCE = 0.002
# Advice for people, and what depends on the day.
UNCOMPARED = {"warnings", "findings", "next_steps", "made_at", "overdue"}


def answer(library, command):
    if command[0] == "serve":
        return _replies(library, command[1:])
    if command[0] != "export":
        return library.ask(*command)
    output = library.run(*command).stdout
    if "jsonl" in command:
        return [json.loads(line) for line in output.splitlines()]
    return list(csv.DictReader(io.StringIO(output.removeprefix("\ufeff"))))


def _replies(library, requests):
    with serving(library) as site:
        replies = [site.client(**headers).get(path) for headers, path in requests]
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
