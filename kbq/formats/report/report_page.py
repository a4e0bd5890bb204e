"""The report as one HTML page, with no scripts and nothing to fetch."""

import math
from pathlib import Path

from kbq.results.report import Report


def render(report: Report) -> str:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": lambda value: f"{value:,}",
        "percent": _percent,
        "log10": lambda value: math.log10(max(value, 1)),
    }
    return environment.get_template("report.html").render(vars(report))


def _percent(share: float, digits: int = 0) -> str:
    return f"{share:.{digits}%}"
