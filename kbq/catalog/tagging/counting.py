"""Counts the automatic and confirmed tags, by year, language and collection."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from kbq.catalog.papers import collections
from kbq.catalog.papers.search import judged
from kbq.catalog.papers.texts import language_of
from kbq.catalog.schemes.scheme import choose_scheme
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import papers, tag_counts
from kbq.db.bulk import from_lines
from kbq.db.engine import Tx
from kbq.db.tag_counts import Group
from kbq.results.papers import TagCount

_BATCH = 2000


def count(
    tx: Tx,
    scheme_name: str | None,
    by: Sequence[str],
    collection: str | None,
    category: str | None,
) -> list[TagCount]:
    """Group by group, the commonest tag first."""
    scheme = choose_scheme(tx, scheme_name)
    only = scheme.find(category).id if category else None
    wanted = collections.members(tx, collection), judged(Judge.of(tx, scheme))
    tallies = defaultdict[tuple[str | None, str | None, str | None, str], Counter[str]](Counter)
    for one in _with_languages(tx, tag_counts.groups(tx, scheme.id, by, *wanted)):
        for tag in from_lines(one.tags):
            if only in (None, tag):
                tallies[one.year, one.language, one.collection, tag][one.status] += one.papers
    scheme.fetch({tag for *_, tag in tallies})
    counts = [
        TagCount(
            year=int(year) if year else None,
            language=language,
            collection=its_collection,
            category=tag,
            name=scheme.category(tag).name,
            papers=tally.total(),
            automatic=tally["automatic"],
            confirmed=tally["confirmed"],
        )
        for (year, language, its_collection, tag), tally in tallies.items()
    ]

    def place(one: TagCount) -> tuple[object, ...]:
        keys = (getattr(one, name) for name in by)
        return *((key is None, key) for key in keys), -one.papers, one.category

    return sorted(counts, key=place)


def _with_languages(tx: Tx, groups: Iterator[Group]) -> Iterator[Group]:
    while batch := list(islice(groups, _BATCH)):
        unknown = papers.by_ids(tx, [one.undetected for one in batch if one.undetected])
        found = {paper.id: language_of(paper) for paper in unknown}
        for one in batch:
            yield one._replace(language=found[one.undetected]) if one.undetected else one
