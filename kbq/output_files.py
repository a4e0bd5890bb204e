"""Where data goes: a caller's stream, or files that are replaced only when all are whole."""

import io
import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple, Self, TypeAlias

from kbq.errors import ArgumentError, naming_errors
from kbq.text import storable

_SQLITE_MAGIC = b"SQLite format 3\0"
_SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")
_PARTIAL = re.compile(r"\.kbq-[0-9a-f]{16}\.partial")
_LOCK_ATTEMPTS, _LOCK_PAUSE_SECONDS = 50, 0.02
_START_BYTES = 1000  # by which a file is recognised


class Stream(NamedTuple):
    """An output such as standard output, or a reply over HTTP. It is left open."""

    name: str  # for messages
    file: IO[bytes]


Output: TypeAlias = Path | Stream


class Outputs:
    """All that one request writes. Its files appear together, when `with` ends without an error.

    `option` names the outputs in messages, and `inputs` are the files that the request reads.
    New files that are `private` are for their owner only.
    """

    def __init__(
        self,
        option: str,
        inputs: Iterable[Path],
        database: Path | None,
        warn: Callable[[str], None],
        *,
        private: bool = False,
    ) -> None:
        self._mode = 0o600 if private else 0o666
        self._option, self._inputs, self._warn = option, list(inputs), warn
        self._database = [Path(f"{database}{end}") for end in ("", *_SQLITE_COMPANIONS) if database]
        self._partials: dict[Path, Path] = {}  # with the output that each is to become
        self._spools: list[tuple[IO[bytes], Output]] = []  # withheld from streams and pipes
        self._stale: list[Path] = []
        self._folders: set[Path] = set()
        self._open = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self._publish()
        finally:
            for partial in self._partials:
                with suppress(OSError):
                    partial.unlink()
            self._open.close()

    def _publish(self) -> None:
        for partial, path in self._partials.items():
            with naming_errors(name_of(path)):
                partial.replace(_real(path))
        for path in self._stale:
            with naming_errors(name_of(path)):
                path.unlink(missing_ok=True)
        for spool, output in self._spools:
            spool.seek(0)
            with self.binary(output) as stream:
                shutil.copyfileobj(spool, stream)

    def check(self, output: Output) -> None:
        """Writing does this too. Call it first to refuse before any work is done."""
        if isinstance(output, Path) and "\0" in str(output):
            raise ArgumentError("a file's name cannot hold a null character.", self._option)
        place = _place(output)
        if place in map(_place, self._database):
            spared = "is part of the library's database"
        elif place in map(_place, self._inputs):
            spared = "is a file that is read"
        elif isinstance(output, Path) and _belongs_to_sqlite(_real(output)):
            spared = "is part of a database"
        else:
            return
        raise ArgumentError(
            f"{name_of(output)} {spared}, and kbq will not overwrite it. Name another file.",
            self._option,
        )

    def check_further(self, path: Path, is_further: Callable[[bytes], bool]) -> None:
        """The user has not named a further file, so it may replace only an earlier export's."""
        self.check(path)
        if os.path.lexists(path) and not is_further(_start_of(path)):
            raise ArgumentError(
                f"{name_of(path)} would take further records, and kbq does not know it as a part "
                "of an earlier export. Remove it, or name another file.",
                self._option,
            )

    def remove_further(self, first: Path, kept: int, is_further: Callable[[bytes], bool]) -> None:
        """Remove in the end what a longer export left after the first `kept` numbered files."""
        name = re.compile(rf"{re.escape(first.stem)}-([1-9][0-9]*){re.escape(first.suffix)}")
        inputs = list(map(_place, self._inputs))
        with suppress(PermissionError):  # a drop folder cannot be listed
            for path in first.parent.iterdir():
                is_later = (found := name.fullmatch(path.name)) and int(found[1]) > kept
                if is_later and _place(path) not in inputs and is_further(_start_of(path)):
                    self._stale.append(path)

    @contextmanager
    def text(self, output: Output, file_encoding: str = "utf-8") -> Iterator[IO[str]]:
        encoding = file_encoding if isinstance(output, Path) else "utf-8"
        with self.binary(output) as stream:
            text = io.TextIOWrapper(stream, encoding, newline="")
            try:
                yield text
            finally:
                text.detach()

    @contextmanager
    def binary(self, output: Output, *, withheld: bool = False) -> Iterator[IO[bytes]]:
        """If the data is `withheld`, a stream or a pipe too gets it only in the end."""
        self.check(output)
        with naming_errors(name_of(output)):
            if withheld and file_of(output) is None:
                spool = self._open.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                self._spools.append((spool, output))
                yield spool
            elif isinstance(output, Stream):
                yield output.file
                output.file.flush()
            elif file_of(output) is None:
                with output.open("wb") as stream:
                    yield stream
            else:
                target = _real(output)
                self._enter(target.parent)
                partial = target.with_name(f".kbq-{secrets.token_hex(8)}.partial")
                with open(partial, "xb", opener=self._create) as stream:
                    self._partials[partial] = output
                    if os.path.lexists(target):
                        self._copy_rights(target, partial)
                    yield stream
                    stream.flush()
                    os.fsync(stream.fileno())

    def _create(self, path: str, flags: int) -> int:
        return os.open(path, flags, self._mode)

    def _enter(self, folder: Path) -> None:
        """Remove the partial files that killed processes left, unless another is writing here.

        Each writer shares a lock on the folder, which the system frees however the process ends.
        """
        if folder in self._folders:
            return
        self._folders.add(folder)
        with suppress(OSError, ImportError):  # not every system or disk has such locks
            import fcntl

            self._open.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                for path in folder.iterdir():
                    with suppress(OSError):
                        if _PARTIAL.fullmatch(path.name):
                            path.unlink()
            # Not for ever, since the caller's own script may hold a lock on the folder.
            for _ in range(_LOCK_ATTEMPTS):
                with suppress(BlockingIOError):
                    fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    break
                time.sleep(_LOCK_PAUSE_SECONDS)

    def _copy_rights(self, old: Path, new: Path) -> None:
        """Copy a file's rights while the new one is empty, so that no data is ever exposed."""
        theirs, ours = old.stat(), new.stat()
        try:
            if theirs.st_gid != ours.st_gid:
                os.chown(new, -1, theirs.st_gid)
            if theirs.st_uid != ours.st_uid:
                os.chown(new, theirs.st_uid, -1)
        except OSError:
            self._warn(f"{name_of(old)} becomes yours: only root could keep its owner and group.")
        with suppress(OSError):  # some network disks have no modes
            shutil.copystat(old, new)  # with its access control list
            os.utime(new)


