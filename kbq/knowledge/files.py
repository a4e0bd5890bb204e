"""Opens dumps and files of word vectors, which may be compressed, huge or cut off."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from kbq.errors import InputError
from kbq.text import CutOffError, Lines, as_cut_off, decompressed, whole

_HEADER = re.compile(rb"(\d+) ([1-9]\d{0,3}) *\r?\n")
_TEXT_RECORD = re.compile(rb"\S+ [-+.\deE ]+\r?(\n|$)")
_LONGEST_LINE = 1 << 20


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    with path.open("rb") as stream, as_cut_off():
        yield decompressed(stream)


def head_of(path: Path) -> bytes:
    with open_bytes(path) as stream:
        head = stream.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip()
    if not head:
        raise InputError("the file is empty.")
    return head


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Return the lines that are not blank. Dumps are UTF-8 by their specifications."""
    with path.open("rb") as stream:
        lines = Lines(stream, "utf-8")
        for line in lines:
            if text := line.strip():
                yield lines.number, text


def json_object(text: str | bytes, line: int | None = None) -> dict[str, Any]:
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InputError(
            f"line {line or error.lineno:,}: not valid JSON ({error.msg}). The file may be cut off."
        ) from error
    if not isinstance(value, dict):
        raise InputError(f"line {line or 1:,}: not a JSON object.")
    return value


def json_document(path: Path) -> dict[str, Any]:
    with path.open("rb") as stream:
        return json_object(whole(stream).removeprefix(b"\xef\xbb\xbf"))


def json_objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Reads JSON Lines, an array with an object on each line, or one indented object."""
    if head_of(path).splitlines()[0].strip() == b"{":
        yield 1, json_document(path)
        return
    number, unclosed = 0, False
    for number, text in numbered_lines(path):
        if text in ("[", "]"):
            unclosed = text == "["
        else:
            yield number, json_object(text.removesuffix(","), number)
    if unclosed:
        raise CutOffError(number, "its closing bracket is missing")


def has_vectors(head: bytes) -> bool:
    return bool(_HEADER.match(head))


def read_vectors(path: Path) -> Iterator[tuple[str, bytes]]:
    """Return each key with its vector, as little-endian float16."""
    if not has_vectors(head_of(path)):
        raise InputError("a word2vec file starts with its number of vectors and their width.")
    with open_bytes(path) as stream:
        count, width = map(int, stream.readline().removeprefix(b"\xef\xbb\xbf").split())
        first = _TEXT_RECORD.match(stream.peek())
        read_one = _text_record if first and len(first[0].split()) == width + 1 else _binary_record
        for number in range(count):
            try:
                key, values = read_one(stream, width)
                vector = struct.pack(f"<{width}e", *values)
            except (ValueError, OverflowError, struct.error) as error:
                raise CutOffError(0, f"vector {number + 1:,} of {count:,} is unreadable") from error
            if not abs(sum(values)) < float("inf"):
                raise InputError(f"vector {number + 1:,} holds something that is not a number.")
            yield key.decode(errors="replace"), vector


def _text_record(stream: io.BufferedReader, width: int) -> tuple[bytes, tuple[float, ...]]:
    key, *values = stream.readline(_LONGEST_LINE).split()
    return key, tuple(map(float, values))


def _binary_record(stream: io.BufferedReader, width: int) -> tuple[bytes, tuple[float, ...]]:
    key = b""
    while (byte := stream.read(1)) not in (b" ", b"") and len(key) < 10_000:
        key += byte
    return key.strip(), struct.unpack(f"<{width}f", stream.read(4 * width))
