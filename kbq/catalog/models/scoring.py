"""Applies a stored model to papers or to texts that are not stored, and explains its tags."""

from collections.abc import Mapping, Sequence

import numpy as np

from kbq import languages
from kbq.catalog.models import encoders
from kbq.catalog.models.documents import with_details, with_only
from kbq.catalog.models.encoders import Fresh
from kbq.catalog.models.stored import load_encoder, load_tagger
from kbq.catalog.papers.texts import fields_of
from kbq.catalog.schemes.name_languages import check_language
from kbq.catalog.schemes.scheme import (
    Scheme,
)
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import embeddings
from kbq.db.engine import Database, to_lines
from kbq.db.models import ModelRow
from kbq.db.papers import BLANK, Paper, by_identities
from kbq.details import PUBLISHER, SOURCE, USUAL, Detail, short_name
from kbq.gathering import gathered
from kbq.learning.numeric.arrays import batches
from kbq.learning.tagger import Tagger
from kbq.learning.text.documents import Document, Documents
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
_SYNONYMS = {"author": "authors", "series": SOURCE, "journal": SOURCE, "dewey": "ddc", "bk": "bkl"}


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
    if tagger.composer:  # the evidence is for the main heading
        tags = [tag and scheme.split(tag)[0] for tag in tags]
    known = {tag: tag for tag in tags if tag in tagger.columns}
    if set(tags) - {"", *known}:  # the model may know a tag by a former id, or not at all
        known = {scheme.successor_of(own_id) or "": own_id for own_id in tagger.categories} | known
    rows = [row for row, tag in enumerate(tags) if tag and tag in known]

    def evidence_for(pairs: Sequence[tuple[Document, str]]) -> list[Evidence]:
        return tagger.explain(Documents([pair[0] for pair in pairs]), [pair[1] for pair in pairs])

    asked = [(documents.entries[row], known[tags[row]]) for row in rows]
    found = gathered((explain, id(tagger)), evidence_for, asked)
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
        papers = [with_only(read, _as_paper(fields)) for fields in given[part]]
        details = [_details(fields, model.data.details) for fields in given[part]]
        documents = Documents(
            [with_details(*both, read) for both in zip(papers, details, strict=True)]
        )
        # Each request for itself, since a network keeps a core of its own busy.
        documents.vectors = encoder.encode(documents) if encoder else None
        for place, prediction in enumerate(_predicted(tagger, documents)):
            paper, usual = papers[place], set(model.data.usual_details)
            fields = fields_of(paper, read)
            if usual and usual.issubset(kind for kind, _ in details[place]):
                fields = f"{fields} {USUAL}"
            verdict = judge.verdict_for(prediction, paper.language, fields)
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


def _predicted(tagger: Tagger, own: Documents) -> list[Prediction]:
    def predict(asked: Sequence[tuple[Documents, int]]) -> list[Prediction]:
        if len(asked) == len(own):  # no other request has joined
            return tagger.predict(own)
        joined = Documents([documents.entries[row] for documents, row in asked])
        if own.vectors is not None:
            joined.vectors = np.stack([documents.embedded[row] for documents, row in asked])
        return tagger.predict(joined)

    return gathered((_predicted, id(tagger)), predict, [(own, row) for row in range(len(own))])


def _listed(values: str) -> list[str]:
    return list(filter(None, map(clean, values.split("|"))))


def _details(given: Mapping[str, str], kinds: Sequence[str]) -> list[Detail]:
    by_name = {name.lower(): text for name, text in given.items()}
    by_name = {_SYNONYMS.get(name, name): text for name, text in by_name.items()} | by_name
    by_name.setdefault(SOURCE, by_name.get(PUBLISHER, ""))  # as in a record without a series
    named = (
        (kind, by_name.get(kind.lower()) or by_name.get(short_name(kind).lower(), ""))
        for kind in kinds
    )
    return [Detail(kind, value) for kind, values in named for value in _listed(values)]


def _as_paper(given: Mapping[str, str]) -> Paper:
    title, abstract = clean(given.get("title", "")), clean(given.get("abstract", ""))
    stated = languages.code_of(given["language"]) if given.get("language") else None
    return BLANK._replace(
        keywords=to_lines(_listed(given.get("keywords", ""))),
        title=title,
        abstract=abstract,
        language=stated or languages.detect(f"{title} {abstract}"),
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
