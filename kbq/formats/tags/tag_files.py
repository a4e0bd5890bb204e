"""Tags out, as CSV for people and as JSON Lines for programs."""

import csv
import json
from collections.abc import Iterable
from typing import IO

from kbq.records import Json, Tagged

_COLUMNS = (
    *("id", "title", "categories", "names", "score", "status", "reason", "model", "withdrawn"),
    "reviewer",
)


def write_csv(tagged: Iterable[Tagged], out: IO[str]) -> None:
    writer = csv.writer(out)
    writer.writerow(_COLUMNS)
    for paper in tagged:
        verdict = paper.verdict
        scores = (
            ranked.score for ranked in verdict.ranking if [ranked.category] == verdict.tags[:1]
        )
        names = "|".join(category.name for category in paper.categories)
        texts = (paper.id, paper.title, "|".join(verdict.tags), names)
        writer.writerow(
            [
                *map(not_a_formula, texts),
                "" if verdict.status in ("confirmed", "catalogued") else next(scores, ""),
                verdict.status,
                not_a_formula(verdict.reason or ""),
                paper.model,
                not_a_formula("|".join(category.id for category in paper.withdrawn)),
                not_a_formula(paper.reviewer or ""),
            ]
        )


def write_jsonl(tagged: Iterable[Tagged], out: IO[str]) -> None:
    out.writelines(json.dumps(as_json(paper)) + "\n" for paper in tagged)


def as_json(paper: Tagged) -> Json:
    return {
        "id": paper.id,
        "title": paper.title,
        "categories": paper.verdict.tags,
        "ranking": [
            suggestion._asdict() | {"heading": heading, "field": field}
            for suggestion in paper.verdict.ranking
            for heading, field in [paper.heading_of(suggestion.category)]
        ],
        "status": paper.verdict.status,
        "reason": paper.verdict.reason,
        "model": paper.model,
        "withdrawn": [category.id for category in paper.withdrawn],
        "reviewer": paper.reviewer,
    }


def not_a_formula(text: str) -> str:
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
