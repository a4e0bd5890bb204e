"""What is checked in a model from outside, on the models of every kind that releases stored."""

import json
import random
from collections import Counter
from dataclasses import fields, is_dataclass, replace
from importlib.util import find_spec
from typing import get_type_hints

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays
from scipy import sparse

from kbq.archives import DamagedError, as_damage
from kbq.errors import InputError
from kbq.learning import artefacts, shapes, sharing
from kbq.learning.encoders.doc2vec import Doc2Vec
from kbq.learning.encoders.minilm import MiniLm
from kbq.learning.numeric.arrays import unit_rows
from kbq.learning.numeric.rounding import rounded_vectors, rounded_weights
from kbq.learning.tagger import Tagger
from kbq.learning.text.documents import Document, Documents
from tests.support.model_files import (
    members_of,
    parts_of,
    released_models,
    with_json_changed,
    with_part,
    zipped,
)
from tests.support.needs import need

_NEVER_EXPORTED = {"Shortlisted", "UnseenPapers", "Fold", "Authors"}


@pytest.fixture(scope="module")
def at_home(tmp_path_factory):
    """Models with their encoders. Those with authors go without them."""
    need(find_spec("onnxruntime"), "the neural extra")
    models = []
    for tagger, encoder in released_models("format-2", tmp_path_factory.mktemp("old")).values():
        if "authors" in getattr(tagger.method, "sources", ()):
            sources = dict(tagger.method.sources)
            del sources["authors"]
            method = replace(tagger.method, sources=sources, ranker=None, ranker_share=0.0)
            tagger = replace(tagger, method=method)
        models.append((tagger, encoder))
    return models


@pytest.fixture(scope="module")
def exported(at_home):
    return [tuple(map(sharing.anonymous, pair)) for pair in at_home]


def _predictions(tagger, encoder, texts):
    documents = Documents([Document(text, text) for text in texts])
    documents.vectors = encoder.encode(documents) if encoder else None
    explained = tagger.explain(documents, tagger.categories[:1] * len(texts))
    return tagger.predict(documents), [evidence.words for evidence in explained]


def _each_kind_of_part(exported, wanted):
    """Yields a pair, a path in it and the part there, once for each field of each class."""
    seen = set()
    for pair in exported:
        parts = dict(parts_of(list(pair)))
        for path, part in parts.items():
            owners = (parts[path[:end]] for end in range(len(path)))
            kind = (*(type(owner) for owner in owners if is_dataclass(owner)),)[-2:], path[-1:]
            if wanted(part) and kind not in seen:
                seen.add(kind)
                yield list(pair), path, part


def _is_refused(pair, path, part):
    tagger, encoder = with_part(pair, path, part)
    try:
        if path[0] == 0 and encoder:  # which spares checking the encoder hundreds of times
            with as_damage("it does not fit"):
                shapes.check(tagger, Tagger, {"dimensions": encoder.dimensions})
        else:
            sharing.check(tagger, encoder)
    except DamagedError:
        return True
    return False


def test_every_released_model_scores_and_explains_the_same_once_it_has_travelled(at_home, exported):
    generator = random.Random(0)
    for (tagger, encoder), anonymous in zip(at_home, exported, strict=True):
        texts = [" ".join(generator.choices(tagger.lexicon.stems, k=12)) for _ in range(8)]
        arrived = sharing.unpacked(*(part and artefacts.pack(part) for part in anonymous))
        sharing.try_out(*arrived, texts[:2])
        expected = _predictions(tagger, encoder, [*texts, "Ἱστορίαι τῶν Ἑλλήνων"])
        assert any(prediction.ranking for prediction in expected[0])
        assert _predictions(*arrived, [*texts, "Ἱστορίαι τῶν Ἑλλήνων"]) == expected


def test_every_array_of_a_class_that_can_be_exported_declares_its_axes():
    classes = artefacts.stored_classes()
    known = {kind.__name__: kind for kind in classes}
    undeclared = [
        f"{kind.__name__}.{field.name}"
        for kind in classes
        for hints in [get_type_hints(kind, localns=known, include_extras=True)]
        for field in fields(kind)
        if kind.__name__ not in _NEVER_EXPORTED
        and any(word in repr(hints[field.name]) for word in ("numpy", "csr_array", "NDArray"))
        and "Axes" not in repr(hints[field.name])
    ]
    assert not undeclared


