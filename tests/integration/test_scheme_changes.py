"""What a new version of a scheme does to labels, decisions, marks and exports."""

from datetime import UTC, datetime

import pytest

from tests.support import corpus
from tests.support.exports import oai_record, oai_reply

KEPT = "id,name,replaced_by\nastro,Astronomy,\nlaw,Law,\n"


@pytest.fixture
def tagged(embedded):
    embedded.fill(test_labels=False).train("--method", "tfidf-svm")
    embedded.run("classify")
    return embedded


def test_a_rename_keeps_labels_given_by_name_and_counts_as_a_change(tagged):
    tagged.ingest([{"id": "a", "title": "Comets", "categories": ["Astronomy"]}])
    start = datetime.now(UTC).isoformat()
    tagged.load_scheme(corpus.SCHEME.replace("Astronomy", "Space"))
    assert tagged.papers()["a"]["labels"] == ["astro"]
    assert [line["categories"] for line in tagged.export("--since", start).values()] == [
        ["astro"]
    ] * 24


def test_an_id_in_another_letter_case_withdraws_nothing(tagged):
    tagged.load_scheme(corpus.SCHEME.replace("bio,", "BIO,"))
    line = tagged.export()["test-00001"]
    assert (line["categories"], line["withdrawn"]) == (["BIO"], [])


def test_a_replacement_inherits_never_automatic(tagged):
    tagged.run("categories", "automatic", "bio", "never")
    tagged.load_scheme(KEPT + "bio,Biology,life\nlife,Life,\n")
    assert tagged.export()["test-00001"]["reason"] == '"Life" is marked never automatic'


def test_a_retirement_reopens_its_decisions_and_leaves_the_audit_alone(tagged):
    (row, *_) = (row for row in tagged.review_sheet("--audit", 12) if row["suggested"] == "bio")
    assert tagged.import_sheet([row | {"decision": "none"}])["audit"]["precision"] == 0
    tagged.decide("train-00000", "bio")
    tagged.load_scheme(KEPT)
    assert tagged.export()["train-00000"]["status"] == "review"
    again = tagged.decide("train-00000", "astro")
    assert (again["recorded"], again["audit"]["precision"]) == (1, 0)


def test_an_old_sheet_cannot_undo_a_decision_that_a_split_has_reopened(tagged):
    row = tagged.review_sheet("--audit", 1)[0]
    tagged.import_sheet([row | {"decision": "astro"}])
    tagged.decide(row["id"], "bio", "--overrule")
    tagged.load_scheme(KEPT + "bio,Biology,a|b\na,Animals,\nb,Plants,\n")
    assert tagged.import_sheet([row | {"decision": "astro"}])["conflicts"] == 1


def test_ok_on_a_reopened_decision_means_what_is_left_of_it_though_ids_are_numbers(tagged):
    numbered = corpus.SCHEME.replace("synonyms", "synonyms,replaced_by") + "340,Jura,,\n570,Bio,,"
    tagged.load_scheme(numbered + "\n")
    tagged.decide("test-00000", "340|570")
    tagged.load_scheme(numbered + ",571|572\n571,Cells,,\n572,Genes,,\n")
    tagged.import_sheet([tagged.review_sheet()[0] | {"decision": "ok|571"}])
    assert tagged.export()["test-00000"]["categories"] == ["340", "571"]


def test_a_deleted_paper_does_not_regain_its_labels(embedded):
    embedded.load_scheme()
    reply = oai_reply(oai_record("a", "Stars", "<subject>astro</subject>"), oai_record("a"))
    embedded.run("ingest", embedded.write("reply.xml", reply))
    embedded.load_scheme(corpus.SCHEME + "art,Art,,\n")
    assert embedded.ask("categories", "show", "astro")["papers"] == 0


def test_dspace_loses_only_the_values_that_kbq_gave_it(tagged):
    def load(first, second):
        rows = f"u1,Comet orbit,{first}\nu2,Galaxy star,{second}\n"
        table = tagged.write("d.csv", "id,dc.title,dc.subject.classification\n" + rows)
        tagged.run("ingest", table, "--collection", "d")

    load("Astronomy", "Own")
    tagged.run("classify")
    tagged.run("export", "--format", "dspace", "--into", "d.csv")
    load("Astronomy", "Own||Astronomy||Astronomy::id::600")
    tagged.load_scheme(corpus.SCHEME.replace("Astronomy", "Space"))
    tagged.import_sheet([{"id": key, "decision": "law"} for key in ("u1", "u2")])
    lines = tagged.run("export", "--format", "dspace", "--into", "d.csv").stdout.splitlines()
    assert lines[1:] == ['"u1","Astronomy||Law"', '"u2","Own||Astronomy::id::600||Law"']
