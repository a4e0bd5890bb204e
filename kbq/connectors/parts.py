"""A record as a list of parts, by which a write is checked and taken back in any format."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from kbq.errors import first_few
from kbq.records import match_key

_SHOWN_CHARACTERS = 60


class Part(NamedTuple):
    """A field, or one of a field's values."""

    text: str  # all that it says; empty if the system changes it whenever it saves
    value: Any  # as its connector needs it
    heading: str = ""  # its words, if it is a subject
    links: frozenset[str] = frozenset()  # which it shares with parts that belong to it
    slots: frozenset[str] = frozenset()  # its subfields, if the system may fill them anew


class Arrival(NamedTuple):
    """How a record that was read back differs from what was sent."""

    has_begun: bool  # something of the change is there
    is_whole: bool  # all of it is
    is_exact: bool  # and nothing else has changed
    fault: str


def without(parts: Iterable[Part], others: Iterable[Part]) -> list[Part]:
    """List the parts that `others` lack, counting each as often as it stands there."""
    left, found = Counter(part.text for part in others), []
    for part in (part for part in parts if part.text):
        left[part.text] -= 1
        if left[part.text] < 0:
            found.append(part)
    return found


def headings(parts: Iterable[Part]) -> list[str]:
    return [part.heading for part in parts if part.heading]


def arrival(before: Sequence[Part], sent: Sequence[Part], now: Sequence[Part]) -> Arrival:
    added, removed = without(sent, before), without(before, sent)
    missing, surplus = without(sent, now), without(now, sent)
    dropped, stayed = _shared(missing, added), _shared(surplus, removed)
    faults = {
        "lacks": _not_refilled(missing, surplus),
        "still has": stayed,
        "has a second": _shared(without(surplus, stayed), added),
    }
    return Arrival(
        has_begun=len(dropped) < len(added) or len(stayed) < len(removed),
        is_whole=not (dropped or stayed),
        is_exact=not (missing or surplus),
        fault=", and ".join(f"{what} {_named(parts)}" for what, parts in faults.items() if parts),
    )


def undone(before: Sequence[Part], sent: Sequence[Part], now: Sequence[Part]) -> list[Part]:
    """Undo as much of the change from `before` to `sent` as has arrived."""
    going = _shared(now, without(sent, before))
    kept = [part for part in now if not _is_among(part, going)]
    for part in _shared(without(before, kept), without(before, sent)):
        kept.insert(_former_place(part, before, kept), part)
    return kept


def reverted(
    before: Sequence[Part], sent: Sequence[Part], now: Sequence[Part], spared: Collection[str] = ()
) -> list[Part]:
    """Undo the change from `before` to `sent`, but for what anybody has edited since.

    `spared` are headings that people have made their own.
    """
    added, removed = without(sent, before), without(before, sent)
    spared_keys = set(map(match_key, spared))
    going = [part for part in _shared(now, added) if match_key(part.heading) not in spared_keys]
    # A heading is theirs who have deleted its note, and a note stays with a heading that stays.
    unmarked = _links(part for part in without(sent, now) if not part.heading)
    going = [part for part in going if not part.heading or unmarked.isdisjoint(part.links)]
    in_use = _links(part for part in now if not _is_among(part, going))
    going = [part for part in going if part.heading or in_use.isdisjoint(part.links)]
    kept = [part for part in now if not _is_among(part, going)]
    if len(going) < len(added):  # whoever edited the new subjects has overruled the old ones too
        return kept
    present, taken = set(map(_main, headings(kept))), _links(kept)
    blocked = [
        part
        for part in removed
        if (part.heading and _main(part.heading) in present - _beside(part, before, removed))
        or not taken.isdisjoint(part.links)
    ]
    for part in removed:
        if not _is_among(part, blocked) and _links(blocked).isdisjoint(part.links):
            kept.insert(_former_place(part, before, kept), part)
    return kept


def _shared(parts: Sequence[Part], others: Iterable[Part]) -> list[Part]:
    """Of two parts that are the same, the later is taken."""
    rest = without(parts[::-1], others)
    return [part for part in parts if part.text and not _is_among(part, rest)]


def _not_refilled(missing: Sequence[Part], surplus: Sequence[Part]) -> list[Part]:
    lost, left = [], list(surplus)
    for part in missing:
        if refilled := [other for other in left if part.slots and part.slots <= other.slots]:
            left = [other for other in left if other is not refilled[0]]
        else:
            lost.append(part)
    return lost


def _is_among(part: Part, parts: Iterable[Part]) -> bool:
    return any(part is other for other in parts)


def _links(parts: Iterable[Part]) -> set[str]:
    return {link for part in parts for link in part.links}


def _main(heading: str) -> str:
    return match_key(heading.partition("--")[0]).rstrip(". ")


def _beside(part: Part, before: Sequence[Part], removed: Sequence[Part]) -> set[str]:
    """Name the main headings that stood beside a part under other subdivisions, and stayed."""
    stayed = headings(other for other in before if not _is_among(other, removed))
    return {_main(heading) for heading in stayed if match_key(heading) != match_key(part.heading)}


def _former_place(part: Part, before: Sequence[Part], parts: Sequence[Part]) -> int:
    places = {other.text: at for at, other in enumerate(parts, 1) if other.text}
    start = next(at for at, other in enumerate(before) if other is part)
    earlier = (places[other.text] for other in before[:start][::-1] if other.text in places)
    return next(earlier, len(parts) if start else 0)


def _named(parts: Sequence[Part]) -> str:
    return first_few([f'"{(part.heading or part.text)[:_SHOWN_CHARACTERS]}"' for part in parts])
