"""The lengths that ISO 2709 can state. Koha stages every record in it as UTF-8, MARCXML too."""

import unicodedata
from collections.abc import Sequence
from typing import Any

LEADER, DIRECTORY_ENTRY = 24, 12
_LONGEST_RECORD, _LONGEST_FIELD = 99_999, 9_999


def size_of(field: Any, *, decomposed: bool = False) -> int:
    """Count the bytes of pymarc's field. Koha's conversion from MARC-8 leaves it `decomposed`."""
    subfields = "".join(f"\x1f{code}{text}" for code, text in field.subfields)
    text = (field.data or "") if field.is_control_field() else f"  {subfields}"
    return len((unicodedata.normalize("NFD", text) if decomposed else text).encode()) + 1


def excess(sizes: Sequence[int]) -> str | None:
    """Say which limit a record with fields of these sizes is past, if any."""
    if max(sizes, default=0) > _LONGEST_FIELD:
        return f"a field is past ISO 2709's {_LONGEST_FIELD:,} bytes"
    if LEADER + DIRECTORY_ENTRY * len(sizes) + 1 + sum(sizes) + 1 > _LONGEST_RECORD:
        return f"it is past ISO 2709's {_LONGEST_RECORD:,} bytes"
    return None
