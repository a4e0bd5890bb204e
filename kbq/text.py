"""Bytes to lines of text, and raw values to clean ones."""

import codecs
import io
import lzma
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from typing import IO, Any, cast

from isal import igzip_lib

from kbq.errors import InputError

MAX_RECORD_CHARACTERS = 10_000_000
MAX_NESTING = 100
MAX_WHOLE_BYTES = 200_000_000
UNREADABLE = "\ufffd"

_HEAD = 1 << 20
# What the decompressors and the decoders raise.
DAMAGE: tuple[Any, ...] = (
    EOFError,
    OSError,
    UnicodeError,
    zlib.error,
    lzma.LZMAError,
    igzip_lib.IsalError,
)
# One that can be read as ASCII cannot be true if it names UTF-16 or UTF-32.
_XML_DECLARATION = re.compile(rb"""(?i)\s*<\?xml[^>]*encoding\s*=\s*["'](?!utf-?[13])([\w.-]+)""")
_SEPARATORS_AS_SPACES = bytes.maketrans(b"\x1d\x1e\x1f", b"   ")
_COLOUR_CODE = r"\x1b\[[0-9;]*m"
_UNPRINTABLE = re.compile(
    _COLOUR_CODE + "|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ufeff\ufffe\uffff]"
)
# A Latin or Cyrillic letter in UTF-8, read as Windows-1252.
_MOJIBAKE = re.compile("Ã[\xa1-\xbf„†‡ˆ‰]|Å[‚¡™›¼¾]|Ð[°-¿]Ð")
# The same for any script, and for a combining accent. MARC-8 makes "©" of the first byte.
_TRAIL = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
_DOUBLE_ENCODED = re.compile(
    f"Ã(?![\xa0’”»…–—]){_TRAIL}|[a-z][ÂÃÄÅÌ]{_TRAIL}|â[€\x80]{_TRAIL}|Å[‚¡™›¼¾\x80-\x9f]"
    f"|(?:[ÎÏÐÑ×ØÙ]{_TRAIL}){{3}}|(?:[à-í]{_TRAIL}{{2}}){{2}}|[^\\W\\d]©[ĐÞʹ♭ƠƯʼʻłøđþæœʺıðơư]"
)
_LEAD_AND_TRAIL = re.compile("[©Â-Ùà-í][^\x00-\x7f]")  # in any such text, and much quicker to seek
_SURROGATES = re.compile("[\ud800-\udfff]")
# Composing takes time by the square of a run of accents, so a run is cut where no script goes on.
_MOST_MARKS, _LONG_RUN = 30, 200
_SYMBOL_RUN = re.compile(rf"(?:[^\w\s\x00-\x7f]|[\uff9e\uff9f]){{{_LONG_RUN},}}")
_BINARY_KINDS = {
    rb"PK\x03\x04": "a zip archive. Unpack it first.",
    rb".{257}ustar[\x00 ][0 ][0\x00]": "a tar archive. Unpack it first.",
    rb"%PDF": "a PDF. Give it a name that ends in .pdf.",
    rb"\xd0\xcf\x11\xe0": "an old Office file. Save it as XLSX or CSV.",
    rb"\{\\rtf": "an RTF document. Export it as plain text.",
    rb"SQLite format 3": "an SQLite database. Export its records.",
    rb"PAR1\x15": "a Parquet file. Save it as CSV or JSON Lines.",
    rb"\x89PNG|\xff\xd8\xff": "an image.",
}


_MISFIT, _MARKING = "\udcff", "kbq-misfit"  # no decoder gives a lone surrogate
codecs.register_error(_MARKING, lambda error: (_MISFIT, cast(UnicodeDecodeError, error).end))


class UnknownFormatError(InputError):
    """It says what the file looks like. The caller may add what it would have read."""


class CutOffError(InputError):
    def __init__(self, line: int, cause: object) -> None:
        place = f" after line {line:,}" if line else ""
        super().__init__(f"the file is damaged or cut off{place} ({cause}). Get a whole copy.")


@contextmanager
def as_cut_off() -> Iterator[None]:
    """Turn what a decompressor or a decoder raises at bad bytes into a `CutOffError`."""
    try:
        yield
    except DAMAGE as error:
        raise CutOffError(0, error) from error


def decompressed(stream: IO[bytes]) -> "io.BufferedReader[Any]":
    """Return the stream's content, whose start can be peeked at. Reading it may raise `DAMAGE`."""
    from xopen import xopen

    try:
        plain = io.BufferedReader(cast(io.RawIOBase, xopen(stream, "rb", threads=0)), _HEAD)
        plain.peek(_HEAD)
    except DAMAGE as error:
        raise CutOffError(0, error) from error
    except ImportError as error:
        raise InputError("this compression is not supported. Use gzip, bzip2 or xz.") from error
    return plain


def too_long(place: str) -> InputError:
    return InputError(
        f"{place} is over the limit of {MAX_RECORD_CHARACTERS:,} characters. Shorten or remove it."
    )


def whole(stream: IO[bytes]) -> bytes:
    """Return the decompressed content, for formats that cannot be streamed."""
    with as_cut_off():
        content = decompressed(stream).read(MAX_WHOLE_BYTES + 1)
    if len(content) > MAX_WHOLE_BYTES:
        raise InputError(
            f"a file of this kind may have {MAX_WHOLE_BYTES:,} bytes at most. Split it."
        )
    return content