def test_an_array_that_is_longer_on_any_axis_is_refused(exported):
    def is_array(part):
        return isinstance(part, np.ndarray | sparse.csr_array)

    passed, tried = set(), 0
    for pair, path, array in _each_kind_of_part(exported, is_array):
        for axis in range(array.ndim):
            extra = [int(number == axis) for number in range(array.ndim)]
            if sparse.issparse(array):
                longer = array.copy()
                longer.resize(np.add(array.shape, extra))
            else:
                longer = np.pad(array, [(0, more) for more in extra], constant_values=1)
            tried += 1
            if not _is_refused(pair, path, longer):
                passed.add(path[-1])
    assert tried > 120
    # No loop reads the first, which a trial refuses, and nothing but the other has its size.
    assert passed <= {"membership_weights", "centres"}


def test_an_index_or_a_number_out_of_range_is_refused_wherever_it_stands(exported):
    generator, tried = random.Random(0), 0

    def changed(array, value):
        array = array.copy()
        array.flat[generator.randrange(array.size)] = value
        return array

    def is_filled(part):
        return isinstance(part, np.ndarray | sparse.csr_array) and part.size

    for pair, path, array in _each_kind_of_part(exported, is_filled):
        if sparse.issparse(array):
            width, filled = array.shape[1], array.nnz
            wrong = {"indices": (-1, width), "indptr": (-1, filled + 1), "data": (np.nan, np.inf)}
            spoilt = []
            for name, value in ((key, bad) for key in wrong for bad in wrong[key]):
                spoilt.append(matrix := array.copy())
                setattr(matrix, name, changed(getattr(array, name), value))
        elif array.dtype.kind == "f":
            spoilt = [changed(array, np.nan), changed(array, -np.inf), array.astype(np.int32)]
        elif array.itemsize > 1:
            spoilt = [changed(array, -1), array.astype(np.uint32), array.astype(np.float32)]
            if path[-1] in ("seen", "clusters", "starts", "terms", "entity_categories"):
                spoilt.append(changed(array, 1 << 24))
        else:
            spoilt = [array.astype(np.int64)]
        tried += len(spoilt)
        assert all(_is_refused(pair, path, part) for part in spoilt), path
    assert tried > 300


def test_a_count_or_a_weight_that_no_training_gives_is_refused(exported):
    found = list(_each_kind_of_part(exported, lambda part: type(part) in (int, float)))
    assert len(found) > 60
    for pair, path, _ in found:
        for value in (10**12, float("nan")):
            assert _is_refused(pair, path, value), (path, value)
    for pair, path, _ in found:
        is_count = path[-1] in ("proposed", "voters", "length", "leaders", "heaviest", "probes")
        if is_count and path[-2:] != ("typical meanings", "proposed"):  # it may give signals alone
            assert _is_refused(pair, path, 0), path


def test_settings_that_gensim_would_take_for_a_file_or_a_size_are_refused(exported):
    tagger, encoder = next(pair for pair in exported if isinstance(pair[1], Doc2Vec))
    for setting in ({"corpus_file": "papers.txt"}, {"vector_size": 5000}, {"dm": 1}, {"hs": 1}):
        with pytest.raises(DamagedError, match="settings are none that kbq uses"):
            sharing.check(tagger, replace(encoder, training=encoder.training | setting))


def test_a_network_that_names_a_file_or_loops_is_refused_and_an_origin_is_only_a_name(exported):
    import onnx

    tagger, encoder = next(pair for pair in exported if isinstance(pair[1], MiniLm))
    sharing.check(tagger, replace(encoder, origin="no-such-folder/no-such-model"))
    outside, looping = (onnx.load_model_from_string(encoder.network.tobytes()) for _ in range(2))
    outside.graph.initializer[0].external_data.add(key="location", value="weights.bin")
    looping.graph.node.add(op_type="Loop")
    for network, cause in ((outside, "refers to files"), (looping, "has a Loop step")):
        changed = replace(encoder, network=np.frombuffer(network.SerializeToString(), np.uint8))
        with pytest.raises(DamagedError, match=cause):
            sharing.check(tagger, changed)


