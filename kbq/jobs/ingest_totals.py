"""Adds up what an ingest did, and words it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from kbq.catalog.papers.intake import Outcome
from kbq.db import rejects, schemes
from kbq.db.engine import Tx
from kbq.db.jobs import Job
from kbq.errors import counted
from kbq.records import Json

_COUNTS = (
    *("items", "read", "added", "updated", "unchanged", "rejected", "deleted"),
    *("matched_labels", "unmatched_labels"),
)
_NAMES_KEPT = 200
_SHOWN = 10


def of(outcome: Outcome) -> Json:
    counts: Json = {name: outcome.counts[name] for name in _COUNTS}
    return counts | {"unmatched": outcome.unmatched, "remarks": outcome.remarks}


def added_up(parts: Sequence[Json]) -> Json:
    def commonest(tallies: Iterable[dict[str, int]]) -> dict[str, Any]:
        return dict(sum(map(Counter, tallies), Counter[str]()).most_common(_NAMES_KEPT))

    counts: Json = {name: sum(part[name] for part in parts) for name in _COUNTS}
    return counts | {
        key: commonest(part[key] for part in parts) for key in ("unmatched", "remarks")
    }


def summary(tx: Tx, job: Job, results: Sequence[Json]) -> Json:
    """`results` has the totals of each file that was begun."""
    totals = added_up(results)
    del totals["items"]
    by_file = {file["name"]: one for file, one in zip(job.params["files"], results, strict=False)}
    shown = rejects.of_job(tx, job.id, _SHOWN)
    warnings = [
        f"{one['file']}, {by_file[one['file']]['unit']} {one['line']:,}: {one['cause']}."
        for one in shown
    ]
    if totals["rejected"] > len(shown):
        more = counted(totals["rejected"] - len(shown), "more record")
        warnings.append(f"Rejected {more}. --rejects FILE saves them all.")
    warnings += [f"{counted(n, 'record')}: {text}." for text, n in totals.pop("remarks").items()]
    warnings += [
        f"{name} was read as {result['guessed_encoding']}. If that is wrong, use --encoding."
        for name, result in by_file.items()
        if "guessed_encoding" in result
    ]
    if totals["unmatched_labels"]:
        warnings.append(_unmatched_warning(tx, totals))
    return totals | {"warnings": warnings}


def _unmatched_warning(tx: Tx, totals: Json) -> str:
    labels = counted(totals["unmatched_labels"], "label")
    names = ", ".join(
        f'"{name}" ({n:,})' for name, n in islice(totals["unmatched"].items(), _SHOWN)
    )
    names += ", ..." if len(totals["unmatched"]) > _SHOWN else ""
    if not schemes.all_schemes(tx):
        return f"{labels} will be matched when you run `kbq categories load`: {names}."
    lead = "" if totals["matched_labels"] else "No label matches, so these papers are unlabelled. "
    return f"{lead}{labels} matched no category: {names}. See `kbq categories list`."
