"""The values that pass between files, the database and the learning code."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, NamedTuple, TypeAlias
from urllib.parse import unquote

from kbq.subjects import Form, Subject

Json: TypeAlias = dict[str, Any]
Identity: TypeAlias = tuple[str, str]  # a namespace, and a value in it

PLAIN_NAMESPACE = "id"  # every paper has its own id in it
# The kinds of a record's links. MARC's 001 is followed by the namespace of its catalogue.
HANDLE, BIBLIONUMBER, CONTROL_NUMBER = "handle", "biblionumber", "001"
RECORD_NUMBER = "number"  # what Koha calls a biblionumber, followed by the name of another system

SOURCES = ("wikipedia", "wordnet", "freebase", "wikidata")

# PostgreSQL cannot index a key of more than 2,704 bytes, and a character takes up to four.
MAX_ID_LENGTH = 500
# The characters of a document that are kept: its first pages say what it is about.
MAX_FULL_TEXT = 10_000
CONTENTS_MARK = " -- "  # between the titles of a contents note
_DOI = re.compile(r"(?:doi:\s*|info:doi/|(?:https?://)?(?:dx\.)?doi\.org/)?(10\.\d{4,9}/\S+)", re.I)
_HANDLE = re.compile(
    r"(?:oai:[^:]+:|hdl:|(?:https?://)?hdl\.handle\.net/|https?://\S*?/handle/)"
    r"((?!10\.)\d[\w.]{0,50}/[\w.-]{1,200})/?"
)


class Version(NamedTuple):
    """A paper's title and abstract in a further language. One of them may be empty."""

    language: str
    title: str
    abstract: str


@dataclass(frozen=True, slots=True)
class Record:
    """A paper as a file gives it. None stands for a field that the file does not have."""

    line: int
    id: str
    title: str | None
    abstract: str | None
    keywords: tuple[str, ...] | None = None
    date: str | None = None  # YYYY, YYYY-MM or YYYY-MM-DD
    subjects: tuple[Subject, ...] | None = None
    remark: str | None = None  # something that was wrong but did not cost the paper
    text: str = ""  # as it stood in the file, in case it has to be rejected
    namespace: str = PLAIN_NAMESPACE  # of the id
    local_id: bool = False  # another file may use the same id for another paper
    origin: Json | None = None  # its DOI, and where it came from
    language: str | None = None  # of the title and the abstract, as an ISO 639 code
    authors: tuple[str, ...] | None = None
    source: str | None = None  # the journal, series or publisher
    publisher: str | None = None
    versions: tuple[Version, ...] | None = None
    full_text: str | None = None  # its start: see MAX_FULL_TEXT
    contents: str | None = None  # the titles of its parts, which are stored after its abstract
    files: tuple[str, ...] = ()  # the paths of documents that it names as its own
    document: str | None = None  # its path, from the name of its folder on, if it is one itself
    former_id: str | None = None  # the id that it got before kbq knew its system, if another
    former_title: str | None = None  # as earlier releases read it, if otherwise
    former_hash: str | None = None  # the id that they made up for it
    made_up_id: bool = False  # it has none, so its DOI or a hash of its text stands in
    links: tuple[Identity, ...] = ()  # besides its DOI, what other records of the work may have
    other_ids: tuple[Identity, ...] = ()  # that it had in other catalogues
    # The catalogue whose own whole record it is, so that a subject which it lacks is gone there.
    catalogue: str | None = None
    revision: str = ""  # when that catalogue last saved it, as in MARC's 005
    marks: tuple[str, ...] = ()  # kbq's, also those whose heading has been deleted
    has_no_subjects: bool = False  # it says so outright, which an empty cell does not

    def with_contents(self, abstract: str) -> str:
        return CONTENTS_MARK.join(filter(None, (abstract, self.contents)))


@dataclass(frozen=True, slots=True)
class Deletion:
    """A source's word that it no longer has a record."""

    identity: Identity
    text: str = ""
    number: Identity | None = None  # its link of that kind, which tells namesakes apart


@dataclass(frozen=True, slots=True)
class Rejection:
    """A part of a file that is not a usable record."""

    line: int
    cause: str
    text: str