def test_seeded_changes_to_a_models_description_are_refused_or_leave_one_that_runs(
    at_home, exported
):
    generator, outcomes = random.Random(0), Counter()
    large = (n for n, pair in enumerate(exported) if getattr(pair[0].method, "vocabulary", None))
    tagger, encoder = exported[place := next(large)]
    texts = [" ".join(generator.choices(at_home[place][0].lexicon.stems, k=30)) for _ in range(3)]
    members = members_of(artefacts.pack(tagger))
    parts = list(parts_of(content := json.loads(members["content.json"])))[1:]
    oddities = [None, 0, -1, 3, 2**40, 1e300, "", "x", [], {}, [2**40, 2**40], "|O", ">f4"]
    for _ in range(80):
        path, _ = generator.choice(parts)
        alike = [part for other, part in parts if other[-1] == path[-1]]
        part = generator.choice(generator.choice([oddities, alike]))
        changed = members | {"content.json": json.dumps(with_part(content, path, part))}
        try:
            with as_damage("it cannot be read"):
                arrived = artefacts.unpack(zipped(changed), trusted=False)
            sharing.check(arrived, encoder)
            sharing.try_out(arrived, encoder, texts[:1])
        except InputError:
            outcomes["refused"] += 1
        else:
            predicted, _ = _predictions(arrived, encoder, texts)
            assert all(0 <= said.score <= 1 for paper in predicted for said in paper.ranking), path
            outcomes["runs"] += 1
    assert outcomes["refused"] > outcomes["runs"] > 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"shape": [1 << 20, 1 << 20]}, "far more than any model"),
        ({"shape": [-1]}, "impossible type or shape"),
        ({"type": "|O"}, "impossible type or shape"),
        ({"shape": [1001]}, "shorter than its shape"),
        ({"shape": [999]}, "longer than its shape"),
        ({"$planes": "other.zst"}, "is missing"),
    ],
)
def test_an_array_is_not_unpacked_beyond_what_its_file_can_hold(change, cause):
    members = members_of(artefacts.pack(np.zeros(1000, np.float32)))
    changed = with_json_changed(members, "content.json", lambda array: array.update(change))
    with pytest.raises(DamagedError, match=cause):
        artefacts.unpack(zipped(changed), trusted=False)


_NUMBERS = (
    arrays.boolean_dtypes()
    | arrays.integer_dtypes(endianness="=")
    | arrays.unsigned_integer_dtypes(endianness="=")
    | arrays.floating_dtypes(endianness="=")
)


@given(arrays.arrays(_NUMBERS, arrays.array_shapes(min_side=0, max_side=5)))
def test_an_array_is_stored_bit_for_bit_and_in_its_own_order(array):
    for own in (array, array.T, array[::2]):
        loaded = artefacts.unpack(artefacts.pack(own), trusted=False)
        assert (loaded.dtype, loaded.shape, loaded.tobytes()) == (
            own.dtype,
            own.shape,
            own.tobytes(),
        )
        assert np.isfortran(loaded) == np.isfortran(own)


def test_rounding_keeps_large_arrays_products_in_a_fraction_of_the_room():
    generator = np.random.default_rng(0)
    vectors = unit_rows(generator.standard_normal((4000, 128), np.float32))
    rounded = rounded_vectors(vectors)
    assert np.std(rounded @ vectors[0] - vectors @ vectors[0]) < 0.012
    assert len(artefacts.pack(rounded)) < 5 / 8 * vectors.size
    assert np.array_equal(rounded_vectors(vectors[:9]), vectors[:9].astype(np.float16))

    matrix = sparse.csr_array(vectors)
    weights = rounded_weights(matrix.copy())
    assert weights.dtype == np.float32
    assert np.abs(weights.data / matrix.data - 1).max() <= 1 / 8
    assert len(artefacts.pack(weights)) < matrix.nnz
