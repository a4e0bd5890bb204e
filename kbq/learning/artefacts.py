"""Stores fitted objects as JSON and arrays in a zip file. Loading one never runs its code."""

import dataclasses
import importlib
import io
import json
import math
import sys
import zipfile
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kbq.archives import JSON_COST, Archive, DamagedError
from kbq.errors import InputError
from kbq.learning import released

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FORMAT_VERSION = 3

_Class = TypeVar("_Class", bound=type)
_CLASSES: dict[str, type] = {}
_NAMES: dict[type, str] = {}
_OUTER_AXES: dict[type, Sequence[str]] = {}
# Imported in turn until a class is found. Each may name further ones.
_LATE_MODULES = ["kbq.learning.encoders", "kbq.learning.tagger", "kbq.learning.methods"]
_NUMBER_TYPES = {np.dtype(code).str for code in "?bBhHiIqQefd"}


def stored(name: str, *outer_axes: str) -> Callable[[_Class], _Class]:
    """Let a dataclass be stored. The name and the field names are part of the format.

    `outer_axes` are those of its axes for which its owner gives sizes: see `kbq.learning.shapes`.
    """

    def register(cls: _Class) -> _Class:
        _CLASSES[name], _NAMES[cls], _OUTER_AXES[cls] = cls, name, outer_axes
        return cls

    return register


def stored_in(module: str) -> None:
    """Name a module with stored classes that is imported only when a model needs it."""
    _LATE_MODULES.append(module)


def stored_classes() -> dict[type, Sequence[str]]:
    """Returns all of them, each with its outer axes."""
    for module in _LATE_MODULES:
        importlib.import_module(module)
    return _OUTER_AXES


def pack(value: object) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:

        def describe(part: Any) -> Any:
            if isinstance(part, np.ndarray):
                name, order = f"{len(archive.filelist)}.zst", "F" if np.isfortran(part) else "C"
                archive.writestr(zipfile.ZipInfo(name), _compressed(part.ravel("A")))
                return {
                    "$planes": name,
                    "type": part.dtype.str,
                    "shape": part.shape,
                    "order": order,
                }
            if isinstance(part, sparse.csr_array):
                return {"$sparse": [part.data, part.indices, part.indptr], "shape": part.shape}
            if isinstance(part, np.generic):
                return part.item()
            fields = {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
            return {"$class": _NAMES[type(part)], **fields}

        content = json.dumps(value, default=describe)
        archive.writestr(zipfile.ZipInfo("version"), str(FORMAT_VERSION))
        archive.writestr(zipfile.ZipInfo("content.json"), content, zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()


def unpack(data: bytes, *, trusted: bool = True) -> Any:
    """What is not `trusted` is bounded in size, and must pass `shapes.check` before it is used."""
    archive = Archive(io.BytesIO(data), None if trusted else len(data))

    def rebuild(part: dict[str, Any]) -> Any:
        if "$planes" in part:
            return _array(archive, part)
        if "$array" in part and trusted:  # as formats 1 and 2 have them
            with archive.open(part["$array"]) as member:
                return np.lib.format.read_array(member, allow_pickle=False)
        if "$sparse" in part:
            return _matrix(*part["$sparse"], shape=part["shape"])
        if "$class" not in part:
            return part
        name = part.pop("$class")
        if version == 1:
            omitted = released.OMITTED_IN_FORMAT_1.get(name, {})
            part |= json.loads(json.dumps(omitted), object_hook=rebuild)
        return released.converted(name, part, _build) if version < 3 else _build(name, **part)

    version = int(archive.read("version"))
    if version > FORMAT_VERSION:
        raise InputError(f"This kbq is too old for a model in format {version}. Upgrade kbq.")
    if version < 3 and not trusted:
        raise DamagedError(f"no model was ever exported in format {version}")
    return json.loads(archive.read("content.json", JSON_COST), object_hook=rebuild)


def _build(name: str, /, **fields: Any) -> Any:
    for module in _LATE_MODULES:
        if name not in _CLASSES:
            importlib.import_module(module)
    if name not in _CLASSES:
        raise InputError(f"This kbq is too old for a stored {json.dumps(name)[:80]}. Upgrade kbq.")
    return _CLASSES[name](**fields)


def _matrix(values: Any, columns: Any, starts: Any, *, shape: Sequence[int]) -> sparse.csr_array:
    # SciPy would turn anything into numbers of the types that it wants.
    if values.dtype.kind not in "bif" or {columns.dtype.kind, starts.dtype.kind} != {"i"}:
        raise DamagedError("a sparse matrix has numbers of the wrong type")
    return sparse.csr_array((values, columns, starts), shape=tuple(shape))


def _has_differences(kind: np.dtype[Any]) -> bool:
    """Wide integers mostly ascend, so their differences are short."""
    return kind.kind in "iu" and kind.itemsize >= 4


def _compressed(values: NDArray[Any]) -> bytes:
    """The first bytes of all numbers come first, then the second ones, since those are alike."""
    if _has_differences(values.dtype):
        values = np.diff(values, prepend=values.dtype.type(0))
    compressor = zstd.ZstdCompressor(1)
    planes = values.view(np.uint8).reshape(-1, values.itemsize).T
    parts = [compressor.compress(plane.tobytes(), compressor.FLUSH_BLOCK) for plane in planes]
    return b"".join([*parts, compressor.flush()])


def _array(archive: Archive, described: dict[str, Any]) -> NDArray[Any]:
    shape = described["shape"]
    is_shape = len(shape) <= 3 and all(type(size) is int and size >= 0 for size in shape)
    if not is_shape or described["type"] not in _NUMBER_TYPES:
        raise DamagedError("an array has an impossible type or shape")
    kind, count = np.dtype(described["type"]), math.prod(shape)
    archive.spend(count * kind.itemsize)
    values, decompressor = np.empty(count, kind), zstd.ZstdDecompressor()
    data = archive.read(described["$planes"])
    for plane in values.view(np.uint8).reshape(-1, kind.itemsize).T if count else ():
        plane_bytes = b"" if decompressor.eof else decompressor.decompress(data, count)
        if len(plane_bytes) != count:
            raise DamagedError("an array is shorter than its shape says")
        plane[:], data = np.frombuffer(plane_bytes, np.uint8), b""
    if not decompressor.eof and decompressor.decompress(data, 1):
        raise DamagedError("an array is longer than its shape says")
    if _has_differences(kind):
        np.cumsum(values, dtype=kind, out=values)
    reshaped: NDArray[Any] = values.reshape(shape, order=described["order"])
    return reshaped
