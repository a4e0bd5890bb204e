"""The jobs that make encoders and models."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from kbq.catalog.models import encoders
from kbq.db.engine import Tx
from kbq.errors import ArgumentError, KbqError, check_choices
from kbq.jobs.ledger import AlreadyRunningError
from kbq.jobs.parameters import DEFAULT_MARGIN, EmbedParams, RetrainParams, TrainParams
from kbq.languages import code_of
from kbq.learning.encoders import DEFAULT_ENCODER, ENCODERS
from kbq.learning.encoders.pretrained import POOLINGS, Description
from kbq.learning.method import parse_settings
from kbq.learning.methods import DEFAULT_METHOD, METHODS
from kbq.records import MODEL_FIELDS, SOURCES, TEXT_FIELDS
from kbq.results.jobs import JobDetails
from kbq.service import jobs
from kbq.service.arguments import Name, Names, Pairs, Precision, check_recall, checked
from kbq.service.backend import Area

# For doors, which list them.
__all__ = [
    "DEFAULT_ENCODER",
    "DEFAULT_MARGIN",
    "DEFAULT_METHOD",
    "ENCODERS",
    "METHODS",
    "POOLINGS",
    "Training",
]


class Training(Area):
    @checked
    def embed(
        self,
        *,
        encoder: Name = DEFAULT_ENCODER,
        refit: bool = False,
        from_: Path | None = None,
        name: Name | None = None,
        pooling: str | None = None,
        languages: Names | None = None,
        wait: bool = False,
    ) -> JobDetails:
        """Store a vector for each paper that lacks one.

        `from_` holds a pretrained encoder of the kind `encoder`, which is stored as `name`.
        """
        if from_ and refit:
            raise ArgumentError("Give either `from_=` or `refit=`.")
        if not from_ and (name or pooling or languages):
            raise ArgumentError("`name=`, `pooling=` and `languages=` go with `from_=`.")
        name = name or encoder
        pretrained = None
        if from_:
            _check_name(name, encoder)
            pretrained = encoders.read_pretrained(
                encoder, from_, _description(encoder, pooling, languages or ())
            )

        def params(tx: Tx) -> EmbedParams:
            if pretrained:
                encoders.store(tx, name, pretrained)
            elif (kind := encoders.kind_of(tx, name)) != name and refit and "+" not in kind:
                raise ArgumentError(f'"{name}" was loaded, so load it again with `from_=`.')
            return EmbedParams(encoder=name, refit=refit)

        return jobs.submit(self._backend, params, wait=wait)

    @checked
    def train(
        self,
        *,
        scheme: Name | None = None,
        collection: Name | None = None,
        method: str = DEFAULT_METHOD,
        encoder: Name | None = None,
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
        check_choices("knowledge base", kb or (), SOURCES)
        check_choices("field", fields or (), MODEL_FIELDS)
        check_recall(recall)
        chosen = METHODS[method]
        usual = MODEL_FIELDS if chosen.uses_details else TEXT_FIELDS
        read = [field for field in MODEL_FIELDS if field in (fields or usual)]
        if read[0] not in TEXT_FIELDS:
            raise ArgumentError(f"name one of {', '.join(TEXT_FIELDS)} too.", "fields")
        if read[-1] not in TEXT_FIELDS and not chosen.uses_details:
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

        def with_known_encoder(tx: Tx) -> TrainParams:
            encoders.kind_of(tx, encoder or DEFAULT_ENCODER)
            return params

        return jobs.submit(self._backend, with_known_encoder, wait=wait)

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
        """Retrain, by default on the active model's collection and the reviewed papers.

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


def _check_name(name: str, kind: str) -> None:
    check_choices("encoder", [kind], ENCODERS)
    if name != kind and (name in ENCODERS or "+" in name):
        raise ArgumentError("give one that is not another kind's, and has no plus sign.", "name")


def _description(kind: str, pooling: str | None, languages: Sequence[str]) -> Description:
    check_choices("pooling", [pooling] if pooling else [], POOLINGS)
    if kind == "word2vec" and (pooling or languages):
        raise ArgumentError("Word vectors have no `pooling=` or `languages=`. Leave them out.")
    codes = {language: code_of(language) for language in languages}
    if unknown := [language for language, code in codes.items() if code is None]:
        raise ArgumentError(f'"{unknown[0]}" is no language. Give codes such as de.', "languages")
    return Description(pooling=pooling, languages=sorted(set(filter(None, codes.values()))))
