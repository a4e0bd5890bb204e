"""Calls from several threads are worked on together, and each gets its own results."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from kbq import gathering
from tests.support.servers import eventually


def _behind_a_slow_call(*calls):
    """Returns each call's future, and the batches that were worked on after the slow one."""
    batches, may_go_on = [], threading.Event()

    def inverses(numbers):
        batches.append(list(numbers))
        may_go_on.wait(30)
        return [1 / number for number in numbers]

    futures = []
    with ThreadPoolExecutor(1 + len(calls)) as pool:
        for numbers in ([1], *calls):
            futures.append(pool.submit(gathering.gathered, "inverses", inverses, numbers))
            eventually(lambda: len(gathering._lines.get("inverses", ())) == len(futures))
        may_go_on.set()
    assert not gathering._lines
    return futures[1:], batches[1:]


def test_calls_that_come_meanwhile_make_one_batch():
    futures, batches = _behind_a_slow_call([2, 4], [], [5])
    assert batches == [[2, 4, 5]]
    assert [future.result() for future in futures] == [[0.5, 0.25], [], [0.2]]


def test_a_batch_waits_for_a_request_that_is_under_way(monkeypatch):
    monkeypatch.setattr(gathering, "_SECONDS_PER_REQUEST", 60)

    def ask(number):
        return gathering.gathered("sums", lambda batch: [sum(batch)] * len(batch), [number])

    with ThreadPoolExecutor(2) as pool, gathering.answering():
        assert pool.submit(ask, 1).result(30) == [1]
        with gathering.answering():
            first = pool.submit(ask, 2)
            eventually(lambda: "sums" in gathering._lines)
            assert pool.submit(ask, 3).result(30) == first.result(30) == [5]


def test_only_the_call_at_fault_fails():
    (before, faulty, after), _ = _behind_a_slow_call([2], [0], [4])
    assert (before.result(), after.result()) == ([0.5], [0.25])
    with pytest.raises(ZeroDivisionError):
        faulty.result()
