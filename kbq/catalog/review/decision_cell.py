"""What a cataloguer has typed under `decision`, such as `ok|-#2|Databases`.

A suggestion's number has a #, so that no id is taken for it and no spreadsheet makes it a date.
"""

import re
from dataclasses import dataclass

from kbq.catalog.schemes.scheme import Scheme
from kbq.errors import BadInputError, KbqError

_MINUS = "\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}-"  # spreadsheets correct one to another
_SCORE = re.compile(r" \(\d+%\)$")
_NUMBER = re.compile(r"#(\d{1,4})")
_NUMBERED = re.compile(r"(?:^| \| )#(\d{1,4}) ")
_BEFORE_A_MARK = re.compile(rf"(?<![+{_MINUS}]) (?=[#+{_MINUS}])")


@dataclass(frozen=True)
class Offer:
    """What a row of a sheet showed."""

    scheme: Scheme
    suggested: list[str]
    shown: str  # its cells `names` and `alternatives`, with " | " between them

    def chosen(self, decision: str) -> list[str]:
        if decision.casefold() == "none":
            return []
        if not (terms := [term for part in parts(decision) for term in self._terms(part)]):
            raise BadInputError(f'"{decision}" is no decision. Type ok, none or categories.')
        rejections = [term for term in terms if term[0] in _MINUS and not self._is_category(term)]
        accepted = [tag for term in terms if term not in rejections for tag in self._accepted(term)]
        rejected = [self._one(term[1:].strip()) for term in rejections]
        if not accepted:
            raise BadInputError(f'"{decision}" only rejects. Type none, or ok|{terms[0]}.')
        self._check_minus_signs(terms, accepted)
        for term, tag in zip(rejections, rejected, strict=True):
            if tag not in accepted and not _NUMBER.search(term) and f" {tag}: " not in self.shown:
                raise BadInputError(f'"{term}" rejects {tag}, which this row does not suggest.')
        return [tag for tag in accepted if tag not in rejected]

    def _terms(self, part: str) -> list[str]:
        """People also put commas, semicolons and spaces between terms, and names contain those."""
        if self._is_category(part):
            return [part]
        pieces = [piece.strip() for piece in re.split("[,;]", part) if piece.strip()]
        words = [word for piece in pieces for word in _BEFORE_A_MARK.split(piece)]
        return next((some for some in (pieces, words) if all(map(self._is_term, some))), [part])

    def _is_term(self, text: str) -> bool:
        bare = text[1:].strip() if text[0] in f"+{_MINUS}" else text
        named = self._is_category(text) or self._is_category(bare)
        return named or text.casefold() == "ok" or bool(_NUMBER.fullmatch(bare))

    def _is_category(self, text: str) -> bool:
        return bool(self.scheme.match(text))

    def _accepted(self, term: str) -> list[str]:
        if term.casefold() == "ok":
            if not self.suggested:
                raise BadInputError(
                    '"ok" accepts a suggestion, and this row has none. Name a category.'
                )
            return self.suggested
        if term[0] == "+" and not self._is_category(term):
            literal = term[1:].strip()
            return [self._named(literal) if self._is_category(literal) else self._one(literal)]
        return [self._one(term)]

    def _check_minus_signs(self, terms: list[str], accepted: list[str]) -> None:
        for term in terms:
            if term[0] in _MINUS and self._is_category(term) and self._is_category(term[1:]):
                tag = self._named(term[1:])
                if tag in accepted and tag in self.suggested:
                    raise BadInputError(
                        f'"{term}" is a category, and could also reject {tag}. '
                        f"Type +{term} to add it, or -#{self.suggested.index(tag) + 1} to reject."
                    )

    def _one(self, text: str) -> str:
        if not (number := _NUMBER.fullmatch(text)):
            return self._named(text)
        if not self._is_category(text):
            return self._at(int(number[1]))
        if f"{text} " in self.shown and self._at(int(number[1])) != self._named(text):
            raise BadInputError(
                f'"{text}" is a category, and the number of another. '
                f"Type +{text} for the first, or {self._at(int(number[1]))} for the second."
            )
        return self._named(text)

    def _at(self, number: int) -> str:
        _, *found = _NUMBERED.split(self.shown)
        text = dict(zip(map(int, found[::2]), found[1::2], strict=True)).get(number)
        # The id tells namesakes apart, unless someone has edited the cell `suggested`.
        for tag in self.suggested[number - 1 : number] if number else ():
            category = self.scheme.category(tag)
            if text is None or _SCORE.sub("", text) in (category.name, *category.former_names):
                return tag
        if text is None:
            raise BadInputError(f"This row has no suggestion #{number}.")
        return self._named(text)

    def _named(self, name: str) -> str:
        """It may be copied from the sheet, as in "#3 cs.DB: Databases (31%)"."""
        plain = _SCORE.sub("", _NUMBERED.sub("", name, count=1))
        ids = (plain[: colon.start()] for colon in re.finditer(": ", plain))
        try:
            return self.scheme.find(next(filter(self._is_category, (name, plain, *ids)), name)).id
        except KbqError as error:
            other = f"#{name} for that suggestion" if name.isdecimal() else "ok or none"
            raise BadInputError(f"{error} Or type {other}.") from error


def parts(cell: str) -> list[str]:
    return [part.strip() for part in cell.split("|") if part.strip()]