# What a model can learn from. The abstract brings any full text with it.
TEXT_FIELDS = ("title", "abstract", "keywords")
MODEL_FIELDS = (*TEXT_FIELDS, "authors", "source", "publisher", "classes", "headings", "schemes")

DEFAULT_PRECISION = 0.8
TAGGINGS = ("primary", "equal")  # whether a paper's first subject counts for more than the others

LabelKind: TypeAlias = Literal["preferred", "alternative", "hidden"]


class Label(NamedTuple):
    text: str
    language: str  # ISO 639, or empty where the source does not say
    kind: LabelKind


@dataclass(frozen=True, slots=True)
class Category:
    """`name`, `description` and `synonyms` are in one language: in a scheme, the scheme's."""

    id: str
    name: str
    description: str = ""
    synonyms: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    replaced_by: tuple[str, ...] = ()
    retired: bool = False
    uri: str | None = None
    pins: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by knowledge base
    former_names: tuple[str, ...] = ()  # which records may still use
    labels: tuple[Label, ...] = ()  # empty unless the file names languages: see `all_labels`
    descriptions: Mapping[str, str] = field(default_factory=dict)  # by language, likewise
    notation: str | None = None  # its class number
    related: tuple[str, ...] = ()
    grouping: bool = False  # a heading that only orders the scheme, and is never suggested
    exact_matches: tuple[str, ...] = ()  # the URIs of the same concept elsewhere
    close_matches: tuple[str, ...] = ()
    form: Form | None = None  # where its source gives its kind or its parts
    derived: bool = False  # from the catalogue's records, and in no publisher's file

    def all_labels(self) -> tuple[Label, ...]:
        return _with_plain_names(self.labels, self.name, self.synonyms)

    def names(self) -> dict[str, str]:
        """Return the preferred label in each language."""
        return _preferred(self.all_labels())

    def name_in(self, language: str | None) -> str:
        """Without a label in that language, the one of no stated language, or else `name`."""
        names = _preferred(self.labels)
        return (names.get(language) or names.get("") or self.name) if language else self.name

    def in_language(self, language: str | None) -> "Category":
        if not language or not (self.labels or self.descriptions):
            return self
        name, labels, notes = self.name_in(language), self.all_labels(), self.descriptions
        synonyms = [
            label.text for code in (language, "") for label in labels if label.language == code
        ]
        return replace(
            self,
            name=name,
            labels=labels,
            synonyms=tuple(text for text in dict.fromkeys(synonyms) if text != name),
            description=notes.get(language) or notes.get("") or self.description,
        )


# A relation with this prefix and a source's name points at the same thing in that source.
BRIDGE = "same:"


@dataclass(frozen=True, slots=True)
class Entity:
    """Something that a knowledge base describes.

    `name` and `text` are in the language in which it was first loaded. `aliases` has its other
    names in every language that was asked for.
    """

    source: str
    id: str
    name: str = ""
    aliases: tuple[str, ...] = ()
    text: str = ""
    identifiers: tuple[str, ...] = ()  # further ids by which it can be pinned
    relations: tuple[tuple[str, str], ...] = ()  # (predicate, the target's id)
    vector: bytes | None = None  # pretrained, as little-endian float16
    revision: str | None = None
    partial: bool = False  # adds to what is known, where a whole record replaces it
    labels: tuple[Label, ...] = ()  # empty where the source names no language: see `all_labels`
    texts: Mapping[str, str] = field(default_factory=dict, hash=False)  # by language, likewise
    language: str = ""  # of `name` and `text`, where the source says it

    def all_labels(self) -> tuple[Label, ...]:
        return _with_plain_names(self.labels, self.name, self.aliases)

    def names(self) -> dict[str, str]:
        """Return the preferred label in each language."""
        return _preferred(self.all_labels())


def _with_plain_names(
    labels: tuple[Label, ...], name: str, synonyms: Iterable[str]
) -> tuple[Label, ...]:
    known = {"", *(label.text for label in labels)}
    plain = [
        Label(text, "", "preferred" if text == name else "alternative")
        for text in dict.fromkeys((name, *synonyms))
        if text not in known
    ]
    return (*plain, *labels)


