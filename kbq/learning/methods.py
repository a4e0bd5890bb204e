"""The methods of `kbq train`. To add one, write its module and list it here."""

from kbq.learning.baselines.embedding_lr import EmbeddingLr
from kbq.learning.baselines.kb_rank import KbRank
from kbq.learning.baselines.tfidf_svm import TfidfSvm
from kbq.learning.baselines.vsm import VsmDirect, VsmIntegrated, VsmTraining, VsmWordnet
from kbq.learning.hybrid import Hybrid
from kbq.learning.method import Method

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
