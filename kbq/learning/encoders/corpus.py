"""Feeds batches of words to gensim."""

import math
from collections.abc import Sequence
from typing import Any

from kbq.errors import KbqError
from kbq.learning.progress import Progress
from kbq.learning.text.analyser import Analyser
from kbq.learning.text.documents import Documents
from kbq.learning.text.words import Words
from kbq.records import Json

_FULL_CORPUS_TOKENS = 20_000_000


def analysed(papers: Documents) -> tuple[Analyser, list[Words]]:
    analyser = Analyser.of(papers.usual_languages())
    return analyser, [part.words for part in papers.analysed_by(analyser).in_batches()]


def sentences(corpus: Sequence[Words]) -> list[list[str]]:
    return [text for words in corpus for text in words.by_text(words.stems)]


def scaled_settings(corpus: Sequence[Words], epochs: int) -> Json:
    """A small corpus gets more passes, keeps rarer words and drops fewer frequent ones."""
    tokens = sum(len(words.positions) for words in corpus)
    if not tokens:
        raise KbqError("The papers have no words to learn from. Check `kbq papers list`.")
    return {
        "epochs": min(round(epochs * max(1, math.sqrt(_FULL_CORPUS_TOKENS / tokens))), 10 * epochs),
        "min_count": 1 if tokens < 50_000 else 2 if tokens < 2_000_000 else 5,
        "sample": min(max(1e-4, 100 / tokens), 0.1),
        # With more than one thread, the result depends on their timing.
        "workers": 1,
        "seed": 0,
    }


def after_each_epoch(progress: Progress) -> list[Any]:
    from gensim.models.callbacks import CallbackAny2Vec

    class Callback(CallbackAny2Vec):  # type: ignore[misc]
        epochs = 0

        def on_epoch_end(self, model: Any) -> None:
            self.epochs += 1
            progress(self.epochs / model.epochs)

    return [Callback()]
