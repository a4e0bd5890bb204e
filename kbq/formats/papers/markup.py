"""Titles, abstracts and subject headings as plain text, without other systems' markup."""

import html
import re
from functools import cache, lru_cache
from typing import Any

from kbq.text import clean

_INLINE = "a|b|i|u|em|strong|sub|sup|inf|span|font|sc|scp|small|tt|italic|bold|underline|monospace"
_BLOCK = "p|br|div|li|ul|ol|h[1-6]|title|sec|label|list|list-item|abstract"
# Only known names count, so that "x<y and y>z" stays as it is.
_ATTRIBUTES = r"""(?:\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'))*\s*/?>"""
_BLOCK_TAG = re.compile(rf"</?(?:\w{{1,9}}:)?(?:{_BLOCK}){_ATTRIBUTES}", re.I)
_INLINE_TAG = re.compile(rf"</?(?:(?:jats|mml|ns\d|xhtml):[\w-]+|{_INLINE}){_ATTRIBUTES}", re.I)
_ENTITY = re.compile(r"&(?:#\d{1,7}|#x[0-9a-fA-F]{1,6}|\w{2,10});")
_HEADING = re.compile(
    r"^\s*(?:<(?:\w+:)?title>\s*(?:abstract|summary)\W{0,3}</(?:\w+:)?title>|abstract\s*[:.—]\s)",
    re.I,
)
_NO_ABSTRACT = re.compile(
    r"\W*(?:no abstract(?: is)?(?: available| provided)?|n/?a|abstract)\W*", re.I
)
_MARKED = r"""\\(?:["'`^~=.]|[cvuHr](?=[ {]))\s?(?:\{\\?[a-zA-Z]\}|\\[ij]\b|[a-zA-Z])"""
_ACCENT = re.compile(rf"\{{{_MARKED}\}}|{_MARKED}")
_LONGEST_LATEX = 20_000  # the parser is slow, and no real abstract is longer
_MESH_QUALIFIERS = frozenset(
    """abnormalities|administration & dosage|adverse effects|agonists|analogs & derivatives|analysis
|anatomy & histology|antagonists & inhibitors|biosynthesis|blood|blood supply|cerebrospinal fluid
|chemical synthesis|chemically induced|chemistry|classification|complications|congenital
|contraindications|cytology|deficiency|diagnosis|diagnostic imaging|diagnostic use|diet therapy
|drug effects|drug therapy|economics|education|embryology|enzymology|epidemiology|ethics|ethnology
|etiology|genetics|growth & development|history|immunology|injuries|innervation|instrumentation
|isolation & purification|legislation & jurisprudence|manpower|metabolism|methods|microbiology
|mortality|nursing|organization & administration|parasitology|pathogenicity|pathology
|pharmacokinetics|pharmacology|physiology|physiopathology|poisoning|prevention & control|psychology
|radiation effects|radiography|radionuclide imaging|radiotherapy|rehabilitation|secondary|secretion
|standards|statistics & numerical data|supply & distribution|surgery|therapeutic use|therapy
|toxicity|transmission|transplantation|trends|ultrasonography|ultrastructure|urine|utilization
|veterinary|virology""".replace("\n", "").split("|")
)
_OVID_QUALIFIER = re.compile(r"[a-z]{2} \[[^\[\]]+\]")  # as in "dt [Drug Therapy]"
_COCHRANE_QUALIFIERS = re.compile(r" \[([^\[\]]{1,300})\]$")  # as in "Pain [*therapy, etiology]"
_STAR = re.compile(r"(?:^|[/\[])\s?\*\s?\w")


def plain_text(text: str, markup: str = "") -> str:
    if markup == "accents":
        text = _ACCENT.sub(lambda accent: _letter(accent[0]), text)
    elif markup and re.search(r"[\\{}$]|--|``", text):
        text = _from_latex(text) if len(text) <= _LONGEST_LATEX else _roughly_from_latex(text)
    text = without_entities(text)
    if "<" in text:
        text = _INLINE_TAG.sub("", _BLOCK_TAG.sub(" ", text))
    return clean(text)


def without_entities(text: str) -> str:
    if "&" in text:  # some systems escape their tags, and some do so twice
        for _ in range(2):
            text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return text


def name_text(text: str, markup: str = "") -> str:
    """Names are many, and few have more LaTeX than an accent, which spares the slow parser."""
    if markup == "latex" and "\\" not in (rough := _roughly_from_latex(text)):
        return plain_text(rough)
    return plain_text(text, markup)


def abstract_text(text: str, markup: str = "") -> str:
    text = plain_text(_HEADING.sub("", text), markup)
    return "" if _NO_ABSTRACT.fullmatch(text) else text


def _from_latex(text: str) -> str:
    # Exports leave these unescaped, and LaTeX would drop them, or the rest of the line.
    text = re.sub(r"(?<!\\)([%&#])", r"\\\1", text)
    if len(re.findall(r"(?<!\\)\$", text)) % 2 or re.search(r"\$\d[^$\\^_=]*\s\$\d", text):
        text = re.sub(r"(?<!\\)\$", r"\\$", text)  # money, not mathematics
    try:
        return str(_converter().latex_to_text(text))
    except Exception:  # pylatexenc fails in many ways on macros that lack their arguments
        return _roughly_from_latex(text)


def _roughly_from_latex(text: str) -> str:
    return re.sub(r"[{}]", "", _ACCENT.sub(lambda accent: _letter(accent[0]), text))


@lru_cache(maxsize=1000)
def _letter(accent: str) -> str:
    return str(_converter().latex_to_text(accent))


@cache
def _converter() -> Any:
    import logging

    from pylatexenc import latex2text

    logging.getLogger("pylatexenc").setLevel(logging.ERROR)
    context = latex2text.get_default_latex_context_db()
    names = {
        "LaTeX": "LaTeX",
        "TeX": "TeX",
        "textquotesingle": "'",
        "textless": "<",
        "textgreater": ">",
    }
    macros = [latex2text.MacroTextSpec(name, text) for name, text in names.items()]
    macros += [latex2text.MacroTextSpec(n, discard=False) for n in ("texttt", "textsf", "mbox")]
    context.add_context_category("names", macros=macros, prepend=True)
    return latex2text.LatexNodes2Text(context, strict_latex_spaces="macros")


def bare_heading(heading: str) -> str:
    """Take the star and the qualifiers off "*Heading/qualifier", as no scheme's names have them."""
    if heading.endswith("]") and (listed := _COCHRANE_QUALIFIERS.search(heading)):
        qualifiers = [qualifier.strip(" *") for qualifier in listed[1].split(",")]
        heading = heading[: listed.start()] if all(map(_is_qualifier, qualifiers)) else heading
    if "*" not in heading and "/" not in heading:
        return heading
    parts = heading.strip().split("/")
    while len(parts) > 1 and _is_qualifier(parts[-1].strip(" *")):
        parts.pop()
    return re.sub(r"^\*\s?(?=\w)", "", "/".join(parts))


def is_major_heading(heading: str) -> bool:
    return "*" in heading and bool(_STAR.search(heading.strip()))


def _is_qualifier(text: str) -> bool:
    return text.replace(" and ", " & ") in _MESH_QUALIFIERS or bool(_OVID_QUALIFIER.fullmatch(text))
