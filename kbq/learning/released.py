"""Turns the stored models of formats 1 and 2 into today's, as they are loaded."""

from collections.abc import Callable
from typing import Any, TypeAlias

Fields: TypeAlias = dict[str, Any]
Build: TypeAlias = Callable[..., Any]  # from a stored class's name, and its fields as keywords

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

# What format 1 left out of its models, since it was the same for all of them. It is keyed by the
# name under which a class is stored, and stands as in JSON.
OMITTED_IN_FORMAT_1: dict[str, dict[str, Any]] = {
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

_RENAMED_FIELDS = {
    "found": "proposed",
    "say": "weight",
    "voters_say": "voters_weight",
    "scheme_say": "scheme_weight",
    "company": "mean_labels",
    "precedents": "similar_papers",
    "guide_weight": "prior_weight",
}
_WITH_RENAMED_FIELDS = (
    *("names", "descriptions", "meanings", "typical-meanings", "neighbours", "profiles"),
    *("joint-embedding", "usage", "relations", "skew"),
)
_PARTS = ("experts", "shortlist", "thesaurus-shortlist", "credits", "ranker")  # of what follows

# A ranker's signals had no names. These are today's, in the order in which it read them.
_DENSE = ["prior", "svm primary", "svm member", "network primary", "network member"]
_DENSE += ["profile cosine", "own words cosine", "names cosine", "vector cosine"]
_AUTHORS = ["known authors", "known sources"] + [
    f"{kind} {table}{form}"
    for kind in ("author", "source")
    for table in ("leading", "member", "focused")
    for form in ("", " share")
]
_WITH_GAPS = [
    *("whole in text", "whole in title", "wording", "description", "meaning", "typical"),
    *("centroid", "svm", "embedding"),
    *(f"{near} {what}" for near in ("neighbours", "embedded") for what in ("votes", "nearest")),
]
_SPARSE = [
    *(f"{kind} in {where}" for kind in ("stems", "pairs", "runs") for where in ("text", "title")),
    *("repeats", "run repeats", "rarity", "single word", "standing", "qualified"),
    *("qualifier in text", "inside another", "neighbours labels", "embedded labels"),
    *("papers", "no papers", "papers in language", "share in language", "mean labels"),
    *("usual language", "text length", "title length", "companion of", "agreement", "rank"),
    *("like the leaders", "fallback", *_WITH_GAPS, *(f"{name} gap" for name in _WITH_GAPS)),
]
# A large scheme's signals were in the order of their names, of which these have changed since.
_FORMER_NAMES = {"mean labels": "company", "fallback": "rule of thumb"} | {
    name: f"credit {number}" for number, name in enumerate(_AUTHORS)
}


def converted(name: str, fields: Fields, build: Build) -> Any:
    """Returns what a stored object is today. Its own fields have been converted already."""
    if name in _PARTS:
        return fields
    if name in _WITH_RENAMED_FIELDS:
        fields = {_RENAMED_FIELDS.get(key, key): value for key, value in fields.items()}
    if name == "hybrid":
        return _of_small_scheme(fields, build)
    return _of_large_scheme(fields, build) if name == "thesaurus" else build(name, **fields)


def _of_small_scheme(old: Fields, build: Build) -> Any:
    experts, shortlist, ranker = old["experts"], old["shortlist"], old["ranker"]
    scorer = experts.pop("guide")
    sources = {
        "experts": build(
            "dense-experts",
            features=old["features"],
            profiles=old["knowledge"],
            proposed=shortlist["chosen_by_experts"],
            svm_weight=shortlist["svm_weight"],
            **experts,
        ),
        "prior": build(
            "few-label-prior",
            scorer=scorer,
            skew=old["skew"],
            similar_papers=old["precedents"],
            proposed=shortlist["length"],
            labelled_languages=old["languages"],
            corrects_for_new_categories=True,
            scale=old["guide_scale"],
            lowest_logit=shortlist["lowest_guide_logit"],
            lead_curve=old["lead_curve"],
            unseen_language_svm_weight=old.get("svm_weight_abroad", 0),
            unseen_language_prior_weight=old.get("guide_weight_abroad", 0),
            unseen_language_size_penalty=old.get("prior_given_up_abroad", 0),
        ),
    }
    signals = [*_DENSE, *(f"{name} gap" for name in _DENSE), "prior chance", "network chance"]
    signals += ["papers", "primary share", "no papers"]
    if old["credits"]:
        sources["authors"] = build("authors", proposed=0, **old["credits"])
        signals += _AUTHORS
    size = len(experts["papers"])
    return build(
        "pipeline",
        sources=sources,
        vocabulary=None,
        shortlist=build("fusion", categories=size, length=shortlist["length"], trust={}),
        fallback_weights={},
        fallback_bias=0,
        ranker_share=float(bool(ranker)),
        ranker=ranker and build("ranker", signals=signals, **ranker),
    )


def _of_large_scheme(old: Fields, build: Build) -> Any:
    shortlist, ranker = old["shortlist"], old["ranker"]
    sources, relations = shortlist.pop("sources"), shortlist.pop("relations")
    signals = [*_SPARSE, *relations.links]
    if authors := shortlist.pop("credits"):
        sources["authors"] = build("authors", proposed=shortlist["leaders"], **authors)
        signals += _AUTHORS
    signals.sort(key=lambda name: _FORMER_NAMES.get(name, name))
    return build(
        "pipeline",
        sources=sources | {"relations": relations},
        vocabulary=old["vocabulary"],
        shortlist=build("fusion", categories=shortlist.pop("names").shape[0], **shortlist),
        fallback_weights=old["rule_of_thumb"],
        fallback_bias=old["usual_log_odds"],
        ranker_share=float(bool(ranker)),
        ranker=ranker and build("ranker", signals=signals, **ranker),
    )
