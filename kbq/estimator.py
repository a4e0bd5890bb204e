"""The hybrid method as a scikit-learn classifier."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from kbq import languages
from kbq.learning.encoders import DEFAULT_ENCODER, ENCODERS
from kbq.learning.hybrid import Hybrid
from kbq.learning.method import NoSettings
from kbq.learning.numeric.arrays import Floats
from kbq.learning.progress import Progress
from kbq.learning.task import Task
from kbq.learning.text.documents import Document, Documents
from kbq.learning.training import train
from kbq.records import Category
from kbq.text import clean


class HybridTagger(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """kbq's default method, on texts in memory.

    Args:
        categories: A name and a few words on each category, by its label. They carry categories
            with few labelled texts or none. Default: the labels alone.
        encoder: "word2vec", "doc2vec", "minilm" or "multilingual".
        random_state: The seed.

    Attributes:
        classes_: The labels, sorted, as the columns of `predict_proba` have them.
    """

    def __init__(
        self,
        categories: Mapping[Any, str] | None = None,
        *,
        encoder: str = DEFAULT_ENCODER,
        random_state: int = 0,
    ) -> None:
        self.categories = categories
        self.encoder = encoder
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = tags.target_tags.required = False
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Iterable[str], y: Iterable[Any] | None = None) -> Self:  # noqa: N803
        """For each text, `y` has a label, a list of labels with the primary first, or None.

        A matrix of zeros and ones marks each text's labels, which are its columns' numbers.
        Numbers stand for the sorted keys of `categories`, if those are texts. scikit-learn cannot
        stratify lists or None, so cross-validate those with `cv=KFold(5)`, not `cv=5`.
        """
        documents, described = _documents(X), self.categories or {}
        labels, columns = _label_lists(y) if y is not None else ([[]] * len(documents), 0)
        given = {label for text_labels in labels for label in text_labels}
        if described and given and given <= {*range(len(described))} and _are_texts(described):
            # `cross_val_predict` numbers the labels before it asks for probabilities.
            described = {
                place: f"{label} {described[label]}"
                for place, label in enumerate(sorted(described))
            }
        classes = sorted({*described, *range(columns), *given})
        if len(labels) != len(documents):
            raise ValueError(f"X has {len(documents)} texts, but y has {len(labels)} entries.")
        if len(classes) < 2:
            raise ValueError(f"`categories` and y must give two categories or more, not {classes}.")
        if self.encoder not in ENCODERS:
            raise ValueError(f"encoder must be one of {list(ENCODERS)}, not {self.encoder!r}.")
        column = {label: place for place, label in enumerate(classes)}
        with threadpool_limits(1):
            self._encoder = ENCODERS[self.encoder].fit(documents, Progress())
            documents.vectors = np.vstack(list(map(self._encoder.encode, documents.in_batches())))
            task = Task(
                [Category(str(n), str(c), described.get(c, "")) for c, n in column.items()],
                documents,
                labels=[[column[label] for label in text_labels] for text_labels in labels],
                dates=[None] * len(labels),
                seed=self.random_state,
                encoder=self._encoder,
            )
            self._tagger = train(Hybrid, NoSettings(), task).tagger
        self.classes_: NDArray[Any] = np.array(classes)
        return self

    def predict_proba(self, X: Iterable[str]) -> Floats:  # noqa: N803
        """(texts, classes): the chance of being the primary category."""
        check_is_fitted(self)
        parts = [np.empty((0, len(self.classes_)))]
        for documents in self._embedded(X):
            candidates = self._tagger.candidates(documents)
            shares = self._tagger.calibration.first_rank_chances(candidates)
            # A spare last column takes the places without a candidate.
            wide = np.full((len(documents), len(self.classes_) + 1), 1e-20)
            np.put_along_axis(wide, candidates.columns, shares, axis=1)
            parts.append(wide[:, :-1] / wide[:, :-1].sum(axis=1, keepdims=True))
        return np.vstack(parts)

    def predict(self, X: Iterable[str]) -> NDArray[Any]:  # noqa: N803
        """Give each text's primary category. Unlike `predict_tags`, it never abstains."""
        columns = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[columns])

    def predict_tags(self, X: Iterable[str]) -> list[list[Any]]:  # noqa: N803
        """Give each text's assigned set, best first. It is empty for a text without evidence."""
        check_is_fitted(self)
        classes = self.classes_.tolist()
        predictions = (
            prediction for part in self._embedded(X) for prediction in self._tagger.predict(part)
        )
        return [[classes[int(tag)] for tag in prediction.tags] for prediction in predictions]

    def score(self, X: Iterable[str], y: Iterable[Any], sample_weight: Any = None) -> float:  # noqa: N803
        """The share of the labelled texts whose primary is found. A matrix's labels all count."""
        labels, columns = _label_lists(y)
        pairs = zip(self.predict(X).tolist(), labels, strict=True)
        right = [said in (expected if columns else expected[:1]) for said, expected in pairs]
        weights = np.array(list(map(bool, labels))) * (
            1 if sample_weight is None else sample_weight
        )
        if not weights.any():
            raise ValueError("y has no labels to compare with.")
        return float(np.average(right, weights=weights))

    def _embedded(self, texts: Iterable[str]) -> Iterator[Documents]:
        for part in _documents(texts).in_batches():
            part.vectors = self._encoder.encode(part)
            yield part


def _documents(texts: Iterable[str]) -> Documents:
    if isinstance(texts, str):
        raise ValueError("X must be a list of texts, not one text.")
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):
        kind = type(texts).__name__
        raise ValueError(
            f"X must be a list of texts, not a {kind}. Pass its values, or one column."
        )
    bodies = list(texts)
    for place, text in enumerate(bodies):
        if not isinstance(text, str):
            raise ValueError(f"X[{place}] must be a text, not {text!r}.")
    return Documents([Document("", text, languages.detect(text)) for text in map(clean, bodies)])


def _are_texts(labels: Iterable[Any]) -> bool:
    return all(isinstance(label, str) for label in labels)


def _label_lists(y: Any) -> tuple[list[list[Any]], int]:
    """Give each text's labels and, if `y` is a matrix that marks them, its width."""
    if isinstance(y, Mapping):
        raise ValueError("y must have an entry for each text, not be a dict. Pass its values.")
    rows = list(y.toarray() if sparse.issparse(y) else np.asarray(y) if hasattr(y, "ndim") else y)
    widths = {0 if row is None or np.isscalar(row) else len(row) for row in rows}
    marks = len(widths) == 1 and min(widths) > 1 and all(v in (0, 1) for row in rows for v in row)
    # Lists such as [0, 1] and [1, 0] could also be labels, the primary first.
    if marks and (hasattr(y, "ndim") or any(len(set(row)) < len(row) for row in rows)):
        return [np.flatnonzero(row).tolist() for row in rows], min(widths)
    return list(map(_as_list, rows)), 0


def _as_list(labels: Any) -> list[Any]:
    if np.isscalar(labels):
        return [labels] if labels == labels else []  # a data frame marks a gap with NaN
    return [] if labels is None else list(dict.fromkeys(labels))
