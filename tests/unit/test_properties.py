import csv
import io
import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

from kbq.errors import InputError, KbqError
from kbq.learning import artefacts
from kbq.learning.numeric.arrays import count_matrix
from kbq.learning.policy.metrics import Tally
from kbq.learning.text.documents import Document, Documents
from kbq.learning.text.features import Features
from kbq.learning.text.word_arrays import split_all
from kbq.records import Prediction, Record, Suggestion
from kbq.settings import Settings, hide_passwords
from kbq.text import clean
from kbq.tokens import folded_bytes, split_words
from tests.support import reading

sentences = st.lists(st.sampled_from(["star", "stars", "gene", "the", "court", "Été", "42"])).map(
    " ".join
)


def read(data, encoding="utf-8"):
    return reading.read(data, encoding)


@given(st.text(st.characters(exclude_categories=())))
def test_clean_text_is_storable_and_stays_as_it_is(text):
    cleaned = clean(text)
    assert clean(cleaned) == cleaned
    assert not set(cleaned.encode()) & set(b"\x00\n\r\x1b")


@given(st.lists(st.text().filter(clean).filter(lambda text: text != "title"), min_size=1))
def test_csv_and_json_lines_give_the_same_titles(titles):
    table = io.StringIO()
    csv.writer(table).writerows([("id", "title"), *enumerate(titles)])
    lines = "".join(json.dumps({"id": n, "title": title}) + "\n" for n, title in enumerate(titles))
    for data in (table.getvalue(), lines):
        assert [record.title for record in read(data.encode())] == list(map(clean, titles))


@given(st.sampled_from([b"", b"id,title\n", b'{"title": "a"}\n', b"\x1f\x8b\x08"]), st.binary())
def test_any_bytes_give_records_or_a_worded_error(start, rest):
    try:
        records = [item for item in read(start + rest, None) if isinstance(item, Record)]
    except InputError:
        return
    assert all(record.id and (record.title or record.abstract) for record in records)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(-1, 4))))
def test_count_matrix_counts(cells):
    rows, columns = (np.array([cell[side] for cell in cells], np.int32) for side in (0, 1))
    counted = count_matrix(rows, columns, (5, 5)).todok()
    assert dict(counted) == Counter(cell for cell in cells if cell[1] >= 0)


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=6))
def test_a_texts_features_do_not_depend_on_its_batch_or_on_storage(texts):
    words = Documents([Document(*text) for text in texts]).words
    features = Features.fit([words])
    restored = artefacts.unpack(artefacts.pack(features))
    alone = restored.transform_all([Documents([Document(*text)]).words for text in texts])
    assert np.array_equal(features.transform(words).toarray(), alone.toarray())


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcd")), min_size=1))
def test_metrics_agree_with_scikit_learn(pairs):
    tally = Tally()
    for label, predicted in pairs:
        tally.add([label], Prediction([Suggestion(predicted, 0.5, 0.5)], [predicted]))
    truth, predictions = zip(*pairs, strict=True)
    report = tally.report({})
    macro = f1_score(truth, predictions, labels=sorted(set(truth)), average="macro")
    assert report.accuracy == pytest.approx(accuracy_score(truth, predictions))
    assert report.macro_f1 == pytest.approx(macro)
    assert report.accuracy_interval[0] <= report.accuracy <= report.accuracy_interval[1]


@given(st.text("@:/?#[]% =&x", max_size=5))
def test_a_password_is_hidden_or_its_url_refused_unquoted(awkward):
    url = f"postgresql://kbq:SECRET{awkward}SECRET@db:5432/kbq"
    try:
        shown = hide_passwords(Settings.from_environment({"KBQ_DATABASE_URL": url}).database_url)
    except KbqError as error:
        shown = str(error)
    assert "SECRET" not in shown


@given(st.lists(st.text(st.characters(exclude_categories=())) | st.text("aaaaaaAé ", max_size=90)))
def test_a_batch_is_split_as_its_texts_are(texts):
    texts = [*texts, *("a" * size + "b a" for size in (7, 8, 15, 16, 17, 16))]
    distinct, numbers, counts = split_all(list(map(folded_bytes, texts)))
    words = [word for text in texts for word in split_words(text)]
    assert distinct == list(dict.fromkeys(words))
    assert [distinct[number] for number in numbers] == words
    assert counts.tolist() == [len(split_words(text)) for text in texts]
