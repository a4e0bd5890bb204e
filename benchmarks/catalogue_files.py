"""A catalogue's files for `benchmarks.catalogue`, made without kbq's readers and writers."""

import csv
import json
import lzma
import re
import shutil
import unicodedata
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pymarc import Field, Indicators, Record, Subfield

from benchmarks import harness, tib

SUFFIXES = {"marc": "mrc", "dspace": "csv", "jsonl": "jsonl"}
CATALOGUED_SAMPLE = 3000
_END_OF_RECORD = b"\x1d"
_LONGEST_SUMMARY = 9000  # bytes, since ISO 2709 allows a field 9,999
_FINAL_PUNCTUATION = re.compile(r"(?:\s+[/:;=]|(?<![A-Z.])\.|,)$")
_DSPACE_COLUMNS = {
    "title": "dc.title",
    "abstract": "dc.description.abstract",
    "keywords": "dc.subject",
    "date": "dc.date.issued",
    "language": "dc.language.iso",
    "authors": "dc.contributor.author",
}
_TIB_CLASSES = {
    "lcc": ("050", " 4"),
    "ddc": ("082", "04"),
    "rvk": ("084", "  ", "rvk"),
    "bk": ("084", "  ", "bkl"),
}
TIB_TEXT = ("abstract", "date", "language")
TIB_DETAILS = ("authors", "publisher", "keywords", *_TIB_CLASSES)
# What the new records have besides a title. Most sets take every fifth of the dev file.
_TIB_SETS = {
    "whole": (*TIB_TEXT, *TIB_DETAILS),
    "text": TIB_TEXT,
    "fifth-title": (),
    "fifth-text": TIB_TEXT,
    "fifth-names": (*TIB_TEXT, "authors", "publisher"),
    "fifth-dewey-lcc": (*TIB_TEXT, "ddc", "lcc"),
    "fifth-headings": (*TIB_TEXT, "keywords"),
    "fifth-rvk-bk": (*TIB_TEXT, "rvk", "bk"),
    "fifth-whole": (*TIB_TEXT, *TIB_DETAILS),
}


@dataclass(frozen=True)
class Files:
    """The files are a scheme, catalogued records, a sample of those, and sets of new records."""

    folder: Path
    format: str

    @property
    def scheme(self) -> Path:
        return self.folder / "scheme.csv"

    @property
    def train(self) -> Path:
        packed = self.folder / "train.mrc.xz"
        return packed if packed.exists() else self.records("train")

    @property
    def answers(self) -> Path:
        """For each set of new records, this file has each record's main headings."""
        return self.folder / "answers.json"

    def records(self, name: str) -> Path:
        return self.folder / f"{name}.{SUFFIXES[self.format]}"


def made(data: Path, work: Path, corpus: str, format: str, limit: int | None) -> Files:
    """The files are kept from one run to the next, since making them is slow."""
    kept = work.resolve() / f"catalogue-files/{corpus}-{format}-{limit or 'all'}"
    if not kept.exists():
        making = Files(harness.fresh_folder(kept.with_suffix(".making")), format)
        answers = {"gpo": _make_gpo, "tib": _make_tib}[corpus](data, making, limit)
        making.answers.write_text(json.dumps(answers))
        making.folder.rename(kept)
    return Files(kept, format)


def key(heading: str) -> str:
    """Two spellings of a main heading have the same key."""
    return unicodedata.normalize("NFC", heading).casefold().strip(" .,")


def _make_gpo(data: Path, files: Files, limit: int | None) -> dict:
    train, dev = (_split(data / f"gpo/{part}.mrc.xz", limit) for part in ("train", "dev"))
    names: dict[str, str] = {}
    for record in _parsed(train):
        for heading in _main_headings(record):
            names.setdefault(key(heading), heading)
    ids = {name: f"h{number}" for number, name in enumerate(sorted(names), 1)}
    with files.scheme.open("w", newline="", encoding="utf-8") as table:
        csv.writer(table).writerows([("id", "name"), *((ids[k], names[k]) for k in ids)])

    if files.format == "marc" and not limit:
        shutil.copyfile(data / "gpo/train.mrc.xz", files.folder / "train.mrc.xz")
    else:
        _write(files, "train", _parsed(train), ids)
    _write(files, "catalogued", _parsed(_sample(train)), ids)
    _write(files, "new", map(_without_subjects, _parsed(dev)), ids)
    return {"new": {_id(record, files.format): _main_headings(record) for record in _parsed(dev)}}


def _make_tib(data: Path, files: Files, limit: int | None) -> dict:
    train, dev = (tib.read(data, part) for part in ("train", "dev"))
    if limit:
        train, dev = tib.shuffled(train)[:limit], tib.shuffled(dev)[:limit]
    names, details = tib.subjects(data), tib.details(data)
    train, dev = ([paper | details[paper["id"]] for paper in part] for part in (train, dev))
    shutil.copyfile(data / tib.SUBJECTS, files.scheme)
    for name, papers in (("train", train), ("catalogued", _sample(train))):
        _write(files, name, (tib_record(paper, names) for paper in papers), {})
    answers = {}
    for name, fields in _TIB_SETS.items():
        chosen = dev[:: 5 if name.startswith("fifth") else 1]
        numbered = {f"{name}-{paper['id']}": paper for paper in chosen}
        new = (
            {"id": number} | {field: paper.get(field) for field in ("title", *fields)}
            for number, paper in numbered.items()
        )
        _write(files, name, (tib_record(paper, names) for paper in new), {})
        answers[name] = {
            number: [names[subject] for subject in paper["categories"]]
            for number, paper in numbered.items()
        }
    return answers


