"""Pairs a record's titles and abstracts by their language."""

from collections.abc import Sequence
from typing import NamedTuple

from kbq import languages
from kbq.records import Version

# Beside an abstract, a text this much shorter is a note on funding or extent, and no translation.
_SHORTER = 3
_FEWEST_BYTES = 40  # of a text whose language can be told, where it may be a mere name


class Marked(str):
    """A value whose file says what language it is in."""

    __slots__ = ("language",)
    language: str


class Wording(NamedTuple):
    language: str | None
    title: str | None
    abstract: str | None
    versions: tuple[Version, ...] | None = None


def marked(text: str, language: object) -> str:
    if not isinstance(language, str) or not language or isinstance(text, Marked):
        return text
    value = Marked(text)
    value.language = language
    return value


def mark_of(text: str) -> str | None:
    return text.language if isinstance(text, Marked) else None


def paired(
    titles: Sequence[str], abstracts: Sequence[str], parts: int, stated: str | None
) -> Wording:
    """The best values come first. So many `parts` of the abstracts belong together."""
    if stated and _original_script(titles) and not languages.is_written_in_latin(stated):
        return as_catalogued(titles, abstracts, parts, stated)
    title = titles[0] if titles else None
    abstract = " ".join(abstracts[:parts]) or None
    if len(titles) > 1 or len(abstracts) > 1:
        by_abstract = _abstracts_by_language(abstracts, parts)
        by_title = _titles_by_language(titles, list(by_abstract), stated)
        if len(by_title) > 1 or len(by_abstract) > 1:
            whole = [language for language in by_title if language in by_abstract]
            main = stated if stated in whole else next(iter(whole), None)
            if main:
                title, abstract = by_title.pop(main), by_abstract.pop(main)
            else:  # no language has both, so the first of each stay together
                main = next(iter(by_abstract or by_title))
                abstract = by_abstract.pop(main, abstract)
                by_title = {
                    language: text for language, text in by_title.items() if text is not title
                }
            versions = (
                Version(language, by_title.get(language, ""), by_abstract.get(language, ""))
                for language in by_title | by_abstract
            )
            return Wording(main or stated, title, abstract, tuple(versions))
    return Wording(stated or _marked_language([*abstracts[:1], *titles[:1]]), title, abstract)


def as_catalogued(
    titles: Sequence[str], abstracts: Sequence[str], parts: int, stated: str | None
) -> Wording:
    """A catalogue's first title is the work's own, its language is sure, and no title is lost."""
    title, original = next(iter(titles), None), _original_script(titles)
    language = stated or languages.detect(original or "")
    abstract = " ".join(abstracts[:parts]) or None
    others = _abstracts_by_language(abstracts, parts) if len(abstracts) > 1 else {}
    if len(others) > 1:
        guess = languages.detect(title or "")
        language = language or (guess if guess in others else next(iter(others)))
        abstract = others.pop(language if language in others else next(iter(others)))
    else:
        others = {}
    versions = []
    for text in titles[1:]:
        if text is original and language and not languages.is_written_in_latin(language):
            code: str | None = language
        else:
            # A romanised title looks a little like any language.
            least = languages.SURE if original and languages.is_latin(text) else languages.LIKELY
            code = _code(text) or languages.detect(text, least)
        versions.append(Version(code or "", str(text), others.pop(code or "", "")))
    versions += (Version(code, "", text) for code, text in others.items())
    language = language or _marked_language([*titles[:1], *abstracts[:1]])
    return Wording(language, title, abstract, tuple(versions) or None)


def _original_script(titles: Sequence[str]) -> str | None:
    """Find the title in another script that a first one in Latin letters may be a spelling of."""
    if len(titles) > 1 and languages.is_latin(titles[0]):
        return next((title for title in titles if not languages.is_latin(title)), None)
    return None


def _abstracts_by_language(abstracts: Sequence[str], parts: int) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    language, longest = None, max(map(len, abstracts), default=0)
    for place, (text, mark) in enumerate(zip(abstracts, _marks(abstracts), strict=True)):
        is_note = _SHORTER * len(text) < longest and not (mark and place < parts)
        if not place:
            language = mark or languages.detect(text)
        elif not is_note and (mark or len(text.encode()) >= _FEWEST_BYTES):
            language = mark or languages.detect(text, languages.SURE) or language
        elif place >= parts:
            continue
        if not language:  # of the first, which the others would push out
            return {}
        if place < parts or language not in found:
            found.setdefault(language, []).append(text)
    return {language: " ".join(texts) for language, texts in found.items()}


def _titles_by_language(
    titles: Sequence[str], of_abstracts: list[str], stated: str | None
) -> dict[str, str]:
    """A title is too short to show its language for certain, unless an abstract bears it out."""
    found: dict[str | None, str] = {}
    for title, mark in zip(titles, _marks(titles), strict=True):
        guess = mark or languages.detect(title)
        trusted = mark or guess in of_abstracts
        found.setdefault(guess if trusted else languages.detect(title, languages.SURE), title)
    if titles and found.get(None) is titles[0]:
        untitled = (code for code in (stated, *of_abstracts) if code and code not in found)
        if (language := next(untitled, None)) is None:
            return {(stated or next(iter(of_abstracts), "")): titles[0]}
        found = {language: titles[0]} | found
    return {language: title for language, title in found.items() if language}


def _marks(texts: Sequence[str]) -> list[str | None]:
    """One mark on several values is a form's default, and tells nothing."""
    marks = list(map(_code, texts))
    return marks if len(marks) == 1 or len(set(marks)) > 1 else [None] * len(marks)


def _marked_language(texts: Sequence[str]) -> str | None:
    mark = next(filter(None, map(_code, texts)), None)
    # Repositories mark as English whatever nobody has marked.
    return languages.detect(texts[0], languages.SURE) or mark if mark == "en" else mark


def _code(text: str) -> str | None:
    return languages.code_of(mark_of(text) or "") if isinstance(text, Marked) else None
