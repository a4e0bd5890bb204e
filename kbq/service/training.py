"""The jobs that make encoders and models."""

from dataclasses import asdict
from pathlib import Path

from kbq.catalog.models import encoders
from kbq.db.engine import Tx
from kbq.errors import ArgumentError, KbqError, check_choices
from kbq.jobs.ledger import AlreadyRunningError
from kbq.jobs.parameters import DEFAULT_MARGIN, EmbedParams, RetrainParams, TrainParams
from kbq.learning.encoders import DEFAULT_ENCODER, ENCODERS
from kbq.learning.method import parse_settings
from kbq.learning.methods import DEFAULT_METHOD, METHODS
from kbq.records import DEFAULT_FIELDS, MODEL_FIELDS, SOURCES
from kbq.results.jobs import JobDetails
from kbq.service import jobs
from kbq.service.arguments import Name, Names, Pairs, Precision, check_recall, checked
from kbq.service.backend import Area

# For doors, which list them.
__all__ = ["DEFAULT_ENCODER", "DEFAULT_MARGIN", "DEFAULT_METHOD", "ENCODERS", "METHODS", "Training"]


class Training(Area):
    def embed(
        self,
        *,
        encoder: str = DEFAULT_ENCODER,
        refit: bool = False,
        from_: Path | None = None,
        wait: bool = False,
    ) -> JobDetails:
        """Store a vector for each paper that lacks one. `from_` holds a pretrained encoder."""
        check_choices("encoder", [encoder], ENCODERS)
        if from_ and refit:
            raise ArgumentError("Give either `from_=` or `refit=`.")
        pretrained = encoders.read_pretrained(encoder, from_) if from_ else None

        def params(tx: Tx) -> EmbedParams:
            if pretrained:
                encoders.store(tx, encoder, pretrained, library_characters=0)
            return EmbedParams(encoder=encoder, refit=refit)

        return jobs.submit(self._backend, params, wait=wait)

    @checked
    def train(
        self,
        *,
        scheme: Name | None = None,
        collection: Name | None = None,
        method: str = DEFAULT_METHOD,
        encoder: str | None = None,
        kb: Names | None = None,
        settings: Pairs | None = None,
        seed: int = 0,
        precision: Precision | None = None,
        recall: float | None = None,
        fields: Names | None = None,
        promote: bool = False,
        wait: bool = False,
    ) -> JobDetails:
        """`kb` lists the knowledge bases to use: by default, all that are loaded."""
        check_choices("method", [method], METHODS)
        check_choices("encoder", [encoder] if encoder else [], ENCODERS)
        check_choices("knowledge base", kb or (), SOURCES)
        check_choices("field", fields or (), MODEL_FIELDS)
        check_recall(recall)
        chosen, read = (
            METHODS[method],
            [one for one in MODEL_FIELDS if one in (fields or DEFAULT_FIELDS)],
        )
        if read[0] not in DEFAULT_FIELDS:
            raise ArgumentError(f"name one of {', '.join(DEFAULT_FIELDS)} too.", "fields")
        if read[-1] not in DEFAULT_FIELDS and not chosen.uses_authors:
            raise ArgumentError(f"the method {method} learns from text alone.", "fields")
        if encoder and not chosen.uses_encoder:
            raise ArgumentError(f"The method {method} uses no encoder. Leave out `encoder=`.")
        if kb and not chosen.uses_knowledge:
            raise ArgumentError(f"The method {method} uses no knowledge base. Leave out `kb=`.")
        try:
            parsed = parse_settings(chosen.Settings, settings or {})
        except KbqError as error:
            raise ArgumentError(str(error)) from error
        params = TrainParams(
            scheme=scheme,
            collection=collection,
            method=method,
            encoder=(encoder or DEFAULT_ENCODER) if chosen.uses_encoder else None,
            kb=None if kb is None else list(kb),
            settings=asdict(parsed),
            seed=seed,
            precision=precision,
            recall=recall,
            fields=read,
            promote=bool(promote),
        )
        return jobs.submit(self._backend, lambda _: params, wait=wait)

    @checked
    def retrain(
        self,
        *,
        scheme: Name | None = None,
        collection: Name | None = None,
        all_papers: bool = False,
        margin: float = DEFAULT_MARGIN,
        force: bool = False,
        wait: bool = False,
    ) -> JobDetails:
        """By default from the active model's collection, if it has one, and the reviewed papers.

        If the scheme is being retrained already, the answer is that job.
        """
        if collection and all_papers:
            raise ArgumentError("Give either `collection=` or `all_papers=`.")
        if not 0 <= margin <= 1:
            raise ArgumentError("give a fraction from 0 to 1, such as 0.01.", "margin")
        params = RetrainParams(
            scheme=scheme,
            collection=collection,
            all_papers=bool(all_papers),
            margin=float(margin),
            force=bool(force),
        )
        try:
            return jobs.submit(self._backend, lambda _: params, wait=wait)
        except AlreadyRunningError as other:
            self._backend.listener.warn(f"{other} No second one is started.")
            if wait or self._backend.broker is None:
                jobs.wait_for(self._backend, other.job_id)
            return jobs.details(self._backend, other.job_id)
