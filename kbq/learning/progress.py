"""Says how far a long computation is, whatever it is a part of."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

_Item = TypeVar("_Item")


@dataclass
class Progress:
    # Given the phase, and the share of the whole that is done. It may raise, to stop the work.
    report: Callable[[str, float], None] = lambda _phase, _done: None
    _phase: str = ""
    _start: float = 0.0
    _size: float = 1.0
    _used: float = 0.0  # of the present part
    _reached: float = 0.0  # of the whole

    def __call__(self, done: float = 0) -> None:
        """Call often, with the share of the present part that is done if it is known."""
        here = self._start + self._size * min(max(done, self._used), 1)
        self._reached = max(self._reached, here)
        self.report(self._phase, self._reached)

    @contextmanager
    def part(self, share: float, phase: str | None = None) -> Iterator[None]:
        """The next `share` of the present part."""
        outer = self._phase, self._start, self._size, self._used + share
        self._phase = phase or self._phase
        self._start += self._size * min(self._used, 1)
        self._size, self._used = self._size * share, 0
        self()
        try:
            yield
        finally:
            self._phase, self._start, self._size, self._used = outer

    def over(self, items: Sequence[_Item]) -> Iterator[_Item]:
        """Each as an equal part of the present one."""
        for item in items:
            with self.part(1 / len(items)):
                yield item
