"""The English word lists that canonicalization relies on."""


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _classes(classes: str) -> dict[str, str]:
    """Maps each word of each comma-separated class to the first word of that class."""
    return {word: words.split()[0] for words in classes.split(",") for word in words.split()}


def _numbered(words: str, suffix: str = "") -> dict[str, str]:
    return {word: f"{value}{suffix}" for value, word in enumerate(words.split())}


ARTICLES = _words("a an the")
NEGATIONS = _words("not no never neither nor non none nothing without cannot hardly scarcely rarely seldom")
NUMBERS = _numbered("""
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty
""") | _numbered(
    """
    zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
    fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth
    """,
    suffix="th",
)
AMOUNTS = _words("""
    thirty forty fifty sixty seventy eighty ninety hundred thousand million billion trillion dozen half
    twice thrice double triple hundreds thousands millions billions dozens
""")
PREPOSITIONS = _classes("""
    in at within inside throughout, on upon, to into onto toward towards, of, for, from, with, by, as, about,
    against, through via, over, under, between, among, around, near, than, during, since, until
""")

# Phrases that differ in two words of one class are about different things.
ALTERNATIVES = _classes("""
    north south east west northeast northwest southeast southwest northern southern eastern western central,
    january february march april may june july august september october november december,
    monday tuesday wednesday thursday friday saturday sunday, spring summer autumn winter,
    morning afternoon evening night, hour day week month year decade century,
    red orange yellow green blue purple pink brown black white grey gold silver bronze,
    father mother son daughter brother sister husband wife uncle aunt nephew niece parent child sibling spouse
    cousin grandfather grandmother grandson granddaughter ancestor descendant,
    man woman men women male female boy girl, king queen prince princess,
    upper lower high low higher highest lowest top bottom left right front back inner outer above below,
    up down, large small larger smaller largest smallest big bigger biggest major minor maximum minimum,
    tall taller tallest long longer longest short shorter shortest, fast faster fastest slow slower slowest,
    old new young older younger oldest youngest early late earlier later ancient modern,
    more less fewer most least, good bad better worse best worst positive negative, before after,
    public private, hot cold, rich poor, strong weak stronger weaker, easy hard difficult, true false,
    similar different, safe dangerous, common rare, present absent
""")

# Relation phrases

