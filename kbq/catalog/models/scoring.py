"""Applies a stored model to papers or to texts that are not stored, and explains its tags."""

from collections.abc import Mapping, Sequence

from kbq import languages
from kbq.catalog.models import encoders
from kbq.catalog.models.documents import documents_of
from kbq.catalog.models.encoders import Fresh
from kbq.catalog.models.stored import load_encoder, load_tagger
from kbq.catalog.papers.texts import fields_of
from kbq.catalog.schemes.scheme import (
    Scheme,
    check_language,
)
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import embeddings
from kbq.db.engine import Database, to_lines
from kbq.db.models import ModelRow
from kbq.db.papers import BLANK, Paper, by_identities
from kbq.learning.numeric.arrays import batches
from kbq.learning.text.documents import Documents
from kbq.records import (
    PLAIN_NAMESPACE,
    Evidence,
    Prediction,
    SimilarPaper,
    Suggestion,
    Verdict,
    ids_in,
)
from kbq.results.papers import SuggestedCategory, Suggestions
from kbq.text import clean

_SIMILAR_PAPERS = 3


def score(db: Database, model: ModelRow, papers: Sequence[Paper]) -> tuple[list[Prediction], Fresh]:
    """Predictions, and the vectors that had to be made for them. Nothing is stored."""
    predictions: list[Prediction] = []
    all_fresh: Fresh = []
    for part in batches(len(papers)):
        documents, fresh = encoders.embedded(
            db, model.encoder_id, papers[part], model.data.read_fields
        )
        predictions += load_tagger(db, model).predict(documents)
        all_fresh += fresh
    return predictions, all_fresh


def explain(
    db: Database, scheme: Scheme, model: ModelRow, documents: Documents, tags: Sequence[str]
) -> list[Evidence]:
    """Returns for each document what speaks for the tag beside it."""
    tagger = load_tagger(db, model)
    known = {tag: tag for tag in tags if tag in tagger.columns}
    if set(tags) - {"", *known}:  # the model may know a tag by a former id, or not at all
        known = {scheme.successor_of(own_id) or "": own_id for own_id in tagger.categories} | known
    rows = [row for row, tag in enumerate(tags) if tag and tag in known]
    found = tagger.explain(documents.take(rows), [known[tags[row]] for row in rows])
    identities = {
        (PLAIN_NAMESPACE, similar.id) for evidence in found for similar in evidence.papers
    }
    with db.read() as tx:
        stored = by_identities(tx, identities)

    def titled(row: int, evidence: Evidence) -> Evidence:
        """Names the similar papers, and leaves out the paper itself and those that have gone."""
        own = documents.entries[row]
        similar = [
            SimilarPaper(paper.external_id, paper.title)
            for paper in filter(
                None, (stored.get((PLAIN_NAMESPACE, like.id)) for like in evidence.papers)
            )
            if not (paper.title == own.title and own.body.startswith(paper.abstract))
        ]
        return evidence._replace(papers=similar[:_SIMILAR_PAPERS])

    by_row = dict(zip(rows, map(titled, rows, found), strict=True))
    return [by_row.get(row, Evidence([], [], [])) for row in range(len(tags))]


def evidence_of(
    db: Database, scheme: Scheme, model: ModelRow, document: Documents, verdict: Verdict
) -> dict[str, Evidence]:
    """Returns the evidence for one document's tags and leading suggestions, by category."""
    tags = list(dict.fromkeys([*verdict.tags, *ids_in(verdict.ranking[:3])]))
    found = explain(db, scheme, model, document.take([0] * len(tags)), tags)
    return dict(zip(tags, found, strict=True))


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
            kept = [suggested for suggested in verdict.ranking if suggested.score >= threshold]
            evidence = None
            if explained:
                evidence = evidence_of(db, scheme, model, documents.take([place]), verdict)
            found.append(
                Suggestions(
                    model=model.id,
                    categories=verdict.tags,
                    ranking=[_named(suggested, scheme, code) for suggested in kept[:limit]],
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
    return BLANK._replace(
        keywords=listed("keywords"),
        title=title,
        abstract=abstract,
        language=stated or languages.detect(f"{title} {abstract}"),
        authors=listed("authors"),
        source=clean(given.get("source", "")),
    )


def _named(suggested: Suggestion, scheme: Scheme, language: str | None) -> SuggestedCategory:
    category = scheme.category(suggested.category)
    return SuggestedCategory(
        **suggested._asdict(),
        name=category.name_in(language),
        heading=category.name,
        field=scheme.field_of(category),
        uri=category.uri,
        notation=category.notation,
    )
