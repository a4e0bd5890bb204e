"""Held-out papers are scored by fits that know nothing newer than they are."""

import pytest

from kbq.learning import training
from kbq.learning.methods import METHODS
from kbq.learning.task import Task
from kbq.learning.text.documents import Document, Documents
from kbq.records import Category

CATEGORIES = [Category(name, name) for name in ("astronomy", "law", "medicine")]


def right_on_a_late_topic(years):
    """The last 2,000 of 10,000 papers are held out, and only they have the third category."""
    topics = [number % (2 if number < 8000 else 3) for number in range(10_000)]
    titles = ("comets and stars", "judges and courts", "the viruses")
    task = Task(
        CATEGORIES,
        Documents([Document(titles[topic], "", "en") for topic in topics]),
        [[topic] for topic in topics],
        ["2000"] * 8000 + [str(2020 + number * years // 2000) for number in range(2000)],
    )
    method = METHODS["tfidf-svm"]
    held_out = training.train(method, method.Settings(), task).held_out
    assert sorted(held_out) == list(range(8000, 10_000))
    late = [row for row in sorted(held_out) if topics[row] == 2]
    right = [row for row in late if held_out[row].ranking[0].category == "medicine"]
    return len(right) / len(late), min(right, default=None)


def test_the_newer_half_is_scored_by_a_fit_that_learnt_the_older_half():
    share, first = right_on_a_late_topic(years=4)
    assert share == pytest.approx(0.5, abs=0.01)
    assert first >= 9000


def test_papers_of_two_years_are_held_out_together():
    assert right_on_a_late_topic(years=2) == (0, None)
