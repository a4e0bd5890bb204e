"""The precision target: how often it is promised wrongly, and which tags it covers."""

import csv
import io
import random
from statistics import fmean

import numpy as np
import pytest

from kbq.learning.policy.policies import EQUAL
from kbq.learning.policy.precision import RISK, Curve, prove
from kbq.learning.policy.promise import (
    HeldOut,
    blank_target,
    prove_every_tag,
    thresholds_by_language,
)
from kbq.records import Prediction, Suggestion
from tests.support import corpus
from tests.support.catalogues import as_items, written_back
from tests.support.hard_corpus import HardCorpus
from tests.support.shared_libraries import in_english, new_library

SVM = ("--method", "tfidf-svm")


def simulated(chance, papers, most_tags, together, precision_at):
    """In the share `together` of the papers, tags score alike and are right or wrong as one."""
    sizes = chance.integers(1, most_tags + 1, papers)
    scores, luck = chance.random((2, papers, most_tags))
    bound = chance.random(papers) < together
    scores[bound], luck[bound] = scores[bound, :1], luck[bound, :1]
    rows = zip(scores.round(4).tolist(), (luck < precision_at(scores)).tolist(), sizes, strict=True)
    return Curve.of(list(zip(some, hits, strict=True))[:size] for some, hits, size in rows)


@pytest.mark.parametrize(("most_tags", "together"), [(1, 0), (3, 0.5), (4, 1)])
def test_a_precision_just_out_of_reach_is_rarely_promised(most_tags, together):
    chance = np.random.default_rng(0)
    curves = [simulated(chance, 300, most_tags, together, lambda _: 0.89) for _ in range(400)]

    assert fmean(prove(curve, 0.9).place is not None for curve in curves) <= RISK
    by_any_threshold = fmean(curve.lower_bounds(RISK).max() >= 0.9 for curve in curves)
    assert by_any_threshold > RISK, "the simulation would pass a procedure that is not valid"


def test_a_precision_within_reach_is_promised_for_most_of_the_tags_that_could_have_it():
    # Above a threshold t, 0.7 + 0.3 * (1 + t) / 2 of the tags are right: 90% from a third up.
    chance = np.random.default_rng(0)
    curves = [simulated(chance, 600, 3, 0.5, lambda score: 0.7 + 0.3 * score) for _ in range(100)]
    places = [(curve, prove(curve, 0.9).place) for curve in curves]
    thresholds = [1 if place is None else curve.thresholds[place] for curve, place in places]
    assert fmean(one < 1 / 3 for one in thresholds) <= RISK
    assert np.median(thresholds) < 0.7


def test_thresholds_by_language_keep_the_promise_together_and_rescue_the_weaker_one():
    # A tag is right with the chance `worst` at a score of 0, and `worst` + 0.3 at 1.
    chance, worst, missed, weaker = np.random.default_rng(0), {"de": 0.7, "en": 0.6}, [], []
    papers = [HeldOut([], None, language) for language in worst for _ in range(800)]
    lowest = np.array([worst[paper.language] for paper in papers])
    for _ in range(150):
        scores, luck = chance.random((2, len(papers))).round(3)
        pairs = zip(scores.tolist(), (luck < lowest + 0.3 * scores).tolist(), strict=True)
        outcomes = [[pair] for pair in pairs]
        if (place := prove(curve := Curve.of(outcomes), 0.85).place) is not None:
            found = thresholds_by_language(papers, outcomes, float(curve.thresholds[place]), 0.85)
            cuts = {one: found[one] for one in worst if found[one] is not None}
            precisions = [worst[one] + 0.3 * (1 + cut) / 2 for one, cut in cuts.items()]
            missed.append(fmean(precisions, [1 - cut for cut in cuts.values()]) < 0.85)
            weaker.append(cuts.get("en", 1) > cuts["de"] if "en" in cuts else None)
    assert len(missed) > 120
    assert fmean(missed) <= RISK
    assert weaker.count(True) > len(weaker) / 3


