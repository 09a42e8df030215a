import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from cekfa.learn.canonical.nearby import near_pairs, near_rows, unit_rows

AWKWARD_WORDS = "the a of by is has not Dr Mr 's n't . _ - & % 2 II U.S. é ß İ 北 😀 called founder Smith Inc"
AWKWARD = st.lists(st.sampled_from(AWKWARD_WORDS.split()), min_size=1, max_size=4).map(" ".join)


def test_few_rows_are_searched_exactly():
    vectors = unit_rows(np.random.default_rng(0).random((50, 8)))
    products = vectors @ vectors.T - 9 * np.eye(50)
    assert np.array_equal(np.sort(near_rows(vectors, 3)[1]), np.sort(np.argsort(-products)[:, :3]))


def test_among_many_rows_nearly_all_twins_are_found_and_none_twice():
    random = np.random.default_rng(0)
    originals = random.normal(size=(2000, 64))
    vectors = unit_rows(np.vstack([originals, originals + 0.3 * random.normal(size=originals.shape)]))
    pairs = near_pairs(vectors, count=3, floor=0.8)
    assert set(pairs) <= {(row, row + 2000) for row in range(2000)}
    assert len(pairs) > 1900
    assert pairs == near_pairs(vectors, count=3, floor=0.8)
    assert all(len(set(row)) == 3 for row in near_rows(vectors, 3)[1].tolist())


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(AWKWARD, AWKWARD, AWKWARD), min_size=1, max_size=25))
def test_no_text_breaks_clustering_or_loses_a_negation(cluster, triples):
    for group in cluster(triples):
        assert len({"not" in phrase.split() or "n't" in phrase.split() for phrase in group}) == 1
