"""A model's card, for the people who are handed its file."""

from collections.abc import Iterator

from kbq.errors import counted
from kbq.languages import name_of
from kbq.results.model_files import ModelCard

_USE = """\
`kbq models import FILE` loads it. Its tags go to review until it has kept the precision target on
the importing library's own labels, less the records that it learnt from. The measures above are
never taken for that."""

_PRIVACY = """\
The file has no record's id, title or abstract. The records' words, authors and other details are
in it only as hashes. The scheme, and the names of linked entities, are in plain text.

A hash hides nothing from someone who can guess what is behind it. With this file, such a person can

- tell whether the model learnt from a record whose title or abstract they have;
- tell whether a word or an author's name occurred, and with which subjects;
- in a scheme of over 200 categories, recover many of the words of each labelled record, with its
  subjects, by trying a dictionary;
- read how many records had each subject, and which words go with it. For a subject with one record,
  those are that record's words.

So share a model only with those who may see the records that it learnt from."""


def render(card: ModelCard) -> str:
    sections = {
        "Model": _table(_model(card)),
        "Data": _table(_data(card)),
        "Measures": _table(_measures(card)) or "There were too few labels to measure it.",
        "Use": _USE,
        "What can be inferred from this file": _PRIVACY,
    }
    parts = (f"## {heading}\n\n{text}\n" for heading, text in sections.items())
    return "\n".join([f"# A kbq model for the scheme {_literal(card.scheme)}\n", *parts])


def _model(card: ModelCard) -> Iterator[tuple[str, str]]:
    yield "Version of kbq", card.version
    yield "Trained", f"{card.trained_at:%Y-%m-%d}"
    yield "Exported", f"{card.exported_at:%Y-%m-%d}"
    yield "Scheme", f"{card.scheme}, version {card.scheme_version}"
    yield "Categories", f"{card.categories:,}"
    yield "Tagging", card.data.tagging
    yield "Method", card.method
    if encoder := card.encoder:
        origin = encoder.settings.get("model") or encoder.settings.get("pretrained")
        yield "Encoder", f"{encoder.kind} ({origin})" if origin else encoder.kind


def _data(card: ModelCard) -> Iterator[tuple[str, str]]:
    data = card.data
    yield "Labelled records", f"{data.papers:,}"
    yield "Unlabelled records", f"{data.unlabelled_papers:,}"
    if card.erased_papers:
        yield "Erased since, and so not recognised", f"{card.erased_papers:,}"
    if data.oldest:
        yield "Dates", f"{data.oldest} to {data.newest}"
    yield "Languages", ", ".join(map(name_of, data.languages)) or "not recorded"
    yield "Fields", ", ".join(data.read_fields)
    yield "Knowledge bases", ", ".join(data.links) or "none"


def _measures(card: ModelCard) -> Iterator[tuple[str, str]]:
    if (validation := card.validation) is None:
        return
    yield "Measured on", f"{counted(validation.papers, 'held-out record')} ({validation.held_out})"
    yield "First tag right", f"{validation.accuracy:.1%}"
    if ranking := validation.ranking:
        yield "nDCG@5", f"{ranking.ndcg_at_5:.1%}"
        yield "Subjects among the first 20", f"{ranking.recall_at_20:.1%}"
    if (quality := card.quality) is None:
        return
    yield "Automatic records", f"{quality.automatic.share:.1%}"
    if quality.automatic.precision is not None:
        yield "Precision of their tags", f"{quality.automatic.precision:.1%}"
    for code, scores in quality.by_language.items():
        records = counted(scores.papers, "record")
        yield f"nDCG@5 in {name_of(code)}", f"{scores.ndcg_at_5:.1%} on {records}"


def _table(rows: Iterator[tuple[str, str]]) -> str:
    lines = [f"| {name} | {_literal(value)} |" for name, value in rows]
    return "\n".join(["| | |", "|---|---|", *lines]) if lines else ""


def _literal(text: str) -> str:
    return "".join(f"\\{sign}" if sign in "\\`*_[]<>|&" else sign for sign in text)