def test_a_tag_that_the_model_disbelieves_does_not_pass_on_the_strength_of_the_others():
    def paper(score, label):
        return HeldOut([label], Prediction([Suggestion("a", score, score)], ["a"]), "en")

    papers = [paper(0.9, "a")] * 200 + [paper(0.4, "a")] * 5 + [paper(0.003, "b")] * 5
    target = prove_every_tag(EQUAL, papers, blank_target(EQUAL, 0.8, None, len(papers)))
    assert (target.threshold_for("en"), target.measured_precision) == (0.4, 1)


def two_topics(count, prefix, first, second, share):
    """Mostly on `first`. Of these papers, that `share` have `second` as a further label."""
    chance, papers = random.Random(prefix), corpus.papers(count, prefix, topics=(first,))
    for paper in papers:
        paper["abstract"] += " " + " ".join(chance.sample(corpus.TOPICS[second].split(), 5))
        paper["categories"] += [second] * (chance.random() < share)
    return papers


@pytest.mark.parametrize("tagging", ["primary", "equal"])
def test_the_held_out_figures_count_the_papers_that_the_target_makes_automatic(embedded, tagging):
    embedded.load_scheme()
    embedded.run("categories", "set", "--tagging", tagging)
    embedded.ingest(in_english(corpus.papers(60, "a")), "--collection", "train")
    embedded.train(*SVM, "--precision", 0.8)
    model = embedded.ask("models", "show", 1)
    automatic = model["quality"]["automatic"]
    assert automatic["share"] == pytest.approx(model["target"]["automatic_share"])
    assert min(automatic["share"], automatic["precision"]) >= 0.8
    assert embedded.ask("report")["quality"]["automatic"] == automatic


def test_further_tags_are_held_to_the_target_in_every_export(embedded):
    embedded.load_scheme()
    sure, doubtful = ("astro", "bio", 1), ("bio", "law", 0.75)
    known = corpus.papers(90, "a") + two_topics(90, "b", *sure) + two_topics(90, "c", *doubtful)
    embedded.ingest(in_english(known), "--collection", "train")
    new = two_topics(10, "sure", *sure) + two_topics(30, "doubtful", *doubtful)
    for number, paper in enumerate(new):  # DSpace knows its items by such ids
        paper |= {"id": f"00000000-0000-4000-8000-{number:012}", "categories": []}
    embedded.ingest(in_english(new), "--collection", "new")
    embedded.train(*SVM)
    embedded.run("models", "precision", "none")
    embedded.run("classify", "--collection", "new")

    items = as_items(*((paper["id"], paper["title"]) for paper in new))
    into = ("--into", embedded.write("items.csv", items))

    def exported(name, *options):
        return embedded.run("export", "--collection", "new", "--format", name, *options).stdout

    def tags_in_each_format():
        records = written_back(embedded, "--collection", "new").values()
        dspace = list(csv.reader(io.StringIO(exported("dspace", *into))))[1:]
        table = csv.DictReader(io.StringIO(exported("csv")))
        lines = embedded.export("--collection", "new").values()
        found = (
            {one["id"]: one["categories"] for one in lines if one["status"] == "automatic"},
            {r["id"]: r["categories"].split("|") for r in table if r["status"] == "automatic"},
            {record["001"].data: record.get_fields("650") for record in records},
            {row[0]: row[-1].split("||") for row in dspace if row[-1]},
        )
        return [[len(tags.get(paper["id"], ())) for paper in new] for tags in found]

    before, *others = tags_in_each_format()
    assert others == [before] * 3
    assert sum(before[10:]) > 45
    target = embedded.ask("models", "precision", 0.9)["target"]
    assert target["further_tags_precision"] >= 0.9
    after, *others = tags_in_each_format()
    assert others == [after] * 3
    assert sum(after[:10]) > 13
    assert sum(after[10:]) < 38


