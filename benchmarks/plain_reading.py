"""Each record's title, language and headings, found with the standard library and none of kbq."""

import csv
import html
import io
import json
import lzma
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

HEADING_TAGS = ("600", "610", "611", "630", "647", "648", "650", "651", "655")
_ARXIV_CATEGORY = re.compile(r"physics:(?!physics|astro-ph|cond-mat|nlin).+")
_DC = "{http://purl.org/dc/elements/1.1/}"
# Each table's title, its language, its columns of headings, and what stands between two.
_TABLES = {
    "dspace-csv": (
        "dc.title[en_US]",
        ["dc.language.iso[en_US]", "dc.language[en_US]"],
        ["dc.subject[en_US]"],
        "||",
    ),
    "ieee-csv": (
        "Document Title",
        [],
        [
            "Author Keywords",
            "IEEE Terms",
            "INSPEC Controlled Terms",
            "INSPEC Non-Controlled Terms",
            "Mesh_Terms",
        ],
        ";",
    ),
    "scopus-csv": (
        "Title",
        ["Language of Original Document"],
        ["Author Keywords", "Index Keywords"],
        ";",
    ),
    "wos": ("TI", ["LA"], ["WC", "SC", "DE"], ";"),
}


class Plain(NamedTuple):
    title: str
    language: str | None  # as the record spells it, if it states one
    headings: list[str]


def records(file: Path) -> Iterator[Plain]:
    """The folder's name says which format the file has."""
    kind, data = file.parent.name, file.read_bytes()
    if kind in ("gpo", "marc21"):
        return _iso2709(lzma.decompress(data) if file.suffix == ".xz" else data)
    if kind in ("marcxml", "oai-dc"):
        return (_marcxml if kind == "marcxml" else _dublin_core)(ElementTree.fromstring(data))
    text = data.decode("utf-16" if data.startswith(b"\xff\xfe") else "utf-8-sig")
    if kind in _TABLES:
        return _table(text, kind)
    return {"ris": _ris, "bibtex": _bibtex}.get(kind, _json)(text)


def _marc(fields: list[tuple[str, str, list[tuple[str, str]]]]) -> Plain:
    def parts(wanted: tuple[str, ...], codes: str) -> list[str]:
        found = []
        for tag, _, subfields in (field for field in fields if field[0] in wanted):
            words = " ".join(text for code, text in subfields if code in codes).strip(" .")
            # A heading may be given by its id alone.
            if stated := words or dict(subfields).get("0"):
                found.append(f"{tag} {stated}")
        return found

    fixed = next((data[35:38] for tag, data, _ in fields if tag == "008"), "")
    coded = next(iter(parts(("041",), "a")), "")[4:7]
    language = next((code for code in (fixed, coded) if code.isalpha() and code != "mul"), None)
    return Plain(
        parts(("245",), "abknps")[0][4:], language, parts(HEADING_TAGS, "abcdfgklmnpqrstvxyz")
    )


def _iso2709(data: bytes) -> Iterator[Plain]:
    for record in data.split(b"\x1d")[:-1]:
        directory, *texts = record.decode(errors="replace")[24:].split("\x1e")
        tags = [directory[at : at + 3] for at in range(0, len(directory), 12)]
        yield _marc(
            [
                (tag, text, [(part[:1], part[1:]) for part in text.split("\x1f")[1:]])
                for tag, text in zip(tags, texts, strict=False)
            ]
        )


def _marcxml(root: ElementTree.Element) -> Iterator[Plain]:
    for record in root.findall("{*}record") or [root]:
        yield _marc(
            [
                (
                    field.get("tag"),
                    field.text,
                    [(part.get("code"), part.text or "") for part in field],
                )
                for field in record
            ]
        )


def _dublin_core(root: ElementTree.Element) -> Iterator[Plain]:
    for record in root.findall(".//{*}record"):
        if record.find("{*}metadata") is not None:
            texts = {
                name: [element.text or "" for element in record.iter(_DC + name)]
                for name in ("title", "language", "subject")
            }
            headings = [part for subject in texts["subject"] for part in subject.split(";")]
            # Where one of arXiv's sets is a whole category, it stands for that subject.
            sets = [spec.text for spec in record.findall("{*}header/{*}setSpec")]
            whole = list(filter(_ARXIV_CATEGORY.fullmatch, sets))
            headings = whole if whole and whole == sets else whole + headings
            yield Plain(texts["title"][0], next(iter(texts["language"]), None), headings)


def _table(text: str, kind: str) -> Iterator[Plain]:
    title, languages, columns, mark = _TABLES[kind]
    csv.field_size_limit(10_000_000)
    layout = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if kind == "wos" else {}
    for row in csv.DictReader(io.StringIO(text, newline=""), **layout):
        headings = [part for column in columns for part in row[column].split(mark)]
        stated = next(filter(None, map(row.get, languages)), None)
        if None in row:  # Scopus has more texts on funding in a row than in its header
            *cells, surplus = row.values()
            stated = [*cells, *surplus][-7]
        yield Plain(row[title].split("||")[0], stated, headings)


def _ris(text: str) -> Iterator[Plain]:
    for record in re.split(r"(?m)^ER  -.*", text)[:-1]:
        _, *parts = re.split(r"(?m)^([A-Z][A-Z0-9])  - ?", record)
        fields = list(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))
        keywords = [
            part for tag, value in fields if tag == "KW" for part in re.split("[\n;]", value)
        ]
        # A heading of MeSH counts once, whatever its qualifiers.
        headings = [
            re.sub(r"/\*?[a-z][a-z &]+(?=/|$)", "", part.strip())
            if "PubMed" in text or "NLM" in text
            else part
            for part in keywords
        ]
        yield Plain(dict(fields)["TI"], dict(fields).get("LA"), headings)


def _bibtex(text: str) -> Iterator[Plain]:
    for entry in re.split(r"(?m)^@", text)[1:]:
        _, *parts = re.split(r"(?m)^\s*(\w+)\s*=\s*(?=[{\w])", entry)
        fields = dict(
            zip(parts[::2], (part.strip("{}, \r\n") for part in parts[1::2]), strict=True)
        )
        if "title" in fields:
            listed = f"{html.unescape(fields.get('keywords', ''))},{fields.get('eprintclass', '')}"
            yield Plain(fields["title"], fields.get("langid"), re.split("[,;]", listed))


def _json(text: str) -> Iterator[Plain]:
    is_lines = text.startswith('{"id":"')
    whole = [json.loads(line) for line in text.splitlines()] if is_lines else json.loads(text)
    whole = whole.get("message", whole) if isinstance(whole, dict) else whole
    listed = whole.get("items", whole.get("results", [whole])) if isinstance(whole, dict) else whole
    for work in listed:
        title = work.get("title", "")
        if isinstance(title, list):
            subtitles = [part for part in work.get("subtitle", [])[:1] if part not in title[0]]
            title = " ".join([title[0], *subtitles])
        categories = work.get("categories", [])
        headings = [
            *(categories.split() if isinstance(categories, str) else categories),
            *work.get("subject", []),
            *work.get("keyword", "").split(","),
            *(heading["descriptor_name"] for heading in work.get("mesh", [])),
        ]
        yield Plain(title, work.get("language"), headings)
