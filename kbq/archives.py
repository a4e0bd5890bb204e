"""Reads zip archives that others have made, within a budget of bytes."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from kbq.errors import InputError, KbqError

# Any archive may unpack to the first, and to so many times its size on top. Models reach five.
_FREE_BYTES, _MOST_GROWTH = 64 << 20, 25
MOST_UNPACKED = 8 << 30
JSON_COST = 3  # what a byte counts for if it becomes Python's objects


class DamagedError(InputError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"the file is damaged: {cause}. Copy it or export it again.")
        self.cause = cause


class Archive:
    """Without a `size`, which is the archive's own in bytes, it is trusted and has no budget."""

    def __init__(self, stream: IO[bytes], size: int | None = None) -> None:
        self._zip = zipfile.ZipFile(stream)
        self._left = None if size is None else min(_FREE_BYTES + _MOST_GROWTH * size, MOST_UNPACKED)

    def __contains__(self, name: str) -> bool:
        return name in self._zip.NameToInfo

    def spend(self, size: int) -> None:
        """Is called before so many bytes are allocated."""
        if self._left is not None:
            self._left -= size
            if self._left < 0:
                raise DamagedError("it would unpack to far more than any model of its size")

    def open(self, name: str, cost: int = 1) -> IO[bytes]:
        if name not in self:
            raise DamagedError(f"{name[:80]!r} is missing")
        member = self._zip.getinfo(name)
        # Python unpacks the other kinds without regard to the size that is asked for.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise DamagedError(f"{name[:80]!r} is compressed in a way that kbq does not use")
        self.spend(cost * member.file_size)
        return self._zip.open(member)

    def read(self, name: str, cost: int = 1) -> bytes:
        with self.open(name, cost) as member:
            # With a size, a member that understates its own is not unpacked beyond it.
            return member.read(self._zip.getinfo(name).file_size + 1)


@contextmanager
def as_damage(failure: str) -> Iterator[None]:
    """Turns whatever a library raises at bad bytes into a `DamagedError`."""
    try:
        yield
    except (KbqError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust code is no `Exception`
        cause = str(error).partition("\n")[0][:120].rstrip(".") or type(error).__name__
        raise DamagedError(f"{failure} ({cause})") from error