def test_a_language_that_misses_the_target_goes_to_review(embedded):
    embedded.load_scheme()
    chance = random.Random(0)
    german = [paper | {"language": "de"} for paper in corpus.papers(45, "de")]
    for paper in chance.sample(german, 12):
        paper["categories"] = [chance.choice(sorted({*corpus.TOPICS} - {*paper["categories"]}))]
    embedded.ingest(in_english(corpus.papers(450, "en")) + german, "--collection", "train")
    target = embedded.train(*SVM, "--precision", 0.9)["target"]
    assert (target["outcome"], target["languages"]["de"]) == ("met", None)
    assert "go to review: German" in embedded.run("models", "precision", 0.9).stdout
    (paper,) = corpus.papers(1, labelled=False)
    languages = ("en", "de", "fr")
    embedded.ingest(
        [paper | {"id": one, "language": one} for one in languages], "--collection", "new"
    )
    embedded.run("classify", "--collection", "new")
    lines = embedded.export("--collection", "new")
    assert [lines[one]["status"] for one in languages] == ["automatic", "review", "review"]
    assert lines["de"]["reason"].endswith("in German")


def test_a_held_out_papers_own_label_does_not_make_its_category_fit_to_be_automatic(embedded):
    rare = HardCorpus(40).categories
    embedded.load_scheme(corpus.SCHEME + "".join(f"{one.id},{one.synonym},,\n" for one in rare))
    alone = [{"id": one.id, "title": one.synonym, "categories": [one.id]} for one in rare]
    embedded.ingest(in_english(corpus.papers(60) + alone), "--collection", "train")
    trained = embedded.train("--precision", 0.8)
    assert trained["validation"]["accuracy"] > 0.8
    # New papers on categories without training papers go to review, however sure the model is.
    assert 0.5 < trained["target"]["automatic_share"] < 0.65


# Two classes share their words, so only the class above them can be told from a text.
CLASSES = """id,name,parent
science,Science,
astro,Astronomy,science
life,Life,science
bio,Biology,life
med,Medicine,life
law,Law,
"""


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    library, chance = new_library(tmp_path_factory.mktemp("classes")), random.Random(0)
    library.load_scheme(CLASSES)
    for name, size in (("train", 300), ("test", 60)):
        papers = in_english(corpus.papers(size, name))
        for paper in papers[1::3]:
            paper["categories"] = [chance.choice(["bio", "med"])]
        library.ingest(papers, "--collection", name)
    new = [paper | {"id": f"new-{paper['id']}", "categories": []} for paper in papers]
    library.ingest(new, "--collection", "new")
    library.train(*SVM, "--precision", 0.9)
    library.run("classify", "--collection", "new")
    return library


def test_a_broader_class_is_given_only_while_the_admin_allows_it(classes):
    def tags(status):
        lines = classes.export("--collection", "new").values()
        return [one["categories"] for one in lines if one["status"] == status]

    doubtful = len(tags("review"))
    assert doubtful >= 8
    classes.run("categories", "set", "--broader")
    assert tags("automatic").count(["life"]) >= 0.8 * doubtful
    assert ["science"] not in tags("automatic")
    report = classes.ask("evaluate", "--collection", "test")["automatic"]
    assert report["broader"] == tags("automatic").count(["life"])
    assert report["precision"] >= 0.85
    classes.run("categories", "automatic", "life", "never")
    assert ["life"] not in tags("automatic")
    classes.run("categories", "automatic", "life", "default")
    classes.run("categories", "set", "--no-broader")
    assert len(tags("review")) == doubtful


def test_accuracy_is_given_for_each_level_of_the_hierarchy(classes):
    report = classes.ask("evaluate", "--collection", "test")
    mistakes = round(60 * (1 - report["accuracy"]))
    assert mistakes > 3
    assert report["by_level"] == [
        {"level": 1, "papers": 60, "accuracy": 1},
        {"level": 2, "papers": 40, "accuracy": 1},
        {"level": 3, "papers": 20, "accuracy": pytest.approx(1 - mistakes / 20)},
    ]
