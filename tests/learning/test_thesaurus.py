"""The default method on schemes with too many categories to score them all."""

import csv
import io
import os
import subprocess
import sys
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from kbq.catalog.models.encoders import read_pretrained
from kbq.learning import artefacts, shapes, training
from kbq.learning.hybrid import Hybrid
from kbq.learning.method import NoSettings
from kbq.learning.policy.policies import EQUAL
from kbq.learning.policy.ranking_measures import ndcg
from kbq.learning.sources import contract
from kbq.learning.task import Task
from kbq.learning.text.documents import Document, Documents
from kbq.records import Category
from tests.support.hard_corpus import HardCorpus
from tests.support.shared_libraries import add_as_new, copy_of, hard_library, new_library

CORPUS = HardCorpus(1100, words=4)
TRAIN, TEST = CORPUS.papers(160, "train"), CORPUS.papers(300, "test")
TRUTH = {f"new-{paper['id']}": paper["categories"] for paper in TEST}
TAUGHT = {label for paper in TRAIN for label in paper["categories"]}
ON_TEST, ON_NEW = ("--collection", "test"), ("--collection", "new")


@pytest.fixture(scope="module")
def few_labels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("thesaurus")
    library = hard_library(folder, CORPUS, TRAIN, TEST, "--tagging", "equal")
    library.train("--precision", 0.7)  # as much as 160 papers can prove
    add_as_new(library, TEST)
    return library


def test_names_and_descriptions_alone_reach_a_floor(tmp_path):
    unlabelled = [paper | {"categories": []} for paper in TRAIN]
    library = hard_library(tmp_path, CORPUS, unlabelled, TEST, "--tagging", "equal")
    assert library.train()["papers"] == 0
    assert library.ask("evaluate", *ON_TEST)["ranking"]["ndcg_at_5"] > 0.66


def test_a_few_labels_reach_a_higher_one_and_leave_room_for_concepts_without_papers(few_labels):
    report = few_labels.ask("evaluate", *ON_TEST)
    assert report["ranking"]["ndcg_at_5"] > 0.75
    assert report["by_frequency"]["unseen"]["recall_at_5"] > 0.5
    lines = few_labels.export(*ON_NEW).values()
    winners = [line for line in lines if line["ranking"][0]["category"] not in TAUGHT]
    assert sum(line["categories"][0] in TRUTH[line["id"]] for line in winners) > 20
    assert {line["status"] for line in winners} == {"review"}
    assert {len(line["ranking"]) for line in lines} == {20}


def test_the_automatic_tags_keep_the_promise(few_labels):
    automatic = few_labels.ask("evaluate", *ON_TEST)["automatic"]
    assert automatic["precision"] >= 0.7
    assert automatic["recall"] > 0.12


def test_a_further_concept_without_papers_stays_a_suggestion_and_holds_no_paper_up(
    few_labels, tmp_path
):
    library = copy_of(few_labels, tmp_path)
    library.run("models", "precision", "none")
    mixed = [
        key
        for key, line in library.export(*ON_NEW).items()
        if line["categories"][0] in TAUGHT and not TAUGHT.issuperset(line["categories"])
    ]
    lines = few_labels.export(*ON_NEW)
    automatic = [lines[key] for key in mixed if lines[key]["status"] == "automatic"]
    assert len(automatic) > len(mixed) / 5
    assert all(TAUGHT.issuperset(line["categories"]) for line in automatic)


def test_evidence_names_the_words_and_similar_papers(few_labels):
    category = CORPUS.categories[1]
    text = " ".join([*category.words, *CORPUS.common[:4]])
    answer = few_labels.ask("suggest", text, "--explain")
    evidence = answer["evidence"][category.id]
    assert answer["categories"][0] == category.id
    assert {*evidence["words"][:3]} <= {*category.words}
    alike = {paper["id"]: paper["title"] for paper in TRAIN if category.id in paper["categories"]}
    assert evidence["papers"]
    assert all(alike[paper["id"]] == paper["title"] for paper in evidence["papers"])
    assert (
        evidence["papers"][0]["title"][:20] in few_labels.run("suggest", text, "--explain").stdout
    )


# By language: the label that is sought, a rival's, and a text.
LABELS = {
    "en": (
        "Myocardial infarction",
        "Heart valves",
        "Recovery of older patients after heart attacks",
    ),
    "de": ("Windenergie", "Kernenergie", "Die Planung von großen Windenergieanlagen an der Küste"),
    "fi": ("kirjastot", "kirjallisuus", "Lasten palvelut ja niiden käyttö kaupunginkirjastoissa"),
    "fr": ("Cheval", "Cheveu", "Les maladies des chevaux dans les élevages de la région"),
    "ru": ("Железные дороги", "Железные руды", "История строительства железных дорог в Сибири"),
    "zh": ("人工智能", "智力测验", "人工智能在医学诊断中的应用研究"),
    "ja": ("地震", "地図", "大きな地震による建物の被害について"),
    "th": ("ข้าว", "ข่าว", "การปลูกข้าวในภาคเหนือของประเทศไทย"),
}


