"""Kim's convolutional sentence classifier (EMNLP 2014), on fixed word vectors. Needs PyTorch."""

import numpy as np
import torch
from torch import nn

from kbq.learning.encoders.word2vec import Word2Vec
from kbq.learning.text.documents import Documents

_BATCH, _FILTERS, _LEAST_STEPS, _EPOCHS = 50, 100, 150, 3


class _Network(nn.Module):
    def __init__(self, vectors: torch.Tensor, classes: int) -> None:
        super().__init__()
        self.words = nn.Embedding.from_pretrained(vectors)
        self.filters = nn.ModuleList(nn.Conv1d(vectors.shape[1], _FILTERS, n) for n in (3, 4, 5))
        self.output = nn.Sequential(nn.Dropout(0.5), nn.Linear(3 * _FILTERS, classes))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        text = self.words(tokens).transpose(1, 2)
        return self.output(torch.cat([one(text).relu().amax(2) for one in self.filters], 1))


def predict(
    encoder: Word2Vec, train: Documents, labels: np.ndarray, test: Documents, padding: str
) -> np.ndarray:
    """Texts are cut or padded to the "average" or the "maximum" length in `train`."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    numbers = encoder.features.numbers
    texts = [
        [
            [numbers[stem] + 1 for stem in text if stem in numbers]
            for text in words.by_text(words.stems)
        ]
        for words in (train.words, test.words)
    ]
    length = int({"average": np.mean, "maximum": np.max}[padding](list(map(len, texts[0]))))
    known, new = (torch.tensor([(text + [0] * length)[:length] for text in side]) for side in texts)
    vectors = np.vstack([0 * encoder.vectors[:1], encoder.vectors], dtype=np.float32)
    network, answers = (
        _Network(torch.from_numpy(vectors) * 4, labels.max() + 1),
        torch.tensor(labels),
    )
    optimiser = torch.optim.Adam(network.parameters(), lr=0.001)
    for _ in range(max(_EPOCHS, _LEAST_STEPS * _BATCH // len(known))):
        for rows in torch.randperm(len(known)).split(_BATCH):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(known[rows]), answers[rows]).backward()
            optimiser.step()
    with torch.no_grad():
        return torch.cat([network.eval()(part).argmax(1) for part in new.split(200)]).numpy()