def _preferred(labels: Iterable[Label]) -> dict[str, str]:
    names: dict[str, str] = {}
    for text, language, kind in labels:
        if kind == "preferred":
            names.setdefault(language, text)
    return names


@dataclass(frozen=True, slots=True)
class Link:
    """An entity that stands for a category."""

    entity: Entity
    neighbours: tuple[str, ...]  # the names of related entities
    score: float
    pinned: bool = False


class Suggestion(NamedTuple):
    category: str
    score: float  # the chance that this is the primary category
    confidence: float  # the chance that it applies at all
    main_score: float | None = None  # of a composed heading: the chance that its main one applies


class SimilarPaper(NamedTuple):
    id: str
    title: str = ""


class Evidence(NamedTuple):
    """What speaks for a category in a text, strongest first."""

    words: list[str]
    entities: list[str]
    papers: list[SimilarPaper]  # labelled with the category
    details: list[str] = []  # noqa: RUF012 - such as "Dewey 332.1: 41 of 60 such records ..."


@dataclass(frozen=True, slots=True)
class Prediction:
    ranking: list[Suggestion]  # best first; empty on abstention
    tags: list[str]  # the assigned set, best first
    abstention: str | None = None


def ids_in(ranking: Iterable[Suggestion]) -> list[str]:
    return [suggested.category for suggested in ranking]


Item: TypeAlias = Record | Rejection | Deletion

RELEASED = ("automatic", "confirmed")  # the statuses whose tags go into a catalogue


class Verdict(NamedTuple):
    """A paper's tags once the scheme, the threshold and any decision have had their say."""

    status: str
    tags: list[str]
    ranking: list[Suggestion]
    reason: str | None = None  # why it is not automatic
    settled: bool = False  # cataloguers have had their say, so its record stays as they have it
    broader: bool = False  # its tags are broader classes or main headings, for want of sure ones


UNCLASSIFIED = Verdict("unclassified", [], [])


@dataclass(frozen=True, slots=True)
class Tagged:
    """A paper's tags, as they are exported."""

    id: str
    title: str
    scheme: str
    verdict: Verdict
    categories: list[Category]  # of the tags
    withdrawn: list[Category]  # once automatic or confirmed, and now no longer
    changed_at: datetime
    model: int | None
    was_reviewed: bool  # in this scheme, even if the decision was undone
    heading_of: Callable[[str], tuple[str, str]]  # a suggestion's whole heading and MARC field
    reviewer: str | None = None  # whose decision stands
    # Of the record that it is being written into:
    headings: Sequence[str] = ()  # the ids that its cataloguers gave, and may have deleted since
    borne: Sequence[Category] = ()  # those that it has from kbq
    shared_names: Sequence[str] = ()  # of its tags in the other schemes

    @property
    def released(self) -> list[Category]:
        """These are the tags that may go into a catalogue."""
        tags = self.categories if self.verdict.status in RELEASED else []
        return [tag for tag in tags if tag.id not in self.headings]


def record_numbers(identities: Iterable[Identity]) -> list[Identity]:
    """Keep those that are a library system's own number for a record, which no cataloguer edits."""
    kinds = (BIBLIONUMBER, RECORD_NUMBER)
    return [identity for identity in identities if identity[0].partition(" ")[0] in kinds]


def match_key(name: str) -> str:
    """Return the form in which ids and names are compared: letter case and spacing do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def doi_in(text: str) -> str | None:
    """Return the DOI that the text is, in the form in which DOIs are compared."""
    found = _DOI.fullmatch(unquote(text) if "doi.org/" in text else text)
    usable = found and len(found[1]) <= MAX_ID_LENGTH and found[1].isprintable()
    return found[1].lower() if found and usable else None


def handle_in(text: str) -> str | None:
    """Return the handle in a repository's address for an item, or in its OAI-PMH identifier."""
    found = len(text) <= MAX_ID_LENGTH and _HANDLE.fullmatch(text.strip())
    return found[1] if found else None


def stable_id(title: str | None, abstract: str | None) -> str:
    return "kbq-" + hashlib.sha256(f"{title or ''}\n{abstract or ''}".encode()).hexdigest()[:16]
