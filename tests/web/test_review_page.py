"""The page's flows, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

MARKUP = "<script>alert(1)</script>"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("there is no chromium on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=QUIET) as it,
    ):
        yield it


@pytest.fixture
def page(browser, client):
    """Any dialog, script error, breach of the policy or request to another host fails the test."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: is_fault(line) and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        page.goto(str(client.base_url))
        yield page
    assert faults == []


def is_fault(line):
    return line.type == "error" and "Failed to load resource" not in line.text  # the page handles 401 and 404


def press(place, name):
    place.get_by_role("button", name=name, exact=True).first.click()


def ask(page, *, head="", relation, tail=""):
    for label, text in {"Head": head, "Relation": relation, "Tail": tail}.items():
        page.get_by_role("textbox", name=label, exact=True).fill(text)
    press(page.locator("#ask-form"), "Ask")


def search(page, phrase, kind="noun"):
    page.get_by_role("textbox", name="Phrase").fill(phrase)
    page.get_by_label("Kind of phrase").select_option(kind)
    press(page, "Search")


def test_a_search_leads_from_any_wording_to_a_phrase_and_its_facts(page):
    search(page, "the city of seattle")
    expect(page.locator("#phrase")).to_contain_text("is not a noun phrase")
    page.locator(".nearest").get_by_role("link", name="seattle", exact=True).click()
    expect(page.locator(".facts")).to_contain_text("bill gates was born in seattle")
    page.reload()
    press(page.locator(".facts"), "Ask")
    expect(page.locator(".known")).to_contain_text("bill gates")


def test_queries_in_both_directions_show_the_librarys_answers(page, library):
    ask(page, head="microsoft", relation="bought")
    tails = library.predict(head="microsoft", relation="bought", save=False).predictions
    expect(page.locator(".answer h3")).to_have_text([found.tail for found in tails])
    press(page, "Swap head and tail")
    heads = library.predict(tail="microsoft", relation="bought", save=False).predictions
    expect(page.locator(".answer h3")).to_have_text([found.head for found in heads])
    press(page, "More answers")
    expect(page.locator(".answer")).to_have_count(20)
    ask(page, head="a", relation="b", tail="c")
    expect(page.locator("#notice")).to_contain_text("leave the other one empty")


def test_evidence_comes_with_its_source_sentence(page):
    ask(page, head="phil knight", relation="is the founder of")
    nike = page.locator(".answer", has=page.get_by_role("heading", name="nike", exact=True))
    expect(nike.locator("blockquote")).to_have_text(
        "Phil Knight co-founded Nike with his running coach. quoted.tsv:2"
    )


@pytest.mark.parametrize("action", ["Accept", "Reject"])
def test_a_verdict_is_given_undone_and_taken_back(page, library, action):
    ask(page, tail="nike", relation="started")
    first, verdict = page.locator(".answer").first, f"{action.lower()}ed"
    head = first.locator("h3").inner_text()
    first.get_by_role("button", name=action).dblclick()
    expect(page.locator("#decisions")).to_contain_text(f"{verdict} {head} started nike")
    assert [(row.head, row.tail, row.verdict) for row in library.review.list()] == [(head, "nike", verdict)]
    press(first, "Undo")
    expect(page.locator("#decisions li")).to_have_count(0)
    press(first, action)
    press(page.locator("#decisions"), "Take back")
    expect(first.get_by_role("button", name=action)).to_be_visible()
    assert library.review.list() == []


def test_a_known_fact_can_be_rejected(page, library):
    search(page, "hyderabad")
    press(page.locator(".fact", has_text="satya nadella"), "Reject")
    expect(page.locator("#decisions")).to_contain_text("rejected satya nadella was born in hyderabad")
    assert "satya nadella" not in {fact.head for fact in library.facts("hyderabad")}


@pytest.mark.parametrize(("phrase", "kind"), [("seattle", "noun"), ("dropped out of", "relation")])
def test_phrases_are_merged_separated_and_put_back(page, library, phrase, kind):
    before = library.clusters.show(phrase)[0].phrases
    search(page, phrase, kind)
    other = page.locator(".nearest a").first.inner_text()
    alias = page.locator(".alias-rows li", has=page.get_by_role("link", name=other, exact=True))
    press(page.locator(".nearest"), "Merge")
    expect(alias).to_be_visible()
    assert other in library.clusters.show(phrase)[0].phrases
    press(alias, "Separate")
    expect(alias).to_have_count(0)
    assert other not in library.clusters.show(phrase)[0].phrases
    press(page.locator("#notice"), "Undo")
    expect(alias).to_be_visible()
    expect(page.locator("#decisions li")).to_have_count(1)
    press(page.locator("#decisions"), "Take back")
    expect(alias).to_have_count(0)
    assert library.clusters.show(phrase)[0].phrases == before


def test_markup_is_shown_as_text(page):
    search(page, MARKUP)
    expect(page.locator(".facts")).to_contain_text(f"{MARKUP} co-founded <img src=x onerror=alert(2)>")
    expect(page.locator(".facts")).to_contain_text("It said <b>so</b> & left.")
    ask(page, head=MARKUP, relation="<u>started</u>")
    expect(page.locator("#answers .unseen q")).to_have_text("<u>started</u>")
    press(page.locator(".answer"), "Accept")
    expect(page.locator("#decisions")).to_contain_text(f"{MARKUP} <u>started</u>")
    page.get_by_role("link", name="a & b #1").last.click()
    expect(page.get_by_role("textbox", name="Phrase")).to_have_value("a & b #1")
    assert page.locator("main :is(script, img, b, i, u)").count() == 0


def test_the_page_asks_for_the_token_until_it_is_right(page, library, serving):
    with serving(library, token="a-token-for-the-tests") as guarded:
        page.goto(str(guarded.base_url))
        page.get_by_role("textbox", name="Token").fill("not-the-token")
        press(page, "Continue")
        expect(page.locator("#wrong-token")).to_be_visible()
        page.get_by_role("textbox", name="Token").fill("a-token-for-the-tests")
        press(page, "Continue")
        expect(page.locator("#status")).to_contain_text(f"{library.status().facts} facts")
        assert "a-token" not in page.url
