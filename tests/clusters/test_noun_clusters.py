import pytest
from phrase_pairs import pairs

SAME = pairs("""
    the United Nations / United Nations; São Paulo / Sao Paulo; U.S. / US
    new_york_city / New York City; World War II / World War 2; web site / website
    electric cars / electric car; AT&T / AT and T; Microsoft / Microsoft Corporation
    Apple Inc. / Apple; Einstein / Albert Einstein; curie / marie curie
    IBM / International Business Machines; NASA / National Aeronautics and Space Administration
    Barack Obama / President Barack Obama; John Kennedy / John F. Kennedy; Harvard / Harvard University
    the United States / the United States of America; behaviour / behavior; 1,000 euros / 1000 euros
""")
# Siblings, which stay apart even when the graph says the same of both.
DIFFERENT = pairs("""
    north korea / south korea; korea / north korea; windows xp / windows vista; windows / windows xp
    1998 FIFA World Cup / 2014 FIFA World Cup; FIFA World Cup / 1998 FIFA World Cup
    Apollo 11 / Apollo 13; World War I / World War II; Henry VII / Henry VIII; Henry V / Henry VI
    two children / three children; Super Bowl XL / Super Bowl XLI; first place / second place
    Elizabeth I / Elizabeth; 3.5 / 35; -5 / 5; $5 / 5%; C / C++; C++ / C#; .NET / net
    vitamin A / vitamin C; vitamin / vitamin C; group_a / group_b; A+ / A-; Virginia / West Virginia
    York / New York; Mexico / New Mexico; Mexico / Mexico City; Austria / Australia; Iran / Iraq
    Niger / Nigeria; Slovakia / Slovenia; India / Indiana; June / July; Chicago / University of Chicago
    Boston / Boston University; Paris / Paris Hilton; London / Jack London
    Washington University / University of Washington; Microsoft / Microsoft Office
    Google / Google Maps; Harvard / Harvard Law School; iPhone / iPhone Pro
    Nobel Prize / Nobel Prize in Physics; Nobel Prize in Physics / Nobel Prize in Chemistry
    cancer / lung cancer; energy / solar energy; president / vice president; smokers / non-smokers
    hypertension / hypotension; Bill Clinton / Hillary Clinton; Marie Curie / Pierre Curie
    George W. Bush / George H. W. Bush; Martin Luther / Martin Luther King; John Smith / Joan Smith
    Ken Griffey / Ken Griffey Jr.; Bill Gates / Bill Gates Foundation; Mr Smith / Mrs Smith
    Williams / William; Windows / window; The Who / WHO; us / US; AIDS / aid; The Police / police
    北京 / 南京; 鳳凰 / 麒麟; Москва / Россия; 😀 / 😢; ? / !; type 1 diabetes / type 2 diabetes
    Manchester United / Manchester City; Java / JavaScript; Congo / Democratic Republic of the Congo
    Sudan / South Sudan; Guinea / Papua New Guinea; Ireland / Northern Ireland; Real Madrid / Madrid
    Amazon / Amazon River; Tesla / Nikola Tesla; Ford / Harrison Ford; Star Wars / Star Trek; DNA / RNA
    Daniel Smith / Danielle Smith; Eric Brown / Erica Brown; Francis Bacon / Frances Bacon
    ethanol / methanol; alkane / alkene; nitrate / nitrite; sulfate / sulfite; Columbia / Colombia
    DVD / HD DVD; Coke / Diet Coke
""")


@pytest.mark.parametrize(("one", "other"), SAME)
def test_aliases_are_merged_on_their_text_alone(cluster, one, other):
    assert cluster([(one, "was mentioned in", "a report"), (other, "needs", "attention")]) == [{one, other}]


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_different_things_stay_apart(cluster, one, other):
    assert cluster([(one, "was mentioned in", "a report"), (other, "needs", "attention")]) == []
    assert cluster([(one, "was mentioned in", "a report"), (other, "was mentioned in", "a report")]) == []


CLINTONS = [
    ("bill clinton", "was born in", "hope"),
    ("bill clinton", "was governor of", "arkansas"),
    ("hillary clinton", "was born in", "chicago"),
    ("hillary clinton", "wrote", "living history"),
]


@pytest.mark.parametrize(
    "facts",
    [
        [("clinton", "visited", "haiti")],
        [("clinton", "was born in", "hope"), ("clinton", "wrote", "living history")],
    ],
)
def test_an_ambiguous_surname_stays_alone(cluster, facts):
    assert cluster(CLINTONS + facts) == []


def test_the_facts_can_say_whose_surname_it_is(cluster):
    assert cluster([*CLINTONS, ("clinton", "was governor of", "arkansas")]) == [{"clinton", "bill clinton"}]


def test_titles_do_not_join_two_people(cluster):
    facts = [("president clinton", "was born in", "hope"), ("senator clinton", "wrote", "living history")]
    found = cluster([*CLINTONS, *facts, ("clinton", "visited", "haiti")])
    assert sorted(found, key=min) == [
        {"president clinton", "bill clinton"},
        {"senator clinton", "hillary clinton"},
    ]


def test_forms_of_one_name_are_no_rivals(cluster):
    names = {"Obama", "Barack Obama", "President Obama", "Barack H. Obama"}
    assert cluster([(name, "visited", f"stop {stop}") for stop, name in enumerate(sorted(names))]) == [names]


def test_a_fact_between_two_names_keeps_them_apart(cluster):
    assert cluster([("Robert Bosch", "founded", "Bosch")]) == []


def test_a_fact_can_state_an_alias(cluster):
    assert cluster([("pertussis", "is also known as", "whooping cough")]) == [{"pertussis", "whooping cough"}]
    assert cluster([("pertussis", "is not also known as", "whooping cough")]) == []
    assert cluster([("Isaac Newton", "is also known as", "a physicist")]) == []


def test_phrases_of_held_out_facts_take_no_part(cluster):
    facts = [("Einstein", "liked", "sailing"), ("Albert Einstein", "played", "the violin")]
    assert cluster(facts, held_out=["Elsa Einstein", "violin"]) == [{"Einstein", "Albert Einstein"}]
