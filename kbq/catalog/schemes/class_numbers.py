"""Cuts the class numbers in records to the length of a derived scheme, and nests them."""

import re
from dataclasses import dataclass

from kbq.catalog.schemes import matching
from kbq.formats import marc_vocabularies as marc

DEWEY_DIGITS = 3

# A call number has digits, unlike notes such as "IN PROCESS". LC has no classes I, O, X and Y.
_CALL_NUMBER = re.compile(r"(?!MLC|[IOXY])([A-Z]{1,3})( ?\d{1,4})")
_NUMBER = re.compile(r"[A-Za-z]{0,3}[ .]?\d[\w.-]{0,40}")
_CAPTION = re.compile(r"(?:ddc[: ]\s*)?(\d[\d./']*):?\s+(?:[-–:]\s+)?(\D{3}.*)", re.I)


@dataclass(frozen=True)
class Classification:
    vocabulary: str
    digits: int | None  # None leaves numbers whole, and gives LC classes their letters alone

    @property
    def _is_dewey(self) -> bool:
        return self.vocabulary == marc.DEWEY

    @property
    def _is_lettered(self) -> bool:
        return self.vocabulary in (marc.LCC, marc.NLM)

    def class_of(self, text: str) -> str | None:
        """Gives the class in which this number lies, or None if it is no number."""
        if self._is_dewey:
            text = found[1] if (found := _CAPTION.fullmatch(text)) else text
            within = matching.nearest_first(text, matching.DEWEY)
            return _dewey_cut(within[0], self.digits or DEWEY_DIGITS) if within else None
        if self._is_lettered:
            found = _CALL_NUMBER.match(text)
            # LC's numbers are whole ones: QA76 does not lie within QA7.
            return found and (found[0] if self.digits else found[1])
        if not (found := _NUMBER.match(text)):
            return text if text.isalpha() and text.isupper() else None
        ends = [digit.end() for digit in re.finditer(r"\d", found[0])]
        return found[0][: ends[self.digits - 1]] if self.digits and ends[self.digits :] else text

    def cut(self, number: str) -> str:
        """Gives the class in which that of an earlier version lies now."""
        return self.class_of(number) or number

    def has_caption(self, text: str) -> bool:
        return self._is_dewey and _CAPTION.fullmatch(text) is not None

    def caption_in(self, text: str) -> str | None:
        """Repositories write "510 Mathematics", which names the class if it is not cut."""
        found = self._is_dewey and _CAPTION.fullmatch(text)
        return found[2] if found and found[1] == self.class_of(text) else None

    def above(self, number: str) -> list[str]:
        """Gives the classes in which this one lies, the nearest first."""
        if self._is_dewey:
            lengths = range(len(number.replace(".", "")) - 1, 0, -1)
            broader = [_dewey_cut(number, length) for length in lengths]
        elif self._is_lettered:
            broader = [number.rstrip(" 0123456789"), number[0]]
        else:
            shorter = matching.nearest_first(number, matching.DIGITS)
            broader = [start for start in shorter if number.startswith(start)]
        return [above for above in dict.fromkeys(broader) if above != number]


def _dewey_cut(number: str, digits: int) -> str:
    """A number has three digits at least, and no zero at the end of its decimals."""
    kept = number.replace(".", "")[:digits].ljust(3, "0")
    return f"{kept[:3]}.{kept[3:]}".rstrip("0").rstrip(".") if kept[3:].strip("0") else kept[:3]