@pytest.fixture(scope="module")
def labels_only(tmp_path_factory):
    """Each text has a concept of its own, with a label in its language alone."""
    table = io.StringIO()
    writer = csv.DictWriter(table, ["id", "synonyms_en", *(f"name_{one}" for one in LABELS)])
    writer.writeheader()
    for one in CORPUS.categories:
        writer.writerow({"id": one.id} | {f"name_{code}": one.name for code in LABELS})
    for code, (label, rival, _) in LABELS.items():
        synonym = "Heart attack" * (code == "en")
        writer.writerow({"id": f"sought-{code}", f"name_{code}": label, "synonyms_en": synonym})
        writer.writerow({"id": f"rival-{code}", f"name_{code}": rival})
    library = new_library(tmp_path_factory.mktemp("labels"))
    library.load_scheme(table.getvalue(), "--tagging", "equal")
    library.ingest([{"id": code, "title": text} for code, (*_, text) in LABELS.items()])
    library.run("embed", "--from", library.write("vectors.txt", CORPUS.word2vec_file()))
    library.run("train")
    library.run("classify")
    return library.export()


@pytest.mark.parametrize("language", LABELS)
def test_a_label_is_found_as_a_synonym_inflected_or_inside_a_compound(labels_only, language):
    line = labels_only[language]
    assert line["categories"][:1] == [f"sought-{language}"], line["reason"]


@pytest.fixture(scope="module")
def ranked(tmp_path_factory):
    """A method with its ranker, on papers that also get concepts which no text names."""
    categories, implied = [], {}
    for number, one in enumerate(CORPUS.categories):
        other = implied[one.id] = f"{('broader', 'related')[number % 2]}-{number}"
        link = {"related": (other,)} if number % 2 else {"parents": (other,)}
        own = Category(one.id, one.name, one.description, (one.synonym,))
        categories += [replace(own, **link), Category(other, str(number))]
    column = {category.id: place for place, category in enumerate(categories)}
    vectors = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    vectors.write_text(CORPUS.word2vec_file())
    encoder = read_pretrained("word2vec", vectors)

    def documents_and_labels(papers):
        documents = Documents([Document(one["title"], one["abstract"], "en") for one in papers])
        documents.vectors = encoder.encode(documents)
        labels = [[*one["categories"], implied[one["categories"][0]]] for one in papers]
        return documents, [[column[label] for label in some] for some in labels]

    documents, labels = documents_and_labels(CORPUS.papers(320, "train"))
    task = Task(categories, documents, labels, [None] * 320, encoder=encoder, policy=EQUAL)
    method = training.train(Hybrid, NoSettings(), task).tagger.method
    documents, labels = documents_and_labels(TEST)
    return task, method, documents.analysed_by(task.papers.analyser), labels


def test_the_ranker_reaches_a_floor_and_learns_to_follow_broader_and_related_concepts(ranked):
    task, method, documents, labels = ranked
    pairs = list(zip(method.score(documents).best(10).columns.tolist(), labels, strict=True))
    assert fmean(ndcg([one in some for one in best], len(some), 5) for best, some in pairs) > 0.73
    papers = task.label_matrix.sum(axis=0)
    for relation in ("broader", "related"):
        found = [
            some[-1] in best
            for best, some in pairs
            if not papers[some[-1]] and task.categories[some[-1]].id.startswith(relation)
        ]
        assert fmean(found) > 0.3, relation


def test_with_many_labels_shorter_searches_find_as_much_and_names_are_judged(ranked, monkeypatch):
    task, thorough, documents, labels = ranked
    monkeypatch.setattr(contract, "_MANY_LABELLED", len(task.labelled))
    quick = Hybrid.fit(replace(task, _derived={}), task.labelled, NoSettings())
    assert quick.sources["names"].longest_list
    assert not thorough.sources["names"].longest_list
    shapes.check(quick.sources["usage"], type(quick.sources["usage"]), {})

    def found(method):
        pairs = zip(method.shortlisted(documents).columns.tolist(), labels, strict=True)
        return fmean(label in columns for columns, own in pairs for label in own)

    assert found(quick) > found(thorough) - 0.03
    named, rightly = quick.sources["usage"].named.T
    assert 0 < rightly.sum() < named.sum()
    assert (rightly <= np.minimum(named, task.label_matrix.sum(axis=0))).all()


def test_a_stored_method_gives_the_same_scores_in_any_batch(ranked):
    _, method, documents, _ = ranked
    loaded, scored = artefacts.unpack(artefacts.pack(method)), method.score(documents)
    assert all(map(np.array_equal, loaded.score(documents), scored))
    alone, together = loaded.score(documents.take([7])).best(5), scored.best(5)
    assert alone.columns[0].tolist() == together.columns[7].tolist()
    assert alone.primary[0] == pytest.approx(together.primary[7], abs=1e-3)


def test_evidence_is_the_same_in_any_batch(ranked):
    _, method, documents, labels = ranked
    asked = [(row, column) for row in range(8) for column in labels[row]]
    alone = [method.explain(documents.take([row]), [column])[0] for row, column in asked]
    rows, columns = zip(*asked, strict=True)
    assert method.explain(documents.take(rows), columns) == alone
    assert any(evidence.words for evidence in alone)


_LOOP = """
from kbq.learning.numeric.compiled import compiled

@compiled
def double(number):
    return 2 * number

print(double(21), len(double.stats.cache_hits))
"""


@pytest.mark.parametrize("has_home", [True, False])
def test_loops_are_compiled_once_if_any_folder_can_be_written(tmp_path, has_home):
    (tmp_path / "loop.py").write_text(_LOOP)
    # A file in a folder's place stops root too, as permissions would not.
    (tmp_path / "__pycache__").touch()
    home = tmp_path / ("home" if has_home else "__pycache__")
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home / ".cache")}
    environment.pop("NUMBA_CACHE_DIR", None)

    def run():
        command = [sys.executable, tmp_path / "loop.py"]
        return subprocess.check_output(command, env=environment, text=True).split()

    assert run() == ["42", "0"]
    assert not has_home or run() == ["42", "1"]
