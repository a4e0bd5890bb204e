"""Does in one batch what several requests ask of a model. A lone text costs as much as five."""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_MOST_ITEMS = 16  # of a call that joins others. A larger one would keep them waiting
# A batch lets other requests go first, for about as long as they would have slowed it down.
_SECONDS_PER_REQUEST = 0.015


@dataclass
class _Call:
    items: Sequence[Any]
    is_first: bool = False
    results: list[Any] | None = None
    woken: threading.Event = field(default_factory=threading.Event)


_lines: dict[Hashable, list[_Call]] = {}
_requests: set[object] = set()
_arranging = threading.Condition()


@contextmanager
def answering() -> Iterator[None]:
    """Count a request as under way, so that it may still join a batch."""
    _requests.add(request := object())
    try:
        yield
    finally:
        with _arranging:
            _requests.remove(request)
            _start_if_all_wait()


def gathered(
    key: Hashable, work: Callable[[Sequence[_Item]], list[_Result]], items: Sequence[_Item]
) -> list[_Result]:
    """Return `work(items)`, with a result for each item. Calls with one key must do the same work.

    A request that is alone does not wait.
    """
    # Ctrl-C could take the main thread out of the line, and leave the others waiting for it.
    if len(items) > _MOST_ITEMS or threading.current_thread() is threading.main_thread():
        return work(items)
    call = _Call(items)
    with _arranging:
        line = _lines.setdefault(key, [])
        line.append(call)
        if len(line) == 1:
            _let_lead(call)
        _start_if_all_wait()
    call.woken.wait()
    if call.is_first:
        _serve(key, line, work)
    # After a batch has failed, each tries alone, so that only the one at fault gets the error.
    return work(items) if call.results is None else call.results


def _serve(key: Hashable, line: list[_Call], work: Callable[[Sequence[Any]], list[Any]]) -> None:
    with _arranging:
        _arranging.wait_for(_all_wait, _SECONDS_PER_REQUEST * (len(_requests) - len(line)))
        batch = line.copy()
    try:
        results = iter(work([item for call in batch for item in call.items]))
        for call in batch:
            call.results = list(islice(results, len(call.items)))
    except Exception:
        if len(batch) == 1:
            raise
    finally:
        with _arranging:
            del line[: len(batch)]
            if line:
                _let_lead(line[0])
            else:
                del _lines[key]
        for call in batch:
            call.woken.set()


def _let_lead(call: _Call) -> None:
    call.is_first = True
    call.woken.set()


def _all_wait() -> bool:
    return len(_requests) <= sum(map(len, _lines.values()))


def _start_if_all_wait() -> None:
    if _all_wait():
        _arranging.notify_all()
