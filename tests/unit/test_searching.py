"""The compiled searches and sums, against what SciPy and plain Python give."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from kbq.learning.numeric.arrays import Numbering, places_in
from kbq.learning.numeric.sparse_search import best_in_groups, inverted, products, search
from kbq.learning.numeric.vector_search import weighted_sums
from kbq.learning.text.documents import Document, Documents
from kbq.learning.text.vocabulary import Vocabulary
from tests.support.hard_corpus import HardCorpus

TERMS = 1 << 20


def rows_of_terms(generator, sizes):
    """The terms differ by multiples of 4,096, so that many want one slot of a hash table."""
    pool = (np.arange(256)[:, None] * 4096 + np.arange(12)).ravel()
    columns = np.concatenate([generator.choice(pool, size, replace=False) for size in sizes])
    values = generator.uniform(0.1, 1, len(columns)).astype(np.float32)
    return sparse.csr_array((values, columns, np.cumsum([0, *sizes])), (len(sizes), TERMS))


@pytest.fixture(params=range(3))
def matrices(request):
    generator = np.random.default_rng(request.param)
    queries = rows_of_terms(generator, [0, 1, 40, 3000, 200, 0])
    rows = rows_of_terms(generator, [2500, 0, *generator.integers(1, 300, 60), 1024, 0])
    return queries, rows, (queries @ rows.T).toarray()


def test_products_are_those_of_the_chosen_rows_and_zero_for_none(matrices):
    queries, rows, exact = matrices
    chosen = np.tile(np.arange(-1, rows.shape[0]), (len(exact), 1))
    assert products(queries, rows, chosen) == pytest.approx(np.pad(exact, ((0, 0), (1, 0))), 1e-4)


def test_a_group_is_represented_by_its_best_row(matrices):
    queries, rows, exact = matrices
    firsts, ends = (np.tile(places, (len(exact), 1)) for places in ([0, 5, 9, 9], [5, 6, 9, 64]))
    best = best_in_groups(queries, rows, firsts, ends).items
    for own, scores in zip(best.tolist(), exact, strict=True):
        assert own == [scores[:5].argmax(), 5, -1, 9 + scores[9:].argmax()]


def test_a_search_finds_the_largest_products(matrices):
    queries, rows, exact = matrices
    found = search(queries, inverted(rows, None), 7)
    assert found.scores == pytest.approx(-np.sort(-exact)[:, :7], 1e-4)
    assert ((found.items == -1) == (found.scores == 0)).all()


def test_a_short_list_has_the_rows_in_which_its_term_weighs_most(matrices):
    _, rows, _ = matrices
    used = np.unique(rows.indices)
    short, whole = (inverted(rows, longest)[used].toarray() for longest in (2, None))
    assert np.count_nonzero(short, axis=1).max() == 2
    assert (np.sort(short)[:, -2:] == np.sort(whole)[:, -2:]).all()
    assert (short[short > 0] == whole[short > 0]).all()


def test_every_finite_float_of_16_bits_is_read_exactly():
    every = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    vectors = every[np.isfinite(every)].reshape(2, -1)
    assert (weighted_sums(sparse.eye_array(2, format="csr"), vectors) == vectors).all()


def test_weighted_sums_are_a_matrix_product():
    generator = np.random.default_rng(0)
    weights = sparse.random_array((30, 500), density=0.01, rng=generator, dtype=np.float32).tocsr()
    vectors = generator.standard_normal((500, 21), np.float32)
    assert weighted_sums(weights, vectors) == pytest.approx(weights @ vectors, abs=1e-5)


@pytest.mark.parametrize("known", [[], [0], [2, 3, 9]])
def test_a_numbering_gives_the_places_that_a_binary_search_does(known):
    known, wanted = np.array(known, np.int64), np.arange(-1, 14)
    assert (Numbering.of(known)(wanted) == places_in(known, wanted)).all()


def test_a_text_is_counted_as_its_stems_pairs_and_runs():
    words = Documents([Document("Solar wind", "Wind drives solar wind")]).words
    terms = Vocabulary.fit([], [words]).transform(words)
    # solar has 1 stem and 3 runs, wind 1 and 2, drives 1 and 4. No pair spans title and body.
    assert Counter(terms.text.data.tolist()) == {2: 4 + 1, 3: 3, 1: 5 + 2}
    assert terms.title.data.tolist() == [1] * (4 + 3 + 1)
    assert Counter(terms.present.data.tolist()) == {1.5: 8, 1: 7}


def test_a_texts_terms_do_not_depend_on_the_others_in_its_batch():
    abstracts = [paper["abstract"] for paper in HardCorpus(20).papers(60)]
    texts = Documents([Document("", ""), *(Document(text[:30], text * 2) for text in abstracts)])
    vocabulary = replace(Vocabulary.fit([texts.take(range(30)).words], []), heaviest=25)
    together = vocabulary.transform(texts.words)
    assert together.weighted.nnz > 1000
    for row in (0, 7, 45):
        alone = vocabulary.transform(texts.take([row]).words)
        for own, among_others in zip(alone, together, strict=True):
            assert (own != among_others[[row]]).nnz == 0
