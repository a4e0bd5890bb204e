"""A write is checked and taken back by a record's parts, whatever they are."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from kbq.connectors.parts import Part, arrival, reverted, undone

HEADINGS = st.lists(st.sampled_from("ABCDEFGH"), unique=True)


def parts(*headings):
    return [Part("title", None), *(Part(f"650 {name}", None, name) for name in headings)]


def texts(record):
    return [part.text for part in record]


@given(HEADINGS, HEADINGS)
def test_a_write_that_nobody_has_touched_is_taken_back_exactly(before, added):
    sent = [*before[::2], *(name for name in added if name not in before)]
    for take_back in (reverted, undone):
        assert texts(take_back(parts(*before), parts(*sent), parts(*sent))) == texts(parts(*before))


@given(HEADINGS, HEADINGS, HEADINGS)
def test_a_revert_removes_only_what_was_written_and_restores_only_what_was_removed(
    before, sent, now
):
    left = Counter(part.heading for part in reverted(parts(*before), parts(*sent), parts(*now))[1:])
    assert set(now) - set(left) == set(now) & set(sent) - set(before)
    assert set(left) - set(now) <= set(before) - set(sent)
    assert set(left.values()) <= {1}


def test_a_note_stays_with_its_reworded_heading_and_a_heading_that_a_person_put_back_stays():
    link = frozenset({"901"})
    heading, note = Part("650 A", None, "A", link), Part("883", None, "", link)
    reworded = [Part("650 A--History", None, "A--History", link), note]
    assert reverted([], [heading, note], reworded) == reworded
    assert reverted([], [heading, note], [note]) == []
    assert texts(reverted(parts(), parts("A"), parts("A"), spared=["a"])) == texts(parts("A"))


def test_reading_back_names_what_is_lost_or_doubled_and_lets_others_add():
    before, sent = parts("A", "B"), parts("A", "C")
    assert arrival(before, sent, parts("A", "C", "D")) == (True, True, False, "")
    assert arrival(before, sent, before) == (False, False, False, 'lacks "C", and still has "B"')
    assert arrival(before, sent, parts("C", "C")).fault == 'lacks "A", and has a second "C"'