def _encoding_of(start: bytes) -> str:
    """Return the encoding that an XML file declares, or that of any other file's bytes."""
    if declared := _XML_DECLARATION.match(start):
        return declared[1].decode()
    import chardet

    text = start.translate(_SEPARATORS_AS_SPACES)  # or PICA+ would be taken for a binary file
    found = chardet.detect(text, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=_HEAD)
    encoding = found["encoding"] or "utf-8"
    # A control character makes chardet name a code page, though no byte speaks for one.
    reads_as_ascii = start.isascii() and start.decode(encoding, "replace") == start.decode()
    is_legacy = not encoding.lower().startswith("utf")
    return "utf-8" if reads_as_ascii or (is_legacy and _is_mostly_utf8(start)) else encoding


def _is_mostly_utf8(data: bytes) -> bool:
    """One stray byte makes chardet rule out UTF-8, which other encodings fit only by chance."""
    text = data.decode(errors="replace")
    misfits = text.count(UNREADABLE)
    return 0 < misfits <= len(text) - len(text.encode("ascii", "ignore")) - misfits


def is_double_encoded(text: str) -> bool:
    """Tell whether UTF-8 was taken for another encoding, and converted to UTF-8 once more."""
    composed = "" if text.isascii() else unicodedata.normalize("NFC", text)
    return bool(_LEAD_AND_TRAIL.search(composed) and _DOUBLE_ENCODED.search(composed))


class _Text(io.TextIOWrapper):
    """Tells a byte that does not fit the encoding from an `UNREADABLE` that the file spells out."""

    had_misfit = False

    def read(self, size: int | None = -1, /) -> str:
        return self._noting_misfits(super().read(size))

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return self._noting_misfits(super().readline(size))

    def _noting_misfits(self, text: str) -> str:
        self.had_misfit |= _MISFIT in text
        return text.replace(_MISFIT, UNREADABLE)


class Lines:
    """The lines of a file, decompressed and decoded. `number` is that of the last one given out.

    A byte that does not fit the encoding becomes `UNREADABLE`.
    """

    def __init__(self, stream: IO[bytes], encoding: str | None = None) -> None:
        self.number = 0
        # For formats that decode themselves, in place of the lines.
        self.raw = decompressed(stream)
        self.start = self.raw.peek(_HEAD)
        self.encoding_is_given = bool(encoding)
        encoding = encoding or _encoding_of(self.start)
        try:
            self.text = _Text(self.raw, encoding, _MARKING, newline="")
        except LookupError:
            raise InputError(
                f'it declares the encoding "{encoding[:40]}", which is unknown. Use `encoding=`.'
            ) from None
        self.encoding = codecs.lookup(encoding).name
        self._lines = self._read()

    @cached_property
    def head(self) -> str:
        """This is the start of the text, by which a format is recognised."""
        return self.start.decode(self.encoding, "replace").lstrip("\ufeff").lstrip()

    def __iter__(self) -> Iterator[str]:
        for line in self._lines:
            self.number += 1
            yield line

    def refuse_garbled(self, texts: Iterable[str], place: str | None = None) -> None:
        """Raise if decoding may have lost a character of these, by default in the last line."""
        # In Unicode it is the publisher's own slip, as in STW, and no fault of the decoding.
        is_guess = not (self.encoding_is_given or self.encoding.startswith("utf"))
        if self.text.had_misfit and any(UNREADABLE in text for text in texts):
            cause = f"a character is not valid {self.encoding}"
        elif is_guess and not self.text.had_misfit and any(map(_MOJIBAKE.search, texts)):
            cause = 'UTF-8 is garbled, as "é" to "Ã©", by mixed encodings'
        else:
            return
        place = place or f"line {self.number:,}:"
        raise InputError(f"{place} {cause}; mend it, or use `encoding=`.")

    def preview(self, count: int) -> list[str]:
        """Return the next lines, up to `count` that are not blank. They stay unread."""
        ahead: list[str] = []
        size = 0
        while count and size < _HEAD and (line := next(self._lines, None)) is not None:
            ahead.append(line)
            count, size = count - bool(line.strip()), size + len(line)
        self._lines = chain(ahead, self._lines)
        return ahead

    def refuse_binary(self) -> None:
        for magic, kind in _BINARY_KINDS.items():
            if re.match(magic, self.start, re.DOTALL):
                raise UnknownFormatError(f"this is {kind}")

    def _read(self) -> Iterator[str]:
        self.refuse_binary()
        number = 0
        try:
            while line := self.text.readline(MAX_RECORD_CHARACTERS + 1):
                number += 1
                if len(line) > MAX_RECORD_CHARACTERS:
                    raise InputError(
                        f"line {number:,} is over the limit of {MAX_RECORD_CHARACTERS:,} "
                        "characters. Put each record on a line of its own."
                    )
                # Joined files have a byte-order mark at the start of each part.
                yield line.removeprefix("\ufeff")
        except DAMAGE as error:
            raise CutOffError(number, error) from error


def clean(text: str) -> str:
    """Make one line of composed Unicode that both databases can store."""
    if not text.isprintable():
        text = _SURROGATES.sub(UNREADABLE, _UNPRINTABLE.sub("", text))
    elif text.isascii() and "  " not in text:
        return text.strip()
    if len(text.encode()) - len(text) >= _LONG_RUN:
        text = _SYMBOL_RUN.sub(_with_few_marks, text)
    return unicodedata.normalize("NFC", " ".join(text.split()))


def _with_few_marks(run: re.Match[str]) -> str:
    rest = (sign for sign in run[0][_MOST_MARKS:] if unicodedata.category(sign)[0] not in "ML")
    return run[0][:_MOST_MARKS] + "".join(rest)


def storable(text: str) -> str:
    """Raw text as it was, but for what a database refuses."""
    return _SURROGATES.sub(UNREADABLE, text).replace("\x00", UNREADABLE)
