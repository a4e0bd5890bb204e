"""The parts of the heading in a MARC field, whether of a work's record or of an authority's."""

import re
from functools import partial
from typing import Any

from kbq.formats import marc_vocabularies as vocabularies
from kbq.formats.papers import markup
from kbq.subjects import SUBDIVISIONS, Form

# The subfields of a name. The others say its role, or link it to something.
_TITLE = "fghklmnoprst"
_NAME_CODES = {
    "600": f"abcdjq{_TITLE}",
    "610": f"abcd{_TITLE}",
    "611": f"acdeq{_TITLE}",
    "630": f"ad{_TITLE}",
    "647": "acdg",
    "650": "abcdg",
    "662": "abcdfgh",
}
USUAL_INDICATORS = {"600": "1", "610": "2", "611": "2", "630": "0"}  # the first, of names
_UNLINKED_CHAIN_KINDS = {"z": "648", "f": vocabularies.GENRES, "g": "651"}  # in $A
_FROM_UNIMARC = {"j": "v", "y": "z", "z": "y", "f": "d"}
_ABBREVIATION = re.compile(
    r"(?:\b(?:etc|Inc|Co|Corp|Ltd|Bros|Dept|Assn|Jr|Sr|Mrs|cent|ca|e\. ?V)|\. ?[A-Z]|\.\.)\.$"
)
_INITIAL = re.compile(r"\b\w\.$")


def forms_of(
    field: Any, tag: str, vocabulary: str, *, unimarc: bool = False, stopped: bool = True
) -> list[Form]:
    """Read pymarc's field as one of this tag. It has one heading, unless it repeats $a.

    An authority record's heading is not `stopped`: a full stop at its end is its own.
    """
    kind = _kind_in_chain(field) if tag == vocabularies.CHAINS else tag
    own = "abcdf" if unimarc and kind in USUAL_INDICATORS else "a" if unimarc else None
    own = own or _NAME_CODES.get(kind, "a" if vocabularies.is_local(kind) else "ag")
    mains: list[list[tuple[str, str]]] = []
    subdivisions: list[tuple[str, str]] = []
    tidy = partial(unstopped, kind=kind) if stopped else str
    for code, value in map(_as_today, field.subfields):
        if not (code.islower() and (text := markup.plain_text(value))):
            continue
        part = (_FROM_UNIMARC.get(code, code) if unimarc else code), text
        if code == "z" and vocabulary == vocabularies.GND and mains and not subdivisions:
            mains[-1].append(("Z", text))
        elif part[0] in SUBDIVISIONS or (code == "g" and code in own and subdivisions):
            subdivisions = _with_subdivision(subdivisions, part[0], tidy(text))
        elif code == "a" and mains and subdivisions and vocabulary == vocabularies.LCSH:
            subdivisions = _with_subdivision(subdivisions, "x", tidy(text))  # a slip for $x
        elif code == "a" and not (mains and kind in USUAL_INDICATORS):
            mains.append([("a", markup.bare_heading(text))])
        elif (unimarc, kind, code) == (True, "600", "b") and mains:  # the forename
            mains[-1][0] = "a", f"{mains[-1][0][1].rstrip(',')}, {text}"
        elif code in own and mains:
            mains[-1].append(part)
    indicator = USUAL_INDICATORS.get(kind, " ")
    if kind in USUAL_INDICATORS and kind == tag and field.indicator1.isdigit() and not unimarc:
        indicator = field.indicator1
    closed = ([*main[:-1], (main[-1][0], tidy(main[-1][1]))] for main in mains)
    return [Form(kind, indicator, (*main, *subdivisions)) for main in closed if main[0][1]]


def authority_form(field: Any, vocabulary: str = "") -> Form | None:
    """Read a heading of an authority record, such as its 150, as works' records have it."""
    if (tag := f"6{field.tag[1:]}") not in vocabularies.HEADINGS:
        return None
    form = next(iter(forms_of(field, tag, vocabulary, stopped=False)), None)
    if form and tag == "630":  # there the second indicator counts the characters that do not sort
        return Form(tag, field.indicator2 if field.indicator2.isdigit() else "0", form.subfields)
    return form


def unstopped(text: str, kind: str = "") -> str:
    """Take off the punctuation that ends a field, but not the full stop of an abbreviation."""
    text = text.rstrip(" ,;:/=")
    is_own = _ABBREVIATION.search(text) or (kind == "600" and _INITIAL.search(text))
    return text if is_own else text.removesuffix(".").rstrip()


def _with_subdivision(
    earlier: list[tuple[str, str]], code: str, text: str
) -> list[tuple[str, str]]:
    if code == "g":
        return [*earlier[:-1], (earlier[-1][0], f"{earlier[-1][1]} ({text})")]
    return [*earlier, (code, text)] if text else earlier


def _as_today(subfield: tuple[str, str]) -> tuple[str, str]:
    """Older records have GND's qualifier in $9."""
    code, value = subfield
    return ("g", value[2:]) if code == "9" and value.startswith("g:") else subfield


def _kind_in_chain(field: Any) -> str:
    linked = vocabularies.CHAIN_KINDS.get(field.get("D", ""))
    return linked or _UNLINKED_CHAIN_KINDS.get(field.get("A", ""), vocabularies.TOPICS)