def tib_record(paper: dict, names: dict[str, str]) -> Record:
    def add(tag: str, indicators: str, *subfields: tuple[str, str]) -> None:
        parts = [Subfield(code, " ".join(text.split())) for code, text in subfields]
        record.add_field(Field(tag, Indicators(*indicators), parts))

    record = Record(leader="00000nam a2200000 i 4500", force_utf8=True)
    record.add_field(Field("001", data=paper["id"]))
    if language := {"de": "ger", "en": "eng"}.get(paper.get("language")):
        year = (paper.get("date") or "uuuu")[:4]
        record.add_field(Field("008", data=f"{f'250101s{year}':35}{language} d"))
    for field, (tag, indicators, *source) in _TIB_CLASSES.items():
        for number in paper.get(field) or ():
            add(tag, indicators, ("a", number), *(("2", code) for code in source))
    add("245", "00", ("a", paper["title"]))
    for publisher in paper.get("publisher") or ():
        add("264", " 1", ("b", publisher))
    if summary := paper.get("abstract"):
        add("520", "  ", ("a", summary.encode()[:_LONGEST_SUMMARY].decode(errors="ignore")))
    for subject in paper.get("categories", ()):
        number = subject.removeprefix("gnd:")
        add("650", " 7", ("a", names[subject]), ("2", "gnd"), ("0", f"(DE-588){number}"))
    for heading in paper.get("keywords") or ():
        add("650", " 4", ("a", heading[:1000]))
    for author in paper.get("authors") or ():
        add("700", "1 ", ("a", author))
    return record


def _split(packed: Path, limit: int | None) -> list[bytes]:
    """A limit keeps the newest records."""
    records = lzma.decompress(packed.read_bytes()).split(_END_OF_RECORD)[:-1]
    return records[-limit:] if limit else records


def _parsed(records: Iterable[bytes]) -> Iterator[Record]:
    return (Record(record + _END_OF_RECORD) for record in records)


def _sample(records: Sequence) -> Sequence:
    return records[:: max(1, len(records) // CATALOGUED_SAMPLE)]


def _is_subject(field: Field) -> bool:
    return "600" <= field.tag <= "651"


def _without_subjects(record: Record) -> Record:
    record.remove_field(*filter(_is_subject, record.fields))
    return record


def _main_headings(record: Record) -> list[str]:
    """These are LCSH's topics and places. A few records have their subdivisions inside $a."""
    fields = (field for field in record.get_fields("650", "651") if field.indicator2 == "0")
    texts = (_unpunctuated(field.get("a", "").partition("--")[0]) for field in fields)
    return list(dict.fromkeys(filter(key, texts)))


def _unpunctuated(text: str) -> str:
    return _FINAL_PUNCTUATION.sub("", text.strip())


def _id(record: Record, format: str) -> str:
    number = record["001"].data.strip()
    return str(uuid.uuid5(uuid.NAMESPACE_OID, number)) if format == "dspace" else number


def _description(record: Record) -> dict:
    def texts(codes: str, *tags: str) -> list[str]:
        return [" ".join(field.get_subfields(*codes)) for field in record.get_fields(*tags)]

    fixed = record["008"].data
    years = re.findall(r"[12]\d{3}", " ".join([fixed[7:11], *texts("c", "264", "260")]))
    keywords = (text for field in record.get_fields("653") for text in field.get_subfields("a"))
    return {
        "title": _unpunctuated(texts("abnp", "245")[0]),
        "abstract": " ".join(texts("ab", "520")),
        "keywords": list(map(_unpunctuated, keywords)),
        "date": next(iter(years), ""),
        "language": fixed[35:38].strip(" |"),
        "authors": list(map(_unpunctuated, texts("a", "100", "110", "111", "700", "710"))),
    }


def _whole_heading(field: Field) -> str:
    main = " ".join(field.get_subfields(*"abcdnpqt"))
    return "--".join(map(_unpunctuated, [main, *field.get_subfields(*"vxyz")]))


def _as_row(record: Record) -> dict[str, str]:
    subjects = list(filter(_is_subject, record.fields))
    values = {_DSPACE_COLUMNS[name]: value for name, value in _description(record).items()} | {
        "dc.subject.lcsh": [_whole_heading(f) for f in subjects if f.indicator2 == "0"],
        "dc.subject.fast": [_whole_heading(f) for f in subjects if f.get("2") == "fast"],
    }
    cells = {name: v if isinstance(v, str) else "||".join(v) for name, v in values.items()}
    return {"id": _id(record, "dspace"), "collection": "123456789/2"} | cells


def _as_line(record: Record, ids: dict[str, str]) -> str:
    labels = list(dict.fromkeys(ids[key(heading)] for heading in _main_headings(record)))
    paper = {"id": _id(record, "jsonl"), **_description(record), "categories": labels}
    return json.dumps({name: value for name, value in paper.items() if value}) + "\n"


def _write(files: Files, name: str, records: Iterable[Record], ids: dict[str, str]) -> None:
    path = files.records(name)
    if files.format == "marc":
        path.write_bytes(b"".join(record.as_marc() for record in records))
    elif files.format == "jsonl":
        path.write_text("".join(_as_line(record, ids) for record in records))
    else:
        rows = list(map(_as_row, records))
        with path.open("w", newline="", encoding="utf-8") as table:
            writer = csv.DictWriter(table, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
