"""`/v1`: Annif's REST API, in which a scheme is both a project and a vocabulary."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from kbq import languages
from kbq.errors import ArgumentError, ConflictError
from kbq.http import access
from kbq.http.access import Credentials, Kbq
from kbq.http.options import MAX_BODY_BYTES
from kbq.http.shapes import Fraction, Name, Number, Text
from kbq.results.categories import SchemeOverview
from kbq.service import Service

_BATCH = 32
_METADATA = "metadata_"


class Info(BaseModel):
    title: str
    version: str


class Vocab(BaseModel):
    vocab_id: str
    languages: list[str]
    size: int
    loaded: bool


class Vocabs(BaseModel):
    vocabs: list[Vocab]


class ProjectBackend(BaseModel):
    backend_id: str


class Project(BaseModel):
    project_id: str
    name: str
    language: str
    backend: ProjectBackend
    vocab: Vocab
    vocab_language: str
    is_trained: bool
    modification_time: datetime | None


class Projects(BaseModel):
    projects: list[Project]


class SuggestOptions(BaseModel):
    limit: Number = 10
    threshold: Fraction = 0
    language: str = ""  # of the labels


class SuggestForm(SuggestOptions):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Text]
    text: Text


class BatchDocument(BaseModel):
    text: Text
    document_id: Text | None = None
    metadata: dict[str, Text] = {}


class Batch(BaseModel):
    documents: list[BatchDocument] = Field(max_length=_BATCH)


class Hit(BaseModel):
    uri: str
    label: str
    notation: str | None
    score: float


class Hits(BaseModel):
    results: list[Hit]


class DocumentHits(Hits):
    document_id: str | None


class SubjectUri(BaseModel):
    uri: Text


class LabelledDocument(BaseModel):
    text: Text = ""
    metadata: dict[str, Text] = {}
    subjects: list[SubjectUri] = []


class LanguageQuery(BaseModel):
    text: Text
    languages: list[Annotated[str, Field(min_length=2, max_length=3)]] = Field(
        min_length=1, max_length=5
    )


class LanguageScore(BaseModel):
    language: str | None
    score: float


class DetectedLanguages(BaseModel):
    results: list[LanguageScore]


async def _reader_unless_open(request: Request, credentials: Credentials) -> None:
    if not request.app.state.options.open_suggest:
        await run_in_threadpool(access.reader, request, credentials)


async def _suggest_form(request: Request) -> SuggestForm:
    """FastAPI would take an empty text for a missing one, which Annif does not."""
    async with request.form(max_files=0, max_part_size=MAX_BODY_BYTES) as form:
        try:
            return SuggestForm.model_validate(dict(form))
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None


router = APIRouter(
    prefix="/v1", include_in_schema=False, dependencies=[Depends(_reader_unless_open)]
)


@router.get("/")
def show_info() -> Info:
    return Info(title="kbq, with Annif's REST API", version=version("kbq"))


@router.get("/vocabs")
def list_vocabs(service: Kbq) -> Vocabs:
    return Vocabs(vocabs=[_project(scheme).vocab for scheme in service.suggestions.schemes()])


@router.get("/projects")
def list_projects(service: Kbq) -> Projects:
    return Projects(projects=list(map(_project, service.suggestions.schemes())))


@router.get("/projects/{project_id}")
def show_project(service: Kbq, project_id: Name) -> Project:
    with _annifs_statuses():
        return _project(service.suggestions.schemes(project_id)[0])


@router.post("/projects/{project_id}/suggest")
def suggest(
    service: Kbq, project_id: Name, form: Annotated[SuggestForm, Depends(_suggest_form)]
) -> Hits:
    """Fields named `metadata_title`, `metadata_authors` and so on add to the text."""
    others = (form.model_extra or {}).items()
    metadata = {key.removeprefix(_METADATA): v for key, v in others if key.startswith(_METADATA)}
    return Hits(results=_hits(service, project_id, [_paper(form.text, metadata)], form)[0])


@router.post("/projects/{project_id}/suggest-batch")
def suggest_batch(
    service: Kbq, project_id: Name, batch: Batch, options: Annotated[SuggestOptions, Query()]
) -> list[DocumentHits]:
    papers = [_paper(document.text, document.metadata) for document in batch.documents]
    return [
        DocumentHits(results=hits, document_id=document.document_id)
        for document, hits in zip(
            batch.documents, _hits(service, project_id, papers, options), strict=True
        )
    ]


@router.post(
    "/projects/{project_id}/learn",
    status_code=204,
    response_class=Response,
    dependencies=[Depends(access.reviewer)],
)
def learn(service: Kbq, project_id: Name, documents: list[LabelledDocument]) -> None:
    """Store labelled papers for the next retrain. One without text or subjects is passed over."""
    labelled = [
        (_paper(document.text, document.metadata), [subject.uri for subject in document.subjects])
        for document in documents
    ]
    with _annifs_statuses():
        service.suggestions.learn(labelled, scheme=project_id)


@router.post("/detect-language")
def detect_language(query: LanguageQuery) -> DetectedLanguages:
    """The language null stands for all others."""
    if unknown := [code for code in query.languages if not languages.code_of(code)]:
        raise ArgumentError(f'"{unknown[0]}" is not an ISO 639 code.', "languages")
    found = languages.detect_among(query.text, query.languages)
    scores = [LanguageScore(language=code, score=round(min(score, 1), 4)) for code, score in found]
    rest = round(max(0, 1 - sum(language.score for language in scores)), 4)
    scores.append(LanguageScore(language=None, score=rest))
    return DetectedLanguages(results=sorted(scores, key=lambda language: -language.score))


def _paper(text: str, metadata: Mapping[str, str]) -> dict[str, str]:
    return {**metadata, "abstract": text}


def _hits(
    service: Service, scheme: str, papers: Sequence[Mapping[str, str]], options: SuggestOptions
) -> list[list[Hit]]:
    with _annifs_statuses():
        found = service.suggestions.for_papers(
            papers,
            scheme=scheme,
            limit=options.limit,
            threshold=options.threshold,
            language=options.language or None,
        )
    return [
        [
            Hit(uri=hit.uri or hit.category, label=hit.name, notation=hit.notation, score=hit.score)
            for hit in suggestions.ranking[: options.limit]  # to Annif, a limit of 0 means none
        ]
        for suggestions in found
    ]


def _project(scheme: SchemeOverview) -> Project:
    return Project(
        project_id=scheme.scheme,
        name=scheme.scheme,
        language=scheme.language,
        backend=ProjectBackend(backend_id=scheme.method or "none"),
        vocab=Vocab(
            vocab_id=scheme.scheme, languages=scheme.languages, size=scheme.categories, loaded=True
        ),
        vocab_language=scheme.language,
        is_trained=scheme.model is not None,
        modification_time=scheme.trained_at,
    )


@contextmanager
def _annifs_statuses() -> Iterator[None]:
    try:
        yield
    except ConflictError as error:  # such as a scheme with no model
        raise HTTPException(503, str(error)) from error
    except ArgumentError as error:
        if error.option == "scheme":
            raise HTTPException(404, "No project has that id.") from error
        raise
