"""Stores fitted objects as JSON and arrays in a zip file. Loading one never runs its code."""

import dataclasses
import importlib
import io
import json
import zipfile
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from kbq.errors import KbqError
from kbq.learning import released

FORMAT_VERSION = 3

_Class = TypeVar("_Class", bound=type)
_CLASSES: dict[str, type] = {}
_NAMES: dict[type, str] = {}
# Imported in turn until a class is found. Each may name further ones.
_LATE_MODULES = ["kbq.learning.encoders", "kbq.learning.tagger", "kbq.learning.methods"]


def stored(name: str) -> Callable[[_Class], _Class]:
    """Let a dataclass be stored. The name and the field names are part of the format."""

    def register(cls: _Class) -> _Class:
        _CLASSES[name], _NAMES[cls] = cls, name
        return cls

    return register


def stored_in(module: str) -> None:
    """Name a module with stored classes that is imported only when a model needs it."""
    _LATE_MODULES.append(module)


def pack(value: object) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:

        def describe(part: Any) -> Any:
            if isinstance(part, np.ndarray):
                name = f"{len(archive.filelist)}.npy"
                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                    np.save(member, part, allow_pickle=False)
                return {"$array": name}
            if isinstance(part, sparse.csr_array):
                return {"$sparse": [part.data, part.indices, part.indptr], "shape": part.shape}
            if isinstance(part, np.generic):
                return part.item()
            fields = {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
            return {"$class": _NAMES[type(part)], **fields}

        content = json.dumps(value, default=describe)
        archive.writestr(zipfile.ZipInfo("version"), str(FORMAT_VERSION))
        archive.writestr(zipfile.ZipInfo("content.json"), content)
    return buffer.getvalue()


def unpack(data: bytes) -> Any:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:

        def rebuild(part: dict[str, Any]) -> Any:
            if "$array" in part:
                with archive.open(part["$array"]) as member:
                    return np.lib.format.read_array(member, allow_pickle=False)
            if "$sparse" in part:
                return sparse.csr_array(tuple(part["$sparse"]), shape=tuple(part["shape"]))
            if "$class" not in part:
                return part
            name = part.pop("$class")
            if version == 1:
                omitted = released.OMITTED_IN_FORMAT_1.get(name, {})
                part |= json.loads(json.dumps(omitted), object_hook=rebuild)
            return released.converted(name, part, _build) if version < 3 else _build(name, **part)

        version = int(archive.read("version"))
        if version > FORMAT_VERSION:
            raise KbqError(f"This kbq is too old for a model in format {version}. Upgrade kbq.")
        return json.loads(archive.read("content.json"), object_hook=rebuild)


def _build(name: str, /, **fields: Any) -> Any:
    for module in _LATE_MODULES:
        if name not in _CLASSES:
            importlib.import_module(module)
    if name not in _CLASSES:
        raise KbqError(f'This kbq is too old for a stored "{name}". Upgrade kbq.')
    return _CLASSES[name](**fields)