BE = _words("be is are was were am been being 's re")
BECOME = _words("become becomes became get gets got")
HAVE = _words("have has had having ve")
# They are no part of a phrase's main words, but "might acquire" never means "acquired".
MODALS = _classes("might may could, would, should, must")
FILLERS = (
    ARTICLES
    | frozenset(MODALS)
    | _words("""
        do does did will shall can ll that which who its his her their our my your some any this these
        those also now then just still already often always soon once again even ever very much well too quite
        however today sometimes indeed thus therefore so and such actually currently recently originally
        eventually finally usually generally typically commonly mostly mainly primarily largely really simply
        officially successfully widely frequently normally probably certainly definitely clearly directly
        quickly easily highly subsequently ultimately initially presently naturally truly basically
        essentially especially particularly conveniently ideally regularly heavily closely
    """)
)
NAMING = _words("called named")
IRREGULAR_VERBS = _classes("""
    bear born borne, beat beaten, begin began begun, break broke broken, bring brought, build built,
    buy bought, catch caught, choose chose chosen, come came, deal dealt, die died dies dying,
    draw drew drawn, drive drove driven, eat ate eaten, fall fell fallen, feed fed, fight fought, find found,
    fly flew flown, forbid forbade forbidden, forget forgot forgotten, give gave given,
    go went gone goes going, grow grew grown, hear heard, hide hid hidden, hold held, keep kept,
    know knew known, lead led, leave left, lend lent, lose lost, make made, mean meant, meet met, pay paid,
    ride rode ridden, rise rose risen, run ran, say said, see saw seen, seek sought, sell sold, send sent,
    shoot shot, show shown, sing sang sung, sit sat, speak spoke spoken, spend spent, stand stood,
    steal stole stolen, strike struck, take took taken, teach taught, tell told, think thought,
    throw threw thrown, use used using, wear wore worn, win won, write wrote written
""")
SYNONYMS = _classes("""
    acquire buy purchase, locate situate, establish founded, begin start commence, live reside, marry wed,
    defeat beat, produce manufacture, build construct, use utilize utilise, reduce decrease, type kind sort,
    write author, need require, help assist
""")
# These change what is claimed: "wants to buy" is not "bought", nor is a vice president a president.
QUALIFIERS = _classes("""
    try attempt, want wish hope, plan intend, fail refuse decline, stop cease quit, deny, claim pretend,
    threaten, almost nearly, allegedly reportedly supposedly, former formerly previously ex,
    vice deputy assistant, co, anti, step, half, only, off, out
""")
# Each line lists words that exclude one another, with a slash between words that do not.
OPPOSITES = """
    win/defeat lose draw
    acquire sell
    born/birth/birthplace die/death/dead/kill/bury live/raised/grew
    love/like/enjoy hate
    support/endorse/favor/praise oppose/criticize/condemn/blame
    accept/approve/admit reject/veto/expel
    open close/shut
    join/enter/arrive leave/exit/depart/resign/retire
    increase/raise/rise/boost/improve reduce/lower/fall/drop/cut/worsen
    lend borrow
    send/give receive/take
    hire/employ/appoint fire/dismiss
    allow/permit/legalize forbid/ban/prohibit/block
    cause/induce/trigger prevent/protect cure/treat
    activate/promote/stimulate/enhance inhibit/suppress/repress
    precede/predecessor succeed/successor/follow
    marry divorce engage
    attack/invade defend
    add remove
    begin end/finish
    create/build/establish destroy/demolish/dissolve/abolish
    friend/ally enemy/rival/opponent
    teach student/learn/study
    ask answer
    push pull
    remember forget
    convict acquit
    synonym antonym
    pass fail
    write direct produce publish edit translate star
    president chairman/chair secretary treasurer ceo/executive governor mayor senator minister king queen
"""
# "legal" and "illegal", "import" and "export": one root under two of these prefixes, or one and none.
OPPOSING_PREFIXES = (
    *("un", "dis", "in", "im", "il", "ir", "non", "de", "anti", "mis", "ex", "sub", "super"),
    *("over", "under", "up", "down", "out", "pre", "post", "hyper", "hypo", "grand", "step", "co"),
)

# Noun phrases

TITLES = _words("""
    mr dr doctor prof professor sir president senator sen governor gov mayor rep congressman judge justice gen
    general captain capt col colonel rev reverend coach chancellor secretary prime minister ceo
""")
LEGAL_FORMS = _words("inc incorporated corp corporation ltd limited llc plc gmbh ag co company com")
# Words that say what kind of thing a name is, and that its short form often leaves out.
DESIGNATORS = _words("""
    group holding international system technology motor software computer network entertainment industry
    communication electronic airline airway pharmaceutical brand enterprise fc football club band team party
    university college magazine newspaper language programming
""")
PLACE_DESIGNATORS = _words("""
    city town village republic kingdom commonwealth state province river lake mount mt mountain island sea
    ocean desert
""")
# A name with one of these is another thing than the name without it.
DISTINCTIONS = _words("""
    jr sr junior senior mrs ms miss lady vice deputy former ex anti pro pre post neo sub super mini plus great
    greater little middle family foundation son
""")
NICKNAMES = _classes("""
    william bill billy will, robert bob bobby rob, richard dick rick rich, james jim jimmy, john jack johnny,
    joseph joe, michael mike, thomas tom tommy, anthony tony, edward ed eddie ted, charles charlie chuck,
    stephen steven steve, david dave, andrew andy, lawrence larry, henry hank, nicholas nick, gerald jerry,
    elizabeth liz beth betty, margaret maggie peggy, katherine kate katie kathy, christopher chris,
    daniel dan, benjamin ben, samuel sam, timothy tim, matthew matt, jeffrey jeff, ronald ron, donald don,
    kenneth ken, albert al, gregory greg, douglas doug, philip phil, peter pete, frederick fred, abraham abe,
    walter walt
""")
ALIAS_RELATIONS = _words("""
    aka alias short-for abbreviated abbreviated-as abbreviated-to abbreviation-of abbreviation-for acronym-of
    acronym-for another-name-for
""")
NAMING_WORDS = _words(
    "known know called call named name renamed rename referred refer means mean stands stand"
)
