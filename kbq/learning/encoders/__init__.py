"""The kinds of encoder of `kbq embed`. To add one, write its module and list it here."""

from kbq.learning.encoders.contract import Encoder
from kbq.learning.encoders.doc2vec import Doc2Vec
from kbq.learning.encoders.minilm import MiniLm
from kbq.learning.encoders.multilingual import Multilingual
from kbq.learning.encoders.pairs import WithMiniLm, WithMultilingual
from kbq.learning.encoders.word2vec import Word2Vec

ENCODERS: dict[str, type[Encoder]] = {
    "word2vec": Word2Vec,
    "doc2vec": Doc2Vec,
    "minilm": MiniLm,
    "multilingual": Multilingual,
    "word2vec+minilm": WithMiniLm,
    "word2vec+multilingual": WithMultilingual,
}
DEFAULT_ENCODER = "word2vec"
