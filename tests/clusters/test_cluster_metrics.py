import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cekfa.core.clusters import Score
from cekfa.learn.canonical.metrics import score_clusters


def assigned(*groups):
    return {phrase: label for label, group in enumerate(groups) for phrase in group}


def labelled(*groups):
    return {
        phrase: {label for label, group in enumerate(groups) if phrase in group} for phrase in "".join(groups)
    }


def test_a_hand_worked_case():
    scores = score_clusters(assigned("abc", "de", "f", "g"), labelled("ab", "cdef", "g"))
    # Pure: de, f and g of 4 clusters; ab and g of 3 gold ones.
    assert (scores.macro.precision, scores.macro.recall) == (3 / 4, 2 / 3)
    # Largest parts: 2 + 2 + 1 + 1 of the clusters; 2 + 2 + 1 of the gold ones.
    assert (scores.micro.precision, scores.micro.recall) == (6 / 7, 5 / 7)
    # Right pairs: ab and de, of 3 + 1 found and 1 + 6 true.
    assert (scores.pairwise.precision, scores.pairwise.recall) == (2 / 4, 2 / 7)
    assert scores.mean_f1 == pytest.approx((12 / 17 + 60 / 77 + 4 / 11) / 3)
    assert (scores.clusters, scores.gold_clusters, scores.labelled) == (4, 3, 7)


def test_merging_nothing_wins_precision_and_loses_recall():
    scores = score_clusters(assigned(*"abcd"), labelled("ab", "cd"))
    assert scores.macro == scores.pairwise == Score(1, 0, 0)
    assert (scores.micro.precision, scores.micro.recall) == (1, 0.5)


def test_phrases_without_a_label_are_left_out_and_counted():
    scores = score_clusters(assigned("abx", "y"), labelled("abz"))
    assert scores.macro == scores.micro == scores.pairwise == Score(1, 1, 1)
    assert (scores.labelled, scores.unlabelled, scores.clusters) == (2, 2, 1)


def test_a_phrase_with_two_labels_agrees_with_both():
    scores = score_clusters(assigned("ab", "c"), labelled("ab", "bc"))
    assert scores.macro.precision == scores.micro.precision == scores.pairwise.precision == 1
    assert (scores.macro.recall, scores.micro.recall, scores.pairwise.recall) == (1 / 2, 3 / 4, 1 / 2)


@settings(derandomize=True, max_examples=100)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.sets(st.integers(0, 4), min_size=1)), min_size=1, max_size=12)
)
def test_pairwise_scores_equal_a_count_of_every_pair(rows):
    pairs = [(one[0] == two[0], bool(one[1] & two[1])) for one, two in itertools.combinations(rows, 2)]
    hits, found, true = pairs.count((True, True)), sum(a for a, _ in pairs), sum(b for _, b in pairs)
    clusters, gold = (dict(enumerate(column)) for column in zip(*rows, strict=True))
    score = score_clusters(clusters, gold).pairwise
    assert (score.precision, score.recall) == (hits / found if found else 1, hits / true if true else 1)
