"""The hybrid method as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from kbq.learning.encoders import DEFAULT_ENCODER, ENCODERS
from kbq.learning.methods.contract import NoSettings
from kbq.learning.methods.hybrid.method import Hybrid
from kbq.learning.numeric.arrays import Floats, batches, softmax
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents
from kbq.learning.training import train
from kbq.records import Category
from kbq.text import clean


class HybridTagger(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """kbq's default method, on texts in memory.

    Args:
        categories: A name and a few words on each category, by its label. They carry categories
            with few labelled texts or none. Default: the labels alone.
        encoder: "word2vec", "doc2vec" or "minilm".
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

    def fit(self, X: Iterable[str], y: Iterable[Any] | None = None) -> Self:  # noqa: N803
        """For each text, `y` has a label, a list of labels with the primary first, or None."""
        documents, described = _documents(X), self.categories or {}
        labels = [[] for _ in documents.bodies] if y is None else list(map(_as_list, y))
        classes = sorted({*described, *(label for some in labels for label in some)})
        if len(labels) != len(documents):
            raise ValueError(f"X has {len(documents)} texts, but y has {len(labels)} entries.")
        if len(classes) < 2:
            raise ValueError(f"`categories` and y must give two categories or more, not {classes}.")
        if self.encoder not in ENCODERS:
            raise ValueError(f"encoder must be one of {list(ENCODERS)}, not {self.encoder!r}.")

        column = {label: place for place, label in enumerate(classes)}
        with threadpool_limits(1):
            corpus = [part.words for part in _parts(documents)]
            self._encoder = ENCODERS[self.encoder].fit(corpus, lambda: None)
            documents.vectors = np.vstack(list(map(self._encoder.encode, _parts(documents))))
            task = Task(
                [Category(str(n), str(c), described.get(c, "")) for c, n in column.items()],
                documents,
                labels=[[column[label] for label in some] for some in labels],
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
        logits = [self._tagger.method.score(part).primary for part in self._embedded(X)]
        stacked = np.vstack([np.empty((0, len(self.classes_))), *logits])
        return softmax(self._tagger.calibration.scale * stacked)

    def predict(self, X: Iterable[str]) -> NDArray[Any]:  # noqa: N803
        """Each text's primary category. Unlike `predict_tags`, it never abstains."""
        columns = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[columns])

    def predict_tags(self, X: Iterable[str]) -> list[list[Any]]:  # noqa: N803
        """Each text's assigned set, best first. It is empty for a text without evidence."""
        check_is_fitted(self)
        classes = self.classes_.tolist()
        predictions = (one for part in self._embedded(X) for one in self._tagger.predict(part))
        return [[classes[int(tag)] for tag in prediction.tags] for prediction in predictions]

    def _embedded(self, texts: Iterable[str]) -> Iterable[Documents]:
        for part in _parts(_documents(texts)):
            part.vectors = self._encoder.encode(part)
            yield part


def _documents(texts: Iterable[str]) -> Documents:
    if isinstance(texts, str):
        raise ValueError("X must be a list of texts, not one text.")
    bodies = list(texts)
    for place, text in enumerate(bodies):
        if not isinstance(text, str):
            raise ValueError(f"X[{place}] must be a text, not {text!r}.")
    return Documents([""] * len(bodies), list(map(clean, bodies)))


def _parts(documents: Documents) -> Iterable[Documents]:
    return (documents.take(range(part.start, part.stop)) for part in batches(len(documents)))


def _as_list(labels: Any) -> list[Any]:
    if np.isscalar(labels):
        return [labels] if labels == labels else []  # a data frame marks a gap with NaN
    return [] if labels is None else list(dict.fromkeys(labels))
