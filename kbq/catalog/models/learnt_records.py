"""Recognises, by hashes of their text, the records that an imported model learnt from.

Two libraries seldom have a work's record alike, so its title or its abstract alone will do. To take
a new record for a learnt one costs only a label, where the opposite would flatter the model.
"""

import hashlib
from collections.abc import Iterator

from kbq.db import learnt_texts, models, papers
from kbq.db.engine import Database, Tx
from kbq.db.models import ModelRow
from kbq.db.papers import Paper, read_in_batches
from kbq.tokens import split_words

# Files hold the hashes, so these numbers and the keys below stay as they are.
_TELLING_TITLE, _TELLING_ABSTRACT = 30, 100  # letters; shorter ones recur, as "Editorial" does
_ABSTRACT_WORDS = 40  # some catalogues cut abstracts short


def hashes_of_model(tx: Tx, model: ModelRow) -> tuple[list[int], int]:
    """Returns the hashes of its labelled papers, and how many of those have been erased."""
    if model.data.imported:
        return sorted(learnt_texts.of_model(tx, model.id)), model.data.imported.erased_papers
    hashes, erased = set[int](), 0
    for page in papers.pages(tx, models.learnt_from(model.id)):
        for paper in page:
            hashes.update(own := list(map(_hashed, _learnt_keys(paper))))
            erased += not own
    return sorted(hashes), erased


def recognise(db: Database, model: ModelRow) -> None:
    """Makes `learnt_from` true of the papers that have come or changed since it was last called."""
    if not (model.data.imported and model.blob_id):
        return
    with db.read() as tx:
        waiting = papers.ids(tx, papers.in_collection(None), learnt_texts.unexamined(model.id))
    for page in read_in_batches(db, waiting):
        sought = {paper.id: set(map(_hashed, _sought_keys(paper))) for paper in page}
        with db.write() as tx:
            known = learnt_texts.of_model(tx, model.id, set().union(*sought.values()))
            models.add_papers(tx, model.id, (key for key in sought if sought[key] & known))
            models.remove_held_out(tx, model.id, sought)  # what it said was of another text
            learnt_texts.mark_examined(tx, model.id, page)


def _learnt_keys(paper: Paper) -> Iterator[str]:
    for title, abstract in _versions(paper):
        yield f"{title}|{abstract}"
        if title:
            yield f"title:{title}"
        if len(abstract) >= _TELLING_ABSTRACT:
            yield f"abstract:{abstract}"


def _sought_keys(paper: Paper) -> Iterator[str]:
    for title, abstract in _versions(paper):
        yield from (f"{title}|{abstract}", f"{title}|", f"abstract:{abstract}")
        if len(title) >= _TELLING_TITLE or not abstract:
            yield f"title:{title}"


def _versions(paper: Paper) -> Iterator[tuple[str, str]]:
    """Yields each title and abstract, without regard to case, accents, spaces and punctuation."""
    further = ((version.title, version.abstract) for version in papers.versions_of(paper))
    for title, abstract in ((paper.title, paper.abstract or paper.full_text), *further):
        start = split_words(abstract[: 25 * _ABSTRACT_WORDS])[:_ABSTRACT_WORDS]
        if any(texts := ("".join(split_words(title)), "".join(start))):
            yield texts


def _hashed(key: str) -> int:
    return int.from_bytes(hashlib.blake2b(key.encode(), digest_size=8).digest(), signed=True)
