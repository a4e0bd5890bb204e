"""Finds the category or the whole heading that a person has typed."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from kbq.catalog.schemes import matching
from kbq.catalog.schemes.headings import MOST_SUBDIVISIONS, joined, with_codes
from kbq.catalog.schemes.typed_headings import SUBFIELD, TypedHeading
from kbq.errors import BadInputError, NotFoundError, closest
from kbq.records import MAX_ID_LENGTH, Category, match_key

if TYPE_CHECKING:
    from kbq.catalog.schemes.scheme import Scheme

_LIKE_NAMES = 300  # among which the closest to an unknown name is sought
_NAMESAKES_SHOWN = 20


def find(scheme: "Scheme", name: str) -> Category:
    """Of namesakes in two languages, the shown name wins."""
    if category := known(scheme, name):
        return category
    typed = TypedHeading.of(name)
    if scheme.subdivisions and typed.parts[0] != name.strip():
        return _composed(scheme, find(scheme, typed.parts[0]), typed.parts[1:], typed.codes)
    called = (found for found in scheme.by_row.called([name]).values() if not found.retired)
    key, live = match_key(name), sorted(called, key=lambda category: category.id)
    namesakes = [category for category in live if match_key(category.name) == key]
    if len(namesakes) == 1:
        return namesakes[0]
    if namesakes := namesakes or [
        category for category in live if matching.is_called(category, name)
    ]:
        ids = ", ".join(category.id for category in namesakes[:_NAMESAKES_SHOWN])
        raise BadInputError(f'"{name}" names several categories. Use an id: {ids}.')
    if typed.parts[1:] and known(scheme, typed.parts[0]):
        raise NotFoundError(
            f'Unknown category "{name}". To build such headings, run '
            "`kbq categories set --subdivisions`."
        )
    like = [text for category in _like(scheme, name) for text in (category.id, category.name)]
    raise NotFoundError(
        f'Unknown category "{name}".{closest(name, like)} See `kbq categories list`.'
    )


def codes_typed(scheme: "Scheme", names: Iterable[str]) -> dict[str, str]:
    """Gives by tag the subfields that were typed in these names, as in "Courts $z Alaska"."""
    typed = {name: TypedHeading.of(name).codes for name in names if scheme.subdivisions}
    return {find(scheme, name).id: codes for name, codes in typed.items() if codes.strip()}


def tag_as_typed(scheme: "Scheme", name: str) -> str:
    """Gives the tag with any subfields that were typed, so that a form can hand them on."""
    tag = find(scheme, name).id
    if not (codes := codes_typed(scheme, [name]).get(tag)):
        return tag
    main, subdivisions = scheme.split(tag)
    coded = zip(codes.rjust(len(subdivisions))[-len(subdivisions) :], subdivisions, strict=False)
    return joined(main, (text if code == " " else f"${code}{text}" for code, text in coded))


def known(scheme: "Scheme", name: str) -> Category | None:
    """Gives the one category that the name means, or the heading that starts with one."""
    if (category := _listed(scheme, name)) or not scheme.subdivisions:
        return category
    parts, codes, _ = TypedHeading.of(name)
    for end in range(min(len(parts), MOST_SUBDIVISIONS), 0, -1):
        if start := _listed(scheme, "--".join(parts[:end])):
            return _composed(scheme, start, parts[end:], codes)
    return scheme.get(name)


def _listed(scheme: "Scheme", name: str) -> Category | None:
    if (row := scheme.by_row.row_of(name) or scheme.match(name)) is None:
        return None
    # A derived category's id is its name, which has gone on to its successor.
    category = scheme.by_row[row]
    return (category.derived and scheme.successor(category)) or category


def _composed(scheme: "Scheme", start: Category, subdivisions: list[str], codes: str) -> Category:
    whole = joined(start.name, subdivisions)
    if len(subdivisions) > MOST_SUBDIVISIONS or len(whole) > MAX_ID_LENGTH:
        raise BadInputError(
            f'"{whole[:80]}..." is too long. A heading may have {MOST_SUBDIVISIONS} subdivisions, '
            f"and {MAX_ID_LENGTH} characters."
        )
    new = scheme.headings.unused(subdivisions)
    if stray := next(filter(None, map(SUBFIELD.search, new)), None):
        raise BadInputError(
            f'"{stray.string}" has the subfield {stray[0]}. Take it out: only $v, $x, $y and $z '
            "can follow a main heading."
        )
    mains = scheme.headings.named(new)
    spelled = (mains[text].name if text in mains else _capitalised(text) for text in subdivisions)
    return with_codes(scheme.category(scheme.composed(start.id, spelled)), codes)


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:] if text.islower() else text


def _like(scheme: "Scheme", name: str) -> list[Category]:
    if scheme.size <= 10 * _LIKE_NAMES:
        return scheme.live
    starts = (name[: len(name) * share // 4] for share in (3, 2, 1))
    found = (scheme.by_row.completions(start, _LIKE_NAMES) for start in starts)
    return [category for by_row in found for category in by_row.values() if not category.retired]
