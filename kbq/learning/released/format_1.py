"""The values that format 1 left out of its models, since they were the same for all of them."""

from typing import Any

_STOP_WORDS = """
a about above after again all also although am among an and any are as at be because been before
being below between both but by can could did do does doing during each either few for from further
had has have having he her here hers him his how however i if in into is it its itself may me might
more most must my no nor not of off on once only or other our ours out over own s same shall she
should so some such t than that the their them then there therefore these they this those through
thus to too under until up upon us very was we were what when where whether which while who whom
whose why will with within without would yet you your
"""

_ANALYSER = {
    "$class": "analyser",
    "stop_words": {"en": sorted(_STOP_WORDS.split())},
    "stemmers": {"en": "english"},
}

# By the name under which a class is stored, as its fields stand in JSON.
OMITTED: dict[str, dict[str, Any]] = {
    "tagger": {"analyser": _ANALYSER, "most_candidates": None},
    "calibration": {"length": 10},
    "lexicon": {"least_by_language": {}, "least_elsewhere": None},
    "features": {"slot_bits": 22, "title_weight": 2},
    "word2vec": {"analyser": _ANALYSER},
    "doc2vec": {
        "analyser": _ANALYSER,
        "inference_rates": [0.1 - step * 0.09 / 7 for step in range(8)],
    },
    "hybrid": {
        "shortlist": {
            "$class": "shortlist",
            "length": 10,
            "chosen_by_experts": 7,
            "svm_weight": 3,
            "lowest_guide_logit": -25,
        },
        "guide_scale": 0.6,
        "lead_curve": None,
        "precedents": None,
        "languages": None,
        "credits": None,
    },
    "experts": {"lowest_logit": -12.0, "lowest_margin": -1.3},
    "skew": {"guide_weight": 0.18, "share_weight": 0.6, "ranker_given_up": 0.3},
}
