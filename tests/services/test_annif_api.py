"""`/v1`, through Annif's own client where that has the call."""

import gc
import json
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from annif_client import AnnifClient
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kbq.catalog.models import stored
from kbq.learning import artefacts
from kbq.learning.tagger import Tagger
from tests.support import corpus
from tests.support.library import Library
from tests.support.servers import eventually
from tests.support.serving import serving

SCHEME = """id,name,name_fi,uri,notation
astro,Astronomy,Tähtitiede,http://example.org/astro,52
bio,Biology,Biologia,,57
law,Law,,,
"""
STARS, CELLS = "A telescope shows the galaxy and a comet", "A protein in the cell membrane"
SUGGEST = "/v1/projects/topics/suggest"


def trained(library):
    library.load_scheme(SCHEME, "--scheme", "topics")
    library.ingest(corpus.papers(60, "train"), "--collection", "train")
    library.train("--method", "tfidf-svm")
    return library


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("annif")
    with Library(folder, f"sqlite:///{folder}/kbq.db") as library:
        trained(library).load_scheme("id,name\nx,Untrained\ny,Other\n", "--scheme", "new")
        with serving(library, open_suggest=True) as site:
            yield library, site, AnnifClient(api_base=f"{site.url}/v1/")


def test_the_client_finds_the_projects(shared):
    _, site, annif = shared
    assert set(annif.api_info) == {"title", "version"}
    topics, new = annif.projects
    assert annif.get_project("topics") == topics
    vocab = {"vocab_id": "topics", "languages": ["en", "fi"], "size": 3, "loaded": True}
    assert topics.pop("modification_time").endswith("Z")
    assert topics == {
        "project_id": "topics",
        "name": "topics",
        "language": "en",
        "backend": {"backend_id": "tfidf-svm"},
        "vocab": vocab,
        "vocab_language": "en",
        "is_trained": True,
    }
    assert (new["is_trained"], new["modification_time"]) == (False, None)
    assert site.client().get("/v1/vocabs").json()["vocabs"][0] == vocab
    with pytest.raises(ValueError, match="Unknown scheme"):
        annif.get_project("other")


def test_the_client_gets_the_commands_suggestions_singly_and_in_a_batch(shared):
    library, site, annif = shared
    hits = annif.suggest("topics", STARS)
    ranking = library.ask("suggest", STARS, "--scheme", "topics")["ranking"]
    assert [hit["score"] for hit in hits] == [one["score"] for one in ranking]
    first = {"uri": "http://example.org/astro", "label": "Astronomy", "notation": "52"}
    assert hits[0] == first | {"score": ranking[0]["score"]}
    assert annif.suggest("topics", STARS, limit=2) == hits[:2]
    assert annif.suggest("topics", STARS, threshold=hits[0]["score"]) == hits[:1]
    assert annif.suggest("topics", STARS, limit=0) == annif.suggest("topics", "") == []

    documents = [{"text": STARS, "document_id": "s"}, {"text": ""}, {"text": CELLS}]
    assert annif.suggest_batch("topics", documents, limit=1) == [
        {"results": hits[:1], "document_id": "s"},
        {"results": [], "document_id": None},
        {"results": annif.suggest("topics", CELLS)[:1], "document_id": None},
    ]
    assert annif.suggest_batch("topics", []) == []
    form = {"text": "", "metadata_title": CELLS, "metadata_shelf": "3", "language": "fi"}
    found = site.client().post(SUGGEST, data=form).json()["results"]
    assert (found[0]["uri"], found[0]["label"]) == ("bio", "Biologia")
    assert "Law" in [hit["label"] for hit in found]


def test_the_client_detects_a_language(shared):
    *_, annif = shared
    found = annif.detect_language("Kirjasto on suljettu sunnuntaisin ja juhlapyhinä.", ["en", "fi"])
    assert found["results"][0]["language"] == "fi"
    other = annif.detect_language("Die Bibliothek ist am Sonntag geschlossen.", ["en", "fi"])
    assert other["results"][0]["language"] is None


