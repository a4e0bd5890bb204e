"""What Annif's clients send, and what they expect back."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from kbq.http.shapes import Fraction, Number, Text

_BATCH = 32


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


class Backend(BaseModel):
    backend_id: str


class Project(BaseModel):
    project_id: str
    name: str
    language: str
    backend: Backend
    vocab: Vocab
    vocab_language: str
    is_trained: bool
    modification_time: datetime | None


class Projects(BaseModel):
    projects: list[Project]


class Wishes(BaseModel):
    limit: Number = 10
    threshold: Fraction = 0
    language: str = ""  # of the labels


class SuggestForm(Wishes):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Text]
    text: Text


class Document(BaseModel):
    text: Text
    document_id: Text | None = None
    metadata: dict[str, Text] = {}


class Batch(BaseModel):
    documents: list[Document] = Field(max_length=_BATCH)


class Hit(BaseModel):
    uri: str
    label: str
    notation: str | None
    score: float


class Hits(BaseModel):
    results: list[Hit]


class DocumentHits(Hits):
    document_id: str | None


class Subject(BaseModel):
    uri: Text


class Lesson(BaseModel):
    text: Text = ""
    metadata: dict[str, Text] = {}
    subjects: list[Subject] = []


class LanguageQuestion(BaseModel):
    text: Text
    languages: list[Annotated[str, Field(min_length=2, max_length=3)]] = Field(
        min_length=1, max_length=5
    )


class LanguageScore(BaseModel):
    language: str | None
    score: float


class LanguageScores(BaseModel):
    results: list[LanguageScore]
