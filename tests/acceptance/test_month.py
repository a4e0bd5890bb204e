import pytest

from tests.support import corpus
from tests.support.catalogues import written_back


@pytest.mark.parametrize(("tagging", "workers"), [("primary", 2), ("equal", 1), ("equal", 0)])
def test_a_librarys_month_with_workers_on_postgresql_or_embedded(request, tagging, workers):
    library = request.getfixturevalue("service" if workers else "embedded")
    for _ in range(workers):
        library.start_worker()
    library.load_scheme(corpus.SCHEME, "--tagging", tagging)
    article = {"title": "Astronomy", "text": f"Astronomy is about {corpus.TOPICS['astro']}."}
    library.run("kb", "load", "wikipedia", library.write("kb.jsonl", corpus.as_lines([article])))
    known = corpus.papers(120, "train") + corpus.doubtful(90, "known", labelled=True)
    library.ingest(known, "--collection", "train")
    backlog = corpus.papers(30, "clear", labelled=False) + corpus.doubtful(12, "unclear")
    library.ingest(backlog, "--collection", "backlog")
    assert library.train("--precision", 0.9)["target"]["outcome"] == "met"
    library.run("classify")

    rows = library.review_sheet("--collection", "backlog", "--limit", 2, "--audit", 5)
    decided = [row | {"decision": "ok" if row["why"] == "audit" else "bio"} for row in rows]
    assert library.import_sheet(decided)["audit"]["papers"] == 5
    before = library.export("--collection", "backlog")

    retrained = library.ask("retrain", "--wait", "--margin", 0.1)
    assert (retrained["outcome"], retrained["papers"]) == ("promoted", 217)
    assert (retrained["target"]["precision"], retrained["target"]["tagging"]) == (0.9, tagging)
    library.load_scheme(
        "id,name,replaced_by\nastro,Astronomy,\nlaw,Law,\nbio,Biology,life\nlife,Life,\n"
    )
    assert library.ask("models", "rollback")["model"] == 1

    after = library.export("--collection", "backlog")
    assert {key: (line["status"], line["categories"]) for key, line in after.items()} == {
        key: (line["status"], [tag.replace("bio", "life") for tag in line["categories"]])
        for key, line in before.items()
    }
    records = written_back(library, "--collection", "backlog")
    assert records[rows[0]["id"]]["650"]["a"] == "Life"
    assert library.ask("report")["statuses"]["confirmed"] == 7
    library.run("status", "--check")
