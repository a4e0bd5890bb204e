"""A PDF's title, its abstract and the text of its first pages, less any lists of contents."""

import re
import threading
from contextlib import closing
from typing import NamedTuple

from kbq.errors import InputError
from kbq.formats.papers import pdf_title
from kbq.records import MAX_FULL_TEXT
from kbq.text import clean
from kbq.tokens import split_words

LONGEST_TITLE = 300
_MOST_PAGES = 50
_FRONT_MATTER = 25  # pages, in which an abstract is looked for
_FEWEST_LETTERS = 20  # a scan may have a page number or a stamp as text
_LONGEST_ABSTRACT, _TITLE_PAGE = 4000, 1000  # in characters
_FEWEST_ENTRIES = 4
_NO_TITLE = re.compile(
    r"\S*|.*\.\w{2,4}|Microsoft \w+ - .*|untitled.*|.*\b(?:template|vorlage)"
    r"|(?:\S+ ){0,2}(?:thesis|dissertation)(?: title)?|(?:your |the )?title(?: \S+){0,3}",
    re.I,
)
# PDFium marks where it has joined a word that was hyphenated.
_JOINED = re.compile("[\x02\ufffe](?:\r\n)?")
_LEADERS = re.compile(r"(?:[.·…_] ?){5}\s{0,9}(?:\d{1,4}|[ivxlc]{1,7})\s*$|(?:[.·…] ?){12}", re.I)
_PAGE_NUMBER = re.compile(r"\s(?:\d{1,4}|[ivxlc]{1,7})\s*$")
_SECTION_NUMBER = re.compile(
    r"\s*(?:\d{1,2}(?:\.\d{1,2})*\.?|chapter|kapitel|fig\w*\.?|tab\w*\.?) \D", re.I
)
_LISTS = (
    r"(?:table of )?contents|list of (?:figures|tables)|inhalt|\w+verzeichnis|table des matières"
    r"|sommaire|[íi]ndice(?: general)?|sumário|inhoud(?:sopgave)?|innehåll\w*|sisällys\w*"
)
_LIST_HEADING = re.compile(rf"\s*(?:{_LISTS})\s*", re.I)
_ABSTRACTS = (
    r"abstract(?: of(?: the)? (?:thesis|dissertation))?|(?:executive )?summary|zusammenfassung"
    r"|kurzfassung|résumé|resum(?:en|o)|riassunto|samenvatting|sammanfattning|sammendrag"
    r"|tiivistelmä|streszczenie|abstra[kc]t|özet|аннотация|реферат|摘 ?要|要 ?旨|초 ?록"
)
_HEADING_END = r"(?:[ \t]*[.:：—–][ \t]*|[ \t]*$)"
_ABSTRACT = re.compile(rf"^[ \t]*(?=[^a-z])(?i:{_ABSTRACTS}){_HEADING_END}", re.M)
_AFTER_ABSTRACT = re.compile(
    rf"^[ \t]*(?:[1I]\.? +)?(?=[^a-z])(?i:{_ABSTRACTS}|{_LISTS}|key ?words|index terms"
    r"|schl\w+wörter|mots[- ]cl[ée]f?s|pala[bv]ras[- ]c[lh]aves?|avainsanat|introduction"
    rf"|einleitung|preface|vorwort|acknowledge?ments?|danksagung|remerciements){_HEADING_END}"
    r"|(?<=[.!?。])\s*(?:\n\s*(?:\d+|[ivx]+)\s*)?\f",  # a page that ends with a sentence
    re.M,
)
_PDFIUM = threading.Lock()  # it may not be entered by two threads


class PdfText(NamedTuple):
    title: str  # empty if none stands out
    abstract: str
    text: str


def read(content: bytes) -> PdfText:
    import pypdfium2

    text = shown = ""
    letters, has_abstract = 0, False
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(content)) as pdf:
            stated = clean(pdf.get_metadata_value("Title"))
            for number in range(min(len(pdf), _MOST_PAGES)):
                if len(text) >= 2 * MAX_FULL_TEXT and (has_abstract or number >= _FRONT_MATTER):
                    break
                page = pdf[number].get_textpage()
                whole = _JOINED.sub("", page.get_text_range()[: 4 * MAX_FULL_TEXT])
                shown = shown or (pdf_title.title_of(page) if letters < _TITLE_PAGE else "")
                letters += sum(map(str.isalpha, whole))
                text += (kept := _without_contents(whole)) + "\n\f\n"
                has_abstract = has_abstract or bool(_ABSTRACT.search(kept))
    except (pypdfium2.PdfiumError, UnicodeError) as error:
        if re.search("password|security", str(error), re.I):
            raise InputError("the PDF is encrypted; save it without a password") from error
        raise InputError("the PDF is damaged, or no PDF at all") from error
    if letters < _FEWEST_LETTERS:
        raise InputError("the PDF has no text, so it may be a scan; run OCR on it first")
    return PdfText(_better_title(stated, shown), *_with_abstract(text))


def _better_title(stated: str, shown: str) -> str:
    """The title in a PDF's properties may be a file's name, a template's, or a first line."""
    words = split_words(stated)
    is_cut = len(shown) > len(stated) and split_words(shown)[: len(words)] == words
    usable = len(stated) <= LONGEST_TITLE and not (_NO_TITLE.fullmatch(stated) or is_cut)
    return stated if usable else shown if len(shown) <= LONGEST_TITLE else ""


def _without_contents(page: str) -> str:
    lines = list(filter(str.strip, page.splitlines()))
    entries = [line for line in lines if _PAGE_NUMBER.search(line[-20:])]
    numbered = sum(bool(_SECTION_NUMBER.match(line)) for line in entries)
    has_heading = any(map(_LIST_HEADING.fullmatch, lines[:5]))
    is_list = 2 * len(entries) > len(lines) and (has_heading or numbered >= _FEWEST_ENTRIES)
    led = {line for line in lines if _LEADERS.search(line)}
    if not (is_list or led):
        return "\n".join(lines)
    listed = led.union(entries if is_list else ())
    return "\n".join(
        line for line in lines if line not in listed and not _LIST_HEADING.fullmatch(line)
    )


def _with_abstract(text: str) -> tuple[str, str]:
    """Give the abstract, and the text without whatever would keep that out of its stored start."""
    for heading in _ABSTRACT.finditer(text):
        rest = text[heading.end() : heading.end() + _LONGEST_ABSTRACT].lstrip()
        end = _AFTER_ABSTRACT.search(rest)
        abstract = clean(rest[: end.start()] if end else rest.rpartition(". ")[0] or rest)
        if sum(map(str.isalpha, abstract)) >= _FEWEST_LETTERS:
            if heading.end() + len(abstract) > MAX_FULL_TEXT:
                title_page = text.partition("\f")[0][:_TITLE_PAGE]
                text = f"{title_page}\n{text[heading.start() :]}"
            return abstract, text
    return "", text
