"""Finds out in which languages a scheme has its names."""

from collections import Counter

from kbq import languages
from kbq.catalog.schemes.scheme import Scheme
from kbq.errors import ArgumentError

_SAMPLE = 50


def languages_of(scheme: Scheme) -> list[str]:
    """Returns the languages of a scheme's names, the shown one first, detected if unstated."""

    def find() -> list[str]:
        shown, stated = Counter[str](), set[str]()
        for category in scheme.live:
            names = category.names()
            stated.update(names)
            shown.update(code for code, name in names.items() if name == category.name)
        first = scheme.language or max(
            shown, key=lambda code: (shown[code], code == "en"), default=""
        )
        if not first:
            sample = ". ".join(category.name for category in scheme.live[:_SAMPLE])
            first = languages.detect(sample, languages.SURE) or "en"
        return [first, *sorted(stated - {"", first})]

    return scheme.by_row.derived("languages", find)


def check_language(scheme: Scheme, wanted: str | None) -> str | None:
    """Returns the language's code. Raises unless the scheme has names in it."""
    if wanted is None:
        return None
    known = languages_of(scheme)
    if (code := wanted if wanted in known else languages.code_of(wanted)) not in known:
        raise ArgumentError(
            f'the scheme "{scheme.name}" has no names in "{wanted}". It has: {", ".join(known)}.',
            "language",
        )
    return code
