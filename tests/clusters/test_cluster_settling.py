import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from cekfa.core.clusters import Link
from cekfa.core.settling import Rule, apply_rules, settle

PHRASES = st.integers(1, 8)
LINKS = st.lists(st.builds(Link, PHRASES, PHRASES, st.sampled_from([0.5, 0.9]), st.just("why")), max_size=8)
RULES = st.lists(st.builds(Rule, st.sampled_from(["merge", "separate"]), PHRASES, PHRASES), max_size=4)


def groups(rules, *links):
    return sorted(
        sorted(group) for group in apply_rules(rules, [Link(*link, "why") for link in links]).groups()
    )


def ids(previous, *clusters):
    links = [Link(phrase, group[0], 1, "why") for group in clusters for phrase in group[1:]]
    rows = settle(apply_rules([], links), previous, prominence=lambda phrase: (phrase,), unused_id=lambda: 99)
    return {row.phrase: row.cluster for row in rows}


def test_separating_cuts_the_weakest_link_between_the_two():
    assert groups([Rule("separate", 1, 4)], (1, 2, 0.9), (2, 3, 0.6), (3, 4, 0.8)) == [[1, 2], [3, 4]]


def test_the_rest_of_a_cluster_stays_together_when_its_hub_leaves():
    assert groups([Rule("separate", 1, 1)], (2, 1, 0.9), (3, 1, 0.6), (4, 1, 0.8)) == [[2, 3, 4]]


def test_a_newer_rule_overrules_an_older_one():
    merges = [Rule("merge", 1, 2), Rule("merge", 2, 3)]
    assert groups([*merges, Rule("separate", 1, 3)]) == [[2, 3]]
    assert groups([Rule("separate", 1, 3), *merges]) == [[1, 2, 3]]


def test_a_cluster_keeps_its_id_when_an_older_phrase_joins():
    assert ids({5: 5, 6: 5}, [1, 5, 6]) == {1: 5, 5: 5, 6: 5}


def test_a_cluster_keeps_its_id_when_the_phrase_that_gave_it_leaves():
    assert ids({5: 5, 6: 5, 7: 5}, [6, 7]) == {5: 99, 6: 5, 7: 5}


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.tuples(RULES, LINKS), min_size=1, max_size=4))
def test_ids_name_the_clusters_through_any_history(history):
    previous, unused = {}, itertools.count(100)
    options = {"prominence": lambda phrase: (phrase,), "unused_id": lambda: next(unused)}
    for rules, links in history:
        forest = apply_rules(rules, links)
        rows = settle(forest, previous, **options)
        previous = {row.phrase: row.cluster for row in rows}
        for one, two in itertools.combinations(range(1, 9), 2):
            assert (previous.get(one, one) == previous.get(two, two)) == (
                forest.root(one) == forest.root(two)
            )
        assert set(settle(forest, previous, **options)) == set(rows)
        if rules and rules[-1].phrase != rules[-1].other:
            action, one, two = rules[-1]
            assert (forest.root(one) == forest.root(two)) == (action == "merge")
