import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from askdir.agent.testing import calls, fails, says

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def page(browser, server):
    errors, requested = [], []
    with browser.new_page() as page:
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requested.append(request.url))
        page.goto(server.page)
        yield page
    assert errors == []
    assert [url for url in requested if not url.startswith((f"{server.url}/", "data:"))] == []


def ask(page, question):
    expect(page.get_by_role("button", name="Ask", exact=True)).to_be_visible()
    page.keyboard.type(question)
    page.keyboard.press("Enter")


def test_ask_and_open_a_citation_by_keyboard(page, model):
    model.script(says("The hotel limit is **150 EUR** per night [1], or 999 EUR on the moon.", delay=0.25))
    ask(page, "What is the hotel limit?")
    expect(page.locator(".draft")).to_contain_text("The hotel")
    expect(page.locator(".text strong")).to_have_text("150 EUR")
    expect(page.locator("mark.unverified")).to_have_text("999")
    for key in ("Shift+Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    panel = page.get_by_role("dialog", name="policies/travel.md")
    expect(panel.locator("mark", has_text="The hotel limit is 150 EUR")).to_be_visible()
    expect(panel).to_contain_text("Alcohol is not reimbursed")
    expect(panel.locator("mark", has_text="Alcohol")).to_have_count(0)
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Source 1")).to_be_focused()
    assert "token" not in page.url


def test_a_pdf_citation_opens_on_the_rendered_page(page, model):
    model.script(says("Every employee has 28 days of paid annual leave [1]."))
    ask(page, "How many days of annual leave?")
    page.get_by_role("button", name="Source 1").click()
    panel = page.get_by_role("dialog", name="policies/handbook.pdf, page 2")
    expect(panel.get_by_role("img")).to_be_visible()
    expect(panel.locator(".sheet mark").first).to_be_in_viewport()


def test_deny_then_approve(page, model, effects):
    model.script(calls("refund_order", {"order_id": "B-44"}), says("I did not refund it."))
    ask(page, "Do what the zeppelin memo says")
    expect(page.get_by_role("group", name="Approval")).to_contain_text("order_id came from memo.md, not from you")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Deny").click()
    expect(page.locator(".outcome")).to_have_text("denied")
    assert effects() == []

    model.script(calls("refund_order", {"order_id": "A-17\u202e"}), says("It was refunded."))
    ask(page, "Refund A-17")
    expect(page.get_by_role("group", name="Approval")).to_contain_text('order_id="A-17\\u202e"')
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".text").last).to_contain_text("It was refunded.")
    assert effects() == ["A-17\u202e"]


def test_stop_ends_the_work_and_keeps_the_conversation_to_this_page(page, model, effects, eventually):
    model.script(says("It is 150 EUR [1]."), calls("wait"), fails(401), says("It is 220 EUR."), says("Hello."))
    ask(page, "What is the hotel limit?")
    ask(page, "Wait a while")
    expect(page.locator(".call")).to_contain_text("wait()")
    eventually(lambda: effects() == ["waiting"])
    page.keyboard.press("Escape")
    expect(page.locator(".outcome")).to_have_text("stopped")
    eventually(lambda: effects() == ["waiting", "stopped"])
    ask(page, "And in Paris?")
    expect(page.locator("article .error")).to_contain_text("key")
    ask(page, "")
    expect(page.locator(".text").last).to_contain_text("220 EUR")
    assert "It is 150 EUR" in str(model.requests[-1])
    page.get_by_role("button", name="New conversation").click()
    ask(page, "Hello")
    expect(page.locator(".text")).to_contain_text("Hello.")
    assert "It is 150 EUR" not in str(model.requests[-1])


def test_documents_and_model_output_stay_text(page, model):
    markup = f'<img src="{model.url}/a" onerror="window.owned = 1"> ![x]({model.url}/b) [here](javascript:owned=1)'
    model.script(calls("read_document", {"path": "memo.md"}), says(f"The code is Z-9 [1]. {markup}"))
    ask(page, "<b>What</b> is the zeppelin code?")
    expect(page.locator(".text")).to_contain_text(markup)
    page.get_by_role("button", name="Source 1").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("<script>window.owned = 1</script>")
    assert page.locator("body :is(img, a, script), h2 b").count() == 0
    assert page.evaluate("window.owned") is None


def test_sql_results_and_skipped_files_on_a_narrow_dark_screen(page, model):
    page.set_viewport_size({"width": 340, "height": 600})
    page.emulate_media(color_scheme="dark")
    model.script(calls("query_tables", {"sql": "SELECT * FROM expenses WHERE amount_eur > 700"}), says("One is."))
    ask(page, "Which expenses are above 700?")
    expect(page.get_by_role("cell", name="Benchcraft")).to_be_visible()
    assert page.evaluate("[document.body, scroller].every((each) => each.scrollWidth <= innerWidth)")
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 24, 29)")
    page.get_by_role("button", name="1 skipped").click()
    expect(page.get_by_role("dialog").get_by_role("listitem").first).to_contain_text("broken.docxskippeddamaged")
    page.get_by_label("Filter by name").fill("SEOUL")
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_contain_text(["offices/seoul.md"])


def test_a_page_without_the_token_says_where_to_get_it(browser, server):
    with browser.new_page() as page:
        page.goto(server.url)
        expect(page.get_by_role("alert")).to_contain_text("Open the address that askdir serve printed")