@pytest.mark.parametrize(
    ("path", "sent", "status", "words"),
    [
        (SUGGEST, {"data": {"limit": 1}}, 400, "text"),
        (SUGGEST, {"data": {"text": "a", "limit": -1}}, 400, "limit"),
        (SUGGEST, {"data": {"text": "a", "threshold": "nan"}}, 400, "threshold"),
        (SUGGEST, {"data": {"text": "a", "language": "sv"}}, 400, "en, fi"),
        (SUGGEST, {"files": {"text": b"a"}}, 400, "files"),
        (f"{SUGGEST}-batch", {"json": {"documents": [{"text": "a"}] * 33}}, 400, "32"),
        ("/v1/projects/other/suggest", {"data": {"text": "a"}}, 404, "other"),
        ("/v1/projects/other/learn", {"json": []}, 404, "other"),
        ("/v1/projects/new/suggest", {"data": {"text": "a"}}, 503, "kbq train"),
        ("/v1/detect-language", {"json": {"text": "a", "languages": ["xx"]}}, 400, "xx"),
    ],
)
def test_errors_are_problems(shared, path, sent, status, words):
    answer = shared[1].client("reviewer").post(path, **sent)
    assert answer.headers["Content-Type"] == "application/problem+json"
    assert answer.status_code == answer.json()["status"] == status
    assert words in answer.json()["detail"]


def test_what_is_learned_reaches_the_next_retrain(embedded):
    with serving(trained(embedded)) as site:
        annif = AnnifClient(api_base=f"{site.url}/v1/")
        annif._headers["Authorization"] = f"Bearer {site.token('reviewer')}"
        subjects = [{"uri": "http://example.org/astro", "label": "Astronomy"}, {"uri": "bio"}]
        lessons = [{"text": "Life on Mars", "subjects": [{"uri": "law"}]}, {"text": "No subjects"}]
        assert annif.learn("topics", lessons).status_code == 204
        annif.learn("topics", [{"text": "Life on Mars", "subjects": subjects}])
    [paper] = embedded.papers("--collection", "learned").values()
    assert (paper["abstract"], paper["labels"]) == ("Life on Mars", ["astro", "bio"])
    assert embedded.ask("retrain")["papers"] == 61


def test_a_model_is_loaded_once_follows_changes_and_is_freed(library, monkeypatch):
    trained(library)
    swapped = [one | {"categories": ["law"]} for one in corpus.papers(20, "s", ["astro"])]
    library.ingest(swapped + corpus.papers(20, "t", ["bio"]), "--collection", "swapped")
    second = library.ask("train", "--collection", "swapped", "--method", "tfidf-svm")["model"]
    loaded, unpack = [], artefacts.unpack

    def watched(packed):
        found = unpack(packed)
        if isinstance(found, Tagger):
            loaded.append(weakref.ref(found))
        return found

    monkeypatch.setattr(artefacts, "unpack", watched)
    with serving(library, open_suggest=True) as site, ThreadPoolExecutor(8) as pool:
        client = site.client()

        def labels():
            answers = pool.map(lambda _: client.post(SUGGEST, data={"text": STARS}), range(16))
            return {answer.json()["results"][0]["label"] for answer in answers}

        assert (labels(), len(loaded)) == ({"Astronomy"}, 1)
        site.service.models.promote(second)
        assert (labels(), len(loaded)) == ({"Law"}, 2)
        eventually(lambda: gc.collect() >= 0 and loaded[0]() is None)
        library.run("models", "rollback")
        assert labels() == {"Astronomy"}
        eventually(lambda: gc.collect() >= 0 and loaded[1]() is None)
        site.service.suggestions.for_papers([{"abstract": STARS}], model=second)
        monkeypatch.setattr(stored, "_IDLE_SECONDS", 0)
        eventually(lambda: gc.collect() >= 0 and loaded[3]() is None)
        library.load_scheme(SCHEME.replace("Astronomy", "Stars"), "--scheme", "topics")
        assert labels() == {"Stars"}
        library.run("categories", "set", "--language", "fi")
        assert labels() == {"Tähtitiede"}


