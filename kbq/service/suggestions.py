"""What a cataloguing client asks: suggestions from warm models, and to learn from its choices."""

from collections.abc import Mapping, Sequence

from kbq.catalog.models import registry, scoring, stored
from kbq.catalog.papers.collections import LEARNED
from kbq.catalog.schemes.name_languages import languages_of
from kbq.catalog.schemes.scheme import choose_scheme
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import embeddings
from kbq.details import AUTHORS, PUBLISHER, SOURCE
from kbq.errors import ArgumentError, KbqError, counted
from kbq.formats.marc_vocabularies import is_known
from kbq.records import TEXT_FIELDS, stable_id
from kbq.results.categories import SchemeOverview
from kbq.results.papers import Suggestions
from kbq.service.arguments import Name, Number, checked
from kbq.service.backend import Area
from kbq.service.ingest import Ingest, reading
from kbq.text import clean


class Suggester(Area):
    @checked
    def for_papers(
        self,
        papers: Sequence[Mapping[str, str]],
        *,
        scheme: Name | None = None,
        model: Number | None = None,
        limit: Number | None = None,
        threshold: float = 0,
        language: Name | None = None,
        explain: bool = False,
    ) -> list[Suggestions]:
        """Score papers together, and store nothing. `language` is that of the names shown.

        A paper has any of title, abstract, keywords and language, as in a table, and details by
        their short names, such as authors, publisher or ddc.
        """
        if not 0 <= threshold <= 1:
            raise ArgumentError("give a fraction from 0 to 1, such as 0.2.", "threshold")
        with self._db.read() as tx:
            judge, chosen = self._backend.judges.choose(tx, scheme, model)
        return scoring.suggest(
            self._db,
            judge,
            chosen,
            papers,
            limit=limit or None,
            threshold=threshold,
            language=language,
            explained=explain,
        )

    @checked
    def schemes(self, scheme: Name | None = None) -> list[SchemeOverview]:
        """Describe all schemes, or the one that is named."""
        with self._db.read() as tx:
            judges = self._backend.judges
            return list(map(_overview, [judges.of(tx, scheme)] if scheme else judges.every(tx)))

    @checked
    def learn(
        self, labelled: Sequence[tuple[Mapping[str, str], Sequence[str]]], *, scheme: Name
    ) -> None:
        """Store papers with their subjects at once. The same text again gets the new subjects."""
        with self._db.read() as tx:
            name = choose_scheme(tx, scheme).name
        papers = {}
        for paper, subjects in labelled:
            title, abstract = (clean(paper.get(field, "")) for field in ("title", "abstract"))
            if subjects and (title or abstract):
                # By scheme, so that what one is taught does not replace another's subjects.
                paper_id = stable_id(f"{name}\n{title}", abstract)
                known = {name: text for name, text in paper.items() if _is_learnt(name)}
                papers[paper_id] = {**known, "id": paper_id, "categories": list(subjects)}
        warn = self._backend.listener.warn
        if len(papers) < len(labelled):
            left = counted(len(labelled) - len(papers), "paper")
            warn(f"Passed over {left} with no text or no subjects, or sent twice.")
        if papers:
            ingest = Ingest(self._backend.without_workers())
            job = ingest.records(papers.values(), reading(collection=LEARNED))
            if job.error:
                raise KbqError(f"Job {job.job} failed. {job.error}")
            for warning in job.warnings:
                warn(warning)

    def keep_warm(self) -> None:
        """Hold the active models in memory, and let former ones go. Cheap while nothing changes."""
        with self._db.read() as tx:
            judges = self._backend.judges.every(tx)
            active = [(judge, judge.model) for judge in judges if judge.model]
            encoders = [embeddings.encoder(tx, m.encoder_id) for _, m in active if m.encoder_id]
        taggers = [registry.blob_of(model) for _, model in active]
        stored.keep_only(self._db, [*taggers, *(row.blob_id for row in encoders)])
        failures = []
        for judge, model in active:
            languages_of(judge.scheme)  # which also reads its categories
            try:
                if not stored.is_loaded(self._db, model):
                    # A first suggestion builds what the later ones share.
                    names = ". ".join(category.name for category in judge.scheme.live[:10])
                    scoring.suggest(self._db, judge, model, [{"abstract": names}])
            except KbqError as error:  # one damaged model must not leave the others cold
                failures.append(error)
        if failures:
            raise failures[0]


def _is_learnt(field: str) -> bool:
    """A client's other metadata, such as a DOI, could make it pass for a stored paper."""
    return field in (*TEXT_FIELDS, "language", AUTHORS, SOURCE, PUBLISHER) or is_known(field)


def _overview(judge: Judge) -> SchemeOverview:
    scheme, model = judge.scheme, judge.model
    known = languages_of(scheme)
    return SchemeOverview(
        scheme=scheme.name,
        categories=scheme.size,
        tagging=scheme.tagging,
        language=known[0],
        languages=sorted(known),
        subdivisions=scheme.subdivisions,
        model=model.id if model else None,
        method=model.method if model else None,
        trained_at=model.created_at if model else None,
    )
