import itertools

import pytest
from phrase_pairs import pairs

SAME = pairs("""
    was born in / born in; was_born_in / wasBornIn; acquired / bought
    was acquired by / has been purchased by; is the founder of / founded
    is located in / is situated in; works at / currently works at; wrote / is the author of
    did not attend / didn't attend; owns / is the owner of; be bear in / was born in
    lives in / resides in; IS_PART_OF / is a part of; has director / directed by
    can be found in / is found in; might acquire / may acquire
""")
DIFFERENT = pairs("""
    attended / did not attend; attended / never attended; attended / didnt attend; can use / cannot use
    works at / no longer works at; is / is not; has / has no; agrees with / disagrees with
    is legal in / is illegal in; acquired / was acquired by; acquired / acquired_by; founded / founder
    defeated / was defeated; is part of / has part; is the capital of / has capital
    employs / is an employee of; won / lost; won the election in / lost the election in
    was born in / died in; was born in / was born on; is the father of / is the son of
    is the father of / is the mother of; is the wife of / is the husband of; bought / sold
    imports / exports; increases / decreases; moved to / moved from; fought for / fought against
    is north of / is south of; is larger than / is smaller than; is older than / is younger than
    is the president of / is the vice president of; is the CEO of / is the former CEO of
    bought / wants to buy; won / failed to win; won / could have won
    scored 2 goals in / scored 3 goals in; won two medals at / won three medals at
    is the largest city in / is the second largest city in; was founded in / is found in
    is a play by / is played by; is a city of / is in the city of
    is a subclass of / is a superclass of; upregulates / downregulates; causes / prevents
    precedes / follows; is the predecessor of / is the successor of; wrote / directed
    is the chairman of / is the secretary of; is / has; is / got; is in / is on; 出生于 / 死于; 鳳 / 麟; > / <
    plays guitar in / plays drums in; sells to / was sold to; teaches at / is taught at
    is interested in / is interesting to; is the father of / is the grandfather of
    is the mother of / is the mother-in-law of; teaches at / studied at
    acquired / might acquire; acquired / may acquire; acquired / should acquire; acquired / would acquire
    acquired / could acquire; acquired / must acquire; might acquire / must acquire; is / should be
""")


def facts(*relations):
    return [(f"head {number}", relation, f"tail {number}") for number, relation in enumerate(relations)]


def together(found, one, other):
    return any({one, other} <= group for group in found)


@pytest.mark.parametrize(("one", "other"), SAME)
def test_wordings_of_one_relation_are_merged(cluster, one, other):
    assert cluster(facts(one, other)) == [{one, other}]


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_different_relations_stay_apart(cluster, one, other):
    assert cluster(facts(one, other)) == []


def test_they_stay_apart_when_they_join_the_same_nouns(cluster):
    nouns = [("head 1", "tail 1"), ("head 2", "tail 2"), ("head 3", "tail 3")]
    merged = [pair for pair in DIFFERENT if cluster([(h, r, t) for r in pair for h, t in nouns])]
    assert not merged, merged


def test_they_stay_apart_in_a_crowd(cluster):
    found = cluster(facts(*dict.fromkeys(itertools.chain(*DIFFERENT, *SAME))))
    assert [pair for pair in DIFFERENT if together(found, *pair)] == []
    assert [pair for pair in SAME if not together(found, *pair)] == []


def test_joining_the_same_nouns_merges_what_text_alone_does_not(cluster):
    relations = ("is the capital of", "is the capital city of")
    assert cluster(facts(*relations)) == []
    capitals = [("Oslo", "Norway"), ("Lima", "Peru")]
    assert cluster([(h, r, t) for r in relations for h, t in capitals]) == [set(relations)]


def test_phrases_that_the_graph_uses_in_opposite_directions_stay_apart(cluster):
    offices = [("Nokia", "Espoo"), ("Fiat", "Turin")]
    assert cluster([(h, "host", t) for h, t in offices] + [(t, "hosts", h) for h, t in offices]) == []
