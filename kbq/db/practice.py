"""How a catalogue writes its headings. It is counted from the labels."""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

import msgspec
import orjson
from sqlalchemy import delete, select

from kbq.db.engine import Tx, insert_rows
from kbq.db.schema import heading_forms, subdivisions
from kbq.subjects import Form


class Subdivision(NamedTuple):
    text: str  # its commonest spelling
    code: str  # of its MARC subfield, where another subdivision follows it
    last_code: str  # at the end of a heading
    uses: int


class Practice(NamedTuple):
    subdivisions: Mapping[str, Subdivision]  # by spelling key
    forms: Mapping[int, str]  # as JSON, by row, of the categories whose file gave them none

    def form_of(self, row: int) -> Form | None:
        return msgspec.json.decode(stored, type=Form) if (stored := self.forms.get(row)) else None

    def digest(self) -> str:
        """It changes whenever a heading would be written otherwise, and is empty if this is."""
        written = sorted((key, *known[:3]) for key, known in self.subdivisions.items())
        content = orjson.dumps([written, sorted(self.forms.items())])
        return hashlib.sha256(content).hexdigest()[:16] if any(self) else ""


def of_scheme(tx: Tx, scheme_id: int) -> Practice:
    known = select(*subdivisions.c["key", *Subdivision._fields])
    forms = select(heading_forms.c.category_id, heading_forms.c.form)
    return Practice(
        {
            key: Subdivision._make(values)
            for key, *values in tx.execute(known.where(subdivisions.c.scheme_id == scheme_id))
        },
        dict(tx.execute(forms.where(heading_forms.c.scheme_id == scheme_id)).all()),
    )


def clear(tx: Tx, scheme_id: int) -> None:
    for table in (subdivisions, heading_forms):
        tx.execute(delete(table).where(table.c.scheme_id == scheme_id))


def add(tx: Tx, scheme_id: int, practice: Practice) -> None:
    known = [(scheme_id, key, *values) for key, values in practice.subdivisions.items()]
    insert_rows(tx, subdivisions, known)
    insert_rows(tx, heading_forms, [(scheme_id, *form) for form in practice.forms.items()])
