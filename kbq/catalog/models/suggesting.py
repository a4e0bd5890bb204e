"""Suggestions for texts that are not stored, at a cost that does not grow with the scheme."""

import threading
from collections.abc import Mapping, Sequence

from kbq import languages
from kbq.catalog.models import registry, scoring
from kbq.catalog.models.documents import documents_of
from kbq.catalog.models.stored import load_encoder, load_tagger
from kbq.catalog.papers.texts import fields_of
from kbq.catalog.schemes.names import check_language
from kbq.catalog.schemes.scheme import Scheme, choose_scheme_row, scheme_by_id
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import embeddings, models, schemes
from kbq.db.bulk import to_lines
from kbq.db.engine import Database, Tx
from kbq.db.models import ModelRow
from kbq.db.papers import Paper
from kbq.learning.numeric.arrays import batches
from kbq.records import Category, Suggestion
from kbq.results.papers import SuggestedCategory, Suggestions
from kbq.text import clean


class Judges:
    """Each scheme's judge, until something that it was made of changes.

    A thesaurus's model takes longer to read from its row than to suggest with.
    """

    def __init__(self) -> None:
        self._kept: dict[int, tuple[object, Judge]] = {}
        self._lock = threading.Lock()

    def of(self, tx: Tx, row: schemes.SchemeRow) -> Judge:
        stamp = (row, models.stamp_of_active(tx, row.id), schemes.marks(tx, row.id))
        with self._lock:
            if row.id not in self._kept or self._kept[row.id][0] != stamp:
                self._kept[row.id] = stamp, Judge.of(tx, Scheme.read(tx, row))
            return self._kept[row.id][1]

    def choose(
        self, tx: Tx, scheme_name: str | None, model_id: int | None
    ) -> tuple[Judge, ModelRow]:
        if model_id is None:
            judge = self.of(tx, choose_scheme_row(tx, scheme_name))
            if judge.model:
                return judge, judge.model
        model = registry.choose(tx, scheme_name, model_id)
        return Judge.of(tx, scheme_by_id(tx, model.scheme_id), model), model


def suggest(
    db: Database,
    judge: Judge,
    model: ModelRow,
    given: Sequence[Mapping[str, str]],
    *,
    limit: int | None = None,
    threshold: float = 0,
    language: str | None = None,
    explained: bool = False,
) -> list[Suggestions]:
    """`limit` and `threshold` shorten the rankings, and leave the tags as they are."""
    scheme, code = judge.scheme, check_language(judge.scheme, language)
    encoder = None
    if model.encoder_id:
        with db.read() as tx:
            row = embeddings.encoder(tx, model.encoder_id)
        encoder = load_encoder(db, row)
    tagger, found = load_tagger(db, model), []
    read = {"title", "abstract", *model.data.read_fields}
    for part in batches(len(given)):
        papers = list(map(_as_paper, given[part]))
        documents = documents_of(papers, read)
        documents.vectors = encoder.encode(documents) if encoder else None
        for place, prediction in enumerate(tagger.predict(documents)):
            paper = papers[place]
            verdict = judge.verdict_for(prediction, paper.language, fields_of(paper, read))
            kept = [one for one in verdict.ranking if one.score >= threshold][:limit]
            evidence = None
            if explained:
                evidence = scoring.evidence_of(db, scheme, model, documents.take([place]), verdict)
            found.append(
                Suggestions(
                    model=model.id,
                    categories=verdict.tags,
                    ranking=[_named(one, scheme.category(one.category), code) for one in kept],
                    status=verdict.status,
                    reason=verdict.reason,
                    evidence=evidence,
                )
            )
    return found


def _as_paper(given: Mapping[str, str]) -> Paper:
    def listed(field: str) -> str:
        return to_lines(filter(None, map(clean, given.get(field, "").split("|"))))

    title, abstract = clean(given.get("title", "")), clean(given.get("abstract", ""))
    stated = languages.code_of(given["language"]) if given.get("language") else None
    return Paper(
        id=0,
        content_hash=0,
        characters=0,
        added_by=0,
        revised_by=None,
        deleted=False,
        external_id="",
        date=None,
        origin="",
        subjects="",
        keywords=listed("keywords"),
        title=title,
        abstract=abstract,
        language=stated or languages.detect(f"{title} {abstract}"),
        authors=listed("authors"),
        source=clean(given.get("source", "")),
    )


def _named(one: Suggestion, category: Category, language: str | None) -> SuggestedCategory:
    return SuggestedCategory(
        **one._asdict(),
        name=category.name_in(language),
        uri=category.uri,
        notation=category.notation,
    )