def name_of(output: Output) -> str:
    return storable(output.name if isinstance(output, Stream) else str(output))


def file_of(output: Output) -> Path | None:
    """Give the output's path, unless it is a stream, a pipe or a device."""
    if isinstance(output, Stream) or (output.exists() and not output.is_file()):
        return None
    return output


def numbered(path: Path, number: int) -> Path:
    """tags.csv, tags-2.csv, tags-3.csv and so on."""
    return path if number == 1 else path.with_stem(f"{path.stem}-{number}")


def _start_of(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(_START_BYTES)
    return b""


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises no OSError for a loop of links


def _place(output: Output) -> object:
    """Give a key that is the same for every path and link to one file, even before it exists."""
    try:
        found = _real(output).stat() if isinstance(output, Path) else os.fstat(output.file.fileno())
    except OSError:
        return _real(output) if isinstance(output, Path) else output
    return found.st_dev, found.st_ino


def _belongs_to_sqlite(path: Path) -> bool:
    """Tell whether a file is part of a SQLite database, such as a backup or another library."""
    name = str(path)
    mains = [name, *(name.removesuffix(end) for end in _SQLITE_COMPANIONS if name.endswith(end))]
    for main in map(Path, mains):
        with suppress(OSError):
            # One that is in use is not opened, since closing it would drop this process's locks.
            if Path(f"{main}-shm").exists():
                return True
            if main.is_file():
                with main.open("rb") as stream:
                    if stream.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC:
                        return True
    return False