@pytest.mark.parametrize("how", [("hybrid", "word2vec"), ("embedding-lr", "doc2vec")], ids=str)
def test_threads_get_a_lone_clients_answers_while_models_and_scheme_change(embedded, how):
    trained(embedded)
    second = embedded.train("--method", how[0], "--encoder", how[1])["model"]
    texts = [one["abstract"] for one in corpus.papers(6, "new")]
    alone = [
        [embedded.ask("suggest", text, "--model", model)["ranking"] for model in (1, second)]
        for text in texts
    ]
    with serving(embedded, open_suggest=True) as site, ThreadPoolExecutor(len(texts)) as pool:
        stopped, seen = threading.Event(), [[] for _ in texts]

        def ask(place):
            client = site.client()
            expected = [[one["score"] for one in ranking] for ranking in alone[place]]
            while not stopped.is_set():
                found = client.post(SUGGEST, data={"text": texts[place]}).json()["results"]
                seen[place].append(expected.index([hit["score"] for hit in found]))

        def all_come_to(model):
            for one in seen:
                one.clear()
            eventually(
                lambda: any(one.done() for one in clients) or all(s.count(model) > 2 for s in seen)
            )

        clients = [pool.submit(ask, place) for place in range(len(texts))]
        try:
            all_come_to(0)
            site.service.models.promote(second)
            all_come_to(1)
            embedded.load_scheme(SCHEME.replace("Astronomy", "Stars"), "--scheme", "topics")
            embedded.run("models", "rollback")
            all_come_to(0)
        finally:
            stopped.set()
        for one in clients:
            one.result()


@settings(max_examples=25)
@example("\ud800 comet\0", "\0")
@given(st.text(st.characters(), max_size=60), st.text(max_size=8))
def test_no_text_makes_a_route_fail(shared, text, short):
    client = shared[1].client()
    document = {"text": text, "document_id": text, "metadata": {"language": short, "authors": text}}
    for path, body in (
        (f"{SUGGEST}-batch", {"documents": [document]}),
        ("/v1/detect-language", {"text": text, "languages": ["en", short]}),
    ):
        sent = {"content": json.dumps(body), "headers": {"Content-Type": "application/json"}}
        assert client.post(path, **sent).status_code in (200, 400)
    form = {"text": short, "language": short, f"metadata_{short}": short}
    assert client.post(SUGGEST, data=form).status_code in (200, 400)


def test_the_command_shortens_a_ranking_and_names_it_in_a_language(shared):
    library, *_ = shared
    ask = ("suggest", STARS, "--scheme", "topics")
    [best] = library.ask(*ask, "--limit", 1, "--language", "fin")["ranking"]
    assert best["name"] == "Tähtitiede"
    assert len(library.ask(*ask, "--threshold", best["score"])["ranking"]) == 1
    assert "en, fi" in library.run(*ask, "--language", "sv", status=2).stderr
    assert "--threshold" in library.run(*ask, "--threshold", 2, status=2).stderr


def test_suggestions_that_need_a_person_are_not_called_none(embedded):
    embedded.fill().train("--method", "tfidf-svm")
    embedded.run("categories", "automatic", "astro", "never")
    printed = embedded.run("suggest", STARS).stdout
    assert "No suggestion" not in printed
    assert printed.index("Astronomy") < printed.index('"Astronomy" is marked never automatic')
    assert embedded.run("suggest", "zzz").stdout.startswith("No suggestion: ")


def test_the_routes_are_described_where_annif_describes_its_own(shared):
    described = httpx.get(f"{shared[1].url}/v1/openapi.json").json()
    suggest = described["paths"]["/projects/{project_id}/suggest"]["post"]
    (form,) = suggest["requestBody"]["content"].values()
    assert (described["servers"], "text" in form["schema"]["properties"]) == (
        [{"url": "/v1"}],
        True,
    )
