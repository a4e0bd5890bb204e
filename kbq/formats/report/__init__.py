"""The report as HTML, with no scripts and nothing to fetch."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from kbq.errors import counted
from kbq.languages import name_of
from kbq.results.measures import FREQUENCIES
from kbq.results.report import CategoryQuality, NextStep, Report

if TYPE_CHECKING:
    from jinja2 import Environment

_TEMPLATES = Path(__file__).with_name("templates")
STYLESHEET = _TEMPLATES / "report.css"  # its rules touch nothing outside the report


def render(report: Report) -> str:
    """Render a page that stands alone."""
    return _environment().get_template("page.html").render(vars(report), button=None)


def render_body(report: Report, button: Callable[[NextStep], str] | None) -> str:
    """Render one element, without the inline style that a strict security policy would block."""
    return _environment().get_template("report.html").render(vars(report), button=button)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["FREQUENCIES"] = FREQUENCIES
    environment.filters |= {
        "number": lambda value: f"{value:,}",
        "counted": counted,
        "percent": _percent,
        "points": lambda change: f"{100 * change:+.1f}",
        "language": name_of,
        "log10": lambda value: math.log10(max(value, 1)),
        "by_size": _by_size,
    }
    return environment


def _percent(share: float | None, digits: int = 0) -> str:
    return "–" if share is None else f"{share:.{digits}%}"


def _by_size(categories: Sequence[CategoryQuality]) -> list[tuple[float, float, int]]:
    """Give mean training papers, mean F1 and the number of categories for each doubling."""
    groups = defaultdict[int, list[CategoryQuality]](list)
    for category in categories:
        groups[category.training_papers.bit_length()].append(category)
    return [
        (
            fmean(category.training_papers for category in group),
            fmean(category.f1 for category in group),
            len(group),
        )
        for _, group in sorted(groups.items())
    ]
