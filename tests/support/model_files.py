"""Takes model files and stored models apart, and puts them together with something changed."""

import hashlib
import io
import json
import lzma
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import fields, is_dataclass, replace

from kbq.learning import artefacts
from tests.support.release_answers import RELEASED


def members_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def resealed(members):
    """Returns a model file whose checksums fit whatever its members now hold."""
    card = json.loads(members["card.json"])
    card["sha256"] = {name: hashlib.sha256(data).hexdigest() for name, data in members.items()}
    return zipped(members | {"card.json": json.dumps(card)})


def with_json_changed(members, name, change):
    content = json.loads(members[name])
    change(content)
    return members | {name: json.dumps(content).encode()}


def released_models(name, folder):
    """Returns each model of a released library with its encoder, by id."""
    file = folder / f"{name}.db"
    file.write_bytes(lzma.decompress((RELEASED / f"{name}.db.xz").read_bytes()))
    with closing(sqlite3.connect(file)) as db:

        def load(blob):
            query = "SELECT data FROM blob_pieces WHERE blob_id = ? ORDER BY position"
            return blob and artefacts.unpack(b"".join(row[0] for row in db.execute(query, [blob])))

        rows = db.execute(
            "SELECT m.id, m.blob_id, e.blob_id FROM models m "
            "LEFT JOIN encoders e ON e.id = m.encoder_id WHERE m.blob_id IS NOT NULL"
        )
        return {model: (load(blob), load(encoder)) for model, blob, encoder in rows.fetchall()}


def parts_of(value, path=()):
    """Yields everything inside a stored object, each with the keys that lead to it."""
    yield path, value
    for key, part in _children(value).items():
        yield from parts_of(part, (*path, key))


def with_part(value, path, part):
    if not path:
        return part
    children = _children(value)
    children[path[0]] = with_part(children[path[0]], path[1:], part)
    if is_dataclass(value):
        return replace(value, **children)
    return children if isinstance(value, dict) else list(children.values())


def _children(value):
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, list | tuple) and not all(isinstance(item, str) for item in value):
        return dict(enumerate(value))
    return dict(value) if isinstance(value, dict) else {}
