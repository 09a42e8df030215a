"""Guesses what sort of thing a noun phrase names, from its vector and a few examples of each sort.

"Curie" may be short for "Marie Curie", but "cancer" is not short for "lung cancer", nor "London" for "Jack
London". Extractors often drop the capital letters that would tell these apart.
"""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from cekfa.learn.canonical.nearby import unit_rows

Sort = Literal["person", "place", "organization", "common", "unsure"]
Embed = Callable[[Sequence[str]], np.ndarray]

_RIDGE = 1.0
_SURE = 0.45
_EXAMPLES: dict[Sort, str] = {
    "person": """
        ada lovelace, nelson mandela, frida kahlo, akira kurosawa, serena williams, charles darwin,
        toni morrison, lionel messi, indira gandhi, miles davis, niels bohr, meryl streep, chinua achebe,
        angela merkel, john f. kennedy, leonardo da vinci, yao ming, susan baker, tom fisher, peter stone,
        mary cook, david hill, greg turner, linda rice, kevin walsh, ahmed hassan, maria gonzalez,
        ivan petrov, wei zhang, priya sharma, george washington, henry ford, walt disney, michael dell,
        julius caesar, tim cook, larry page, neil young, bob hope, eric holder, nicolas cage, brett wood,
        joe banks, carl rivers, alan parks, sandra bell, kepler, tolstoy, thatcher, hemingway, nakamura,
        o'brien, mcdonnell, schneider, kowalski, rossi, dubois, henderson, patel, rodriguez, nietzsche,
        brahms, spielberg, federer, sarah, michael, jennifer, antonio, kurt vonnegut, diane keaton,
        wayne gretzky, ruth ginsburg, carlos santana, hideo kojima, olga korbut, dennis ritchie, gordon brown,
        grace hopper, jesse owens, pat riley, doris lessing, rahul dravid, yitzhak rabin, hosni mubarak,
        jacques chirac, emma thompson, roger moore, stan lee, ray bradbury, vonnegut, gretzky, lessing,
        chirac, mubarak, sinatra, whitman, gallagher, lindqvist, moretti, okafor
    """,
    "place": """
        lisbon, nairobi, chicago, san diego, buenos aires, hong kong, new zealand, peru, vietnam, jordan,
        georgia, texas, ontario, bavaria, siberia, lake victoria, mount kenya, the amazon river,
        the indian ocean, cape town, fort worth, los angeles, st. louis, santa barbara, ann arbor,
        long island, orange county, central park, wall street, the sahara, northern ireland, costa rica,
        sri lanka, london, washington, houston, cleveland, virginia, florence, sydney, palm springs, tel aviv,
        silicon valley, baton rouge, europe, the middle east, japan, germany, canada, prince edward island,
        jackson hole, chapel hill
    """,
    "organization": """
        toyota, siemens, goldman sachs, general electric, morgan stanley, wells fargo, procter & gamble,
        unicef, the red cross, the world bank, yale university, johns hopkins university, the ford foundation,
        nasa, manchester united, the boston celtics, real madrid, the labour party, the supreme court,
        the royal navy, the wall street journal, bbc news, fox sports, the rolling stones, pink floyd,
        warner bros, air france, sony pictures, adobe photoshop, google maps, mozilla firefox, linux,
        playstation, ford mustang, netflix, honda civic, star wars, the godfather, pulp fiction, moby dick,
        the olympic games, the pulitzer prize, the french revolution, the hubble telescope, the eiffel tower,
        heathrow airport, coca-cola, burger king, intel corporation, the department of energy,
        the catholic church, red hat, sun microsystems, youtube
    """,
    "common": """
        water, bread, olive oil, heart disease, breast cancer, blood pressure, insulin, vitamin deficiency,
        wind power, climate change, electric cars, machine learning, operating system, web browser, database,
        interest rates, income tax, human rights, public transport, high school, a software company,
        the president, a famous actor, the prime minister, a police officer, his wife, children, teachers,
        a good idea, the city, a small town, the river, the government, a university, the team, jazz music,
        a novel, science fiction, brown bear, oak tree, honey bee, dog, kitchen table, credit card, tennis,
        playing chess, go to sleep, happiness, freedom, the problem, last year, carbon dioxide,
        stainless steel, black hole, gravity, immune system, bacteria, stone, bell, cook, page, wood, rice,
        banks, hope, physicist, singer, king, next week, this morning, the final round, annual report,
        board meeting, opening speech, guest lecturer, senior manager, chief engineer, team captain,
        a close friend, elder brother, local hero, lead guitarist, young woman, party leader, army officer,
        head chef, war veteran, founding member, best man, fellow student, religious belief,
        natural selection, social justice, economic growth, foreign policy, civil war, free trade,
        file format, image quality, page layout, disk space, user account, speech synthesis, search results,
        display settings, french translation, special offer, deluxe version, sound effects, bonus features,
        legal action, court ruling, customer service, sales figures, brand name, market share, press release,
        body weight, cell membrane, side effects, sudden death, common cold, mental health, grain size,
        very good news, much lower cost, a wide range, great success, a short time, main reason, rough guess,
        writing letters, checking details, broken glass, dress code, post office, power station, city council,
        edition, method, purpose, member, result, message, chance, system, event, period, visit, identity,
        nation, soldier, bishop, lawyer, mother, enemy, winner, author, victim, empire, museum, committee,
        alliance, shortage, mistake, honour, courage, sorrow, prayer, miracle, legend, scandal, wedding,
        holiday, journey, hammer, engine, blanket, rifle, bottle, ladder, chicken, spider, lemon, copper,
        fever, muscle, thunder
    """,
}


def guess_sorts(vectors: np.ndarray, embed: Embed) -> list[Sort]:
    """By ridge regression on the examples, which `embed` puts in the space of `vectors` [phrases, width]."""
    sorts = list(_EXAMPLES)
    examples = [(" ".join(text.split()), sort) for sort in sorts for text in _EXAMPLES[sort].split(",")]
    inputs = unit_rows(embed([text for text, _ in examples]))
    targets = np.array([[sort == column for column in sorts] for _, sort in examples], np.float32)
    centre, prior = inputs.mean(axis=0), targets.mean(axis=0)
    inputs -= centre
    gram = inputs @ inputs.T + _RIDGE * np.eye(len(inputs), dtype=np.float32)
    weights = inputs.T @ np.linalg.solve(gram, targets - prior)
    scores = vectors @ weights - centre @ weights + prior
    best = np.where(scores.max(axis=1) >= _SURE, scores.argmax(axis=1), len(sorts))
    sorts.append("unsure")
    return [sorts[place] for place in best]
