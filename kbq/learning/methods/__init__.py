"""The methods of `kbq train`. To add one, write its module and list it here."""

from kbq.learning.methods.contract import Method
from kbq.learning.methods.embedding_lr import EmbeddingLr
from kbq.learning.methods.hybrid import Hybrid
from kbq.learning.methods.kb_rank import KbRank
from kbq.learning.methods.tfidf_svm import TfidfSvm
from kbq.learning.methods.vsm import VsmDirect, VsmIntegrated, VsmTraining, VsmWordnet

METHODS: dict[str, type[Method]] = {
    "hybrid": Hybrid,
    "tfidf-svm": TfidfSvm,
    "embedding-lr": EmbeddingLr,
    "kb-rank": KbRank,
    "vsm-direct": VsmDirect,
    "vsm-wordnet": VsmWordnet,
    "vsm-training": VsmTraining,
    "vsm-integrated": VsmIntegrated,
}
DEFAULT_METHOD = "hybrid"
