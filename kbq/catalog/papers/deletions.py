"""Decides what a source's notice that it has deleted a record means for the library's papers."""

from collections.abc import Collection, Mapping

from kbq.catalog.papers.id_kinds import (
    CATALOGUES,
    HARVESTED,
    NUMBER_AT_END,
    ROADS,
    given_ids,
    kind_of,
)
from kbq.db.papers import Paper
from kbq.records import CONTROL_NUMBER, Deletion, Identity, handle_in, record_numbers


def meant_by(
    notice: Deletion, found: Mapping[Identity, Paper], held: Mapping[int, Collection[Identity]]
) -> Paper | None:
    """Two records may share an 001, and then only their system's numbers tell them apart."""
    by_id = found.get(notice.identity)
    if notice.number is None:
        return by_id
    if (numbered := found.get(notice.number)) and notice.identity in held[numbered.id]:
        return numbered
    systems = (kind for kind, _ in held[by_id.id]) if by_id else ()
    return None if notice.number[0] in systems else by_id


def survives(deleted: Identity, held: Collection[Identity]) -> bool:
    """Tell whether a paper with these identities has a record besides the deleted one."""
    twins: list[str] = []  # the same record, as its system's own export names it
    if deleted[0] == "oai" and handle_in(deleted[1]):
        twins.append("dspace")
    if deleted[0] == "oai" and CONTROL_NUMBER in map(kind_of, held):
        twins += CATALOGUES
    if deleted[0] == "oai" and (number := NUMBER_AT_END.search(deleted[1])):
        numbered = {kind_of(identity) for identity in held if identity[1] == number[1]}
        twins += [*CATALOGUES, "table"] if numbered & (ROADS.keys() - {HARVESTED}) else []
    if kind_of(deleted) == "marc":
        twins += [kind for kind in CATALOGUES if kind != "marc"]
        other_003s = {known for known in held if (kind_of(known), known[1]) == ("marc", deleted[1])}
        held = set(held) - other_003s | {deleted}
    if kind_of(deleted) in CATALOGUES:
        numbers = {deleted[1], *(value for _, value in record_numbers(held))}
        twins += ["table"] if any(("table", number) in held for number in numbers) else []
    return any(
        identity != deleted and kind_of(identity) not in twins for identity in given_ids(held)
    )
