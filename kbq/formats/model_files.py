"""A model file: a zip archive with a card, a scheme, a model and its encoder."""

import dataclasses
import hashlib
import io
import re
import struct
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec

from kbq.archives import JSON_COST, Archive, DamagedError, as_damage
from kbq.errors import InputError
from kbq.formats import model_card
from kbq.formats.marc_vocabularies import HEADINGS
from kbq.formats.schemes.concepts import check_id
from kbq.json_values import from_json, to_json
from kbq.records import MAX_ID_LENGTH, Category, Json, match_key
from kbq.results.model_files import ModelCard
from kbq.subjects import Form

FORMAT = 1
MOST_BYTES = 2 << 30

_CARD, _README, _SCHEME = "card.json", "README.md", "scheme.json"
_MODEL, _ENCODER, _TEXTS = "model.zip", "encoder.zip", "learnt-texts.bin"
_START_BYTES = 64  # with the name of the first member
_HASH = struct.Struct("<q")
# No text in a library has one, and it would break a line, a MARC record or PostgreSQL.
_ESCAPED_CONTROL = re.compile(rb"(\\\\)|\\(?:u00[01][0-9a-fA-F]|[bfnrt])")
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class WholeScheme:
    settings: Json
    categories: list[Category]  # retired ones too
    marks: dict[str, bool]  # whether a category may be automatic, where an admin has said so
    papers: dict[str, int]  # that the model has learnt from, by its own ids of the categories
    subdivisions: list[tuple[str, str, str]]  # each with its MARC code within a heading, and last


@dataclass(frozen=True)
class ModelFile:
    card: ModelCard
    scheme: WholeScheme
    model: bytes
    encoder: bytes | None
    learnt_texts: Sequence[int]  # hashes, by which a library knows the records behind the model


def write(stream: IO[bytes], contents: ModelFile) -> int:
    """Returns the number of bytes written."""
    scheme = vars(contents.scheme) | {"categories": list(map(_brief, contents.scheme.categories))}
    members = {
        _SCHEME: msgspec.json.encode(scheme),
        _TEXTS: b"".join(map(_HASH.pack, contents.learnt_texts)),
        _MODEL: contents.model,
        **({} if contents.encoder is None else {_ENCODER: contents.encoder}),
    }
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in members.items()}
    card = {"format": FORMAT, **to_json(contents.card), "sha256": checksums}
    readable = {
        _CARD: msgspec.json.format(msgspec.json.encode(card)),
        _README: model_card.render(contents.card).encode(),
    }
    buffer, moment = io.BytesIO(), contents.card.exported_at.timetuple()[:6]
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in (readable | members).items():
            member = zipfile.ZipInfo(name, moment)
            member.external_attr = 0o644 << 16
            is_text = name in (*readable, _SCHEME)
            archive.writestr(member, data, zipfile.ZIP_DEFLATED if is_text else zipfile.ZIP_STORED)
    if buffer.tell() > MOST_BYTES:
        raise InputError(f"it would have over {MOST_BYTES >> 30} GB, which kbq does not import.")
    stream.write(buffer.getbuffer())
    return buffer.tell()


def read(path: Path) -> ModelFile:
    """Checks all but the insides of the model and the encoder."""
    with path.open("rb") as file:
        stream = file if file.seekable() else io.BytesIO(file.read(MOST_BYTES + 1))
        if (size := stream.seek(0, io.SEEK_END)) > MOST_BYTES:
            raise InputError(
                f"a model file has {MOST_BYTES >> 30} GB at most, and this one is too large."
            )
        stream.seek(0)
        if not (start := stream.read(_START_BYTES)).startswith(b"PK"):
            raise _not_a_model()
        with as_damage("it cannot be read as a model's zip archive"):
            if _CARD in (archive := Archive(stream, size)):
                return _read(archive)
    # What is left of a file that was cut short may pass for one of the archives inside it.
    raise DamagedError("its end is missing") if _CARD.encode() in start else _not_a_model()


def _read(archive: Archive) -> ModelFile:
    stated = _decoded(archive.read(_CARD, JSON_COST), Json)
    if type(version := stated.get("format")) is not int or version < 1:
        raise DamagedError(f"{_CARD} names no format")
    if version > FORMAT:
        raise InputError(
            f"the file is from a newer kbq. It has format {version}, and this kbq reads up to "
            f"{FORMAT}. Upgrade kbq."
        )
    # What cannot be written again, such as a number beyond 64 bits, could not be stored either.
    card = from_json(ModelCard, to_json(from_json(ModelCard, stated)))
    checksums = from_json(dict[str, str], stated.get("sha256"))

    def member(name: str, cost: int = 1) -> bytes:
        data = archive.read(name, cost)
        if hashlib.sha256(data).hexdigest() != checksums.get(name):
            raise DamagedError(f"{name} does not match its checksum")
        return data

    model, encoder = member(_MODEL), member(_ENCODER) if card.encoder else None
    texts = sorted({hashed for (hashed,) in _HASH.iter_unpack(member(_TEXTS, 4 * JSON_COST))})
    scheme = _checked(_decoded(member(_SCHEME, JSON_COST), WholeScheme))
    return ModelFile(card, scheme, model, encoder, texts)


def _not_a_model() -> InputError:
    return InputError("this is not a model file. `kbq models export ID FILE` writes those.")


def _decoded(data: bytes, kind: type[_Value]) -> _Value:
    return msgspec.json.decode(_ESCAPED_CONTROL.sub(lambda m: m[1] or b" ", data), type=kind)


def _brief(category: Category) -> dict[str, Any]:
    """Leaves out what is empty, as most of a large thesaurus is."""
    values = ((field.name, getattr(category, field.name)) for field in dataclasses.fields(category))
    return {name: value for name, value in values if value or name == "name"}


def _checked(scheme: WholeScheme) -> WholeScheme:
    keys = {match_key(category.id) for category in scheme.categories}
    if len(keys) < len(scheme.categories):
        raise DamagedError("two categories have one id")
    for category in scheme.categories:
        check_id(category.id.strip(), _SCHEME)
    replacements = (key for category in scheme.categories for key in category.replaced_by)
    if not keys.issuperset(map(match_key, (*replacements, *scheme.marks, *scheme.papers))):
        raise DamagedError("the scheme refers to a category that it lacks")
    if not all(0 <= papers < 1 << 31 for papers in scheme.papers.values()):
        raise DamagedError("a category has an impossible number of papers")
    categories = [
        category if _is_heading(category.form) else replace(category, form=None)
        for category in scheme.categories
    ]
    subdivisions = [
        (text, within, last)
        for text, within, last in scheme.subdivisions
        if len(text) <= MAX_ID_LENGTH and re.fullmatch("[vxyz]?,[vxyz]?", f"{within},{last}")
    ]
    return replace(scheme, categories=categories, subdivisions=subdivisions)


def _is_heading(form: Form | None) -> bool:
    """A form says where a tag goes in a MARC record, so a file may not name just any field."""
    return form is None or (
        form.field in HEADINGS
        and re.fullmatch("[0-9 ]?", form.indicator) is not None
        and all(re.fullmatch("[0-9a-z]", code) for code, _ in form.subfields)
    )
