"""Runs a BERT network on a whole text, to compare kbq's vectors of single tokens with."""

from functools import partial

import numpy as np

from kbq.learning.encoders.bert import self_attention


def text_states(network, ids):
    """Returns the last state of each of a text's tokens."""
    return network.last_states(ids, np.arange(len(ids)), partial(self_attention, len(ids)))
