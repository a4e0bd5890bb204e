from collections import Counter

import kbq
from tests.support import corpus


def test_counts_agree_with_the_papers_that_are_listed(library):
    library.fill(test_labels=False).train("--method", "tfidf-svm")
    more = [
        one | {"language": "fi", "date": ""} for one in corpus.papers(4, "more", labelled=False)
    ]
    library.ingest(more)
    library.ingest(corpus.papers(12, "test", labelled=False)[:5], "--collection", "train")
    library.run("models", "precision", "none")  # which no paper in Finnish could meet
    library.run("classify")
    library.decide("test-00000", "bio|law")
    library.decide("test-00001", "none")
    library.ingest([{"id": "test-00009", "abstract": "Edited, and so without tags."}])
    homes = {name: library.papers("--collection", name) for name in ("train", "test")}

    expected = Counter(
        (one["date"] and int(one["date"][:4]), one["language"], home, tag)
        for one in library.papers().values()
        if one["status"] in ("automatic", "confirmed", "catalogued")
        for home in [name for name in homes if one["id"] in homes[name]] or [None]
        for tag in one["tags"]
    )
    counts = library.ask("papers", "count", "--by", "year,language", "--by", "collection")
    keys = ("year", "language", "collection", "category")
    assert {tuple(map(one.get, keys)): one["papers"] for one in counts} == expected
    assert (counts[0]["year"], counts[-1]["year"]) == (2000, None)

    with kbq.Library(library.environment["KBQ_DATABASE_URL"]) as script:
        (law,) = script.count_tags(collection="test", category="Law")
    assert (law["name"], law["automatic"], law["confirmed"]) == ("Law", 4, 1)
    assert "Astronomy" in library.run("papers", "count", "--by", "year").stdout
    assert "Choose from" in library.run("papers", "count", "--by", "decade", status=2).stderr
