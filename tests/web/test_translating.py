import json

from fastapi import FastAPI
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from phraseattn.service.web import add_web_page

SENTENCE = "My grandmother told me stories about the river."


def translation(server, text, target="vi", **options):
    reply = server.client.post("/translate", json={"text": text, "target": target, **options})
    return reply.raise_for_status().json()["translations"][0]


def enter(page, text):
    page.get_by_label("Text to translate").fill(text)
    expect(page.locator("#target")).to_have_attribute("aria-busy", "false")


def test_it_translates_as_you_type_detects_and_swaps(page, server):
    page.keyboard.type(SENTENCE)
    vietnamese = translation(server, SENTENCE)["text"]
    expect(page.locator("#target")).to_have_text(vietnamese)
    expect(page.locator("#source-language :checked")).to_have_text("English (detected)")

    page.get_by_label("Swap languages").click()
    expect(page.locator("#source")).to_have_value(vietnamese)
    expect(page.locator("#target")).to_have_text(translation(server, vietnamese, "en")["text"])
    expect(page.locator("#target")).to_have_attribute("lang", "en")

    page.get_by_label("Translate from").select_option("auto")
    enter(page, SENTENCE)  # in the target language, so the direction turns around
    expect(page.get_by_label("Translate into")).to_have_value("vi")
    expect(page.locator("#target")).to_have_text(vietnamese)


def test_a_word_lights_its_counterpart_after_characters_outside_the_basic_plane(page):
    enter(page, f"🙂🙂🙂 Thank you.\n\n{SENTENCE}")
    word = page.locator("#mirror span", has_text="river").bounding_box()
    page.mouse.move(word["x"] + 5, word["y"] + 5)
    assert "sông" in page.locator("#target .lit").all_inner_texts()

    page.locator("#target span", has_text="sông").hover()
    expect(page.locator("#mirror .lit")).to_have_text(["river"])

    page.mouse.move(0, 0)
    expect(page.locator("#mirror .lit")).to_have_count(0)
    page.locator("#target").press("End")
    for key in ("ArrowLeft", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#counterpart")).to_have_text("sông: river")


def test_an_alternative_can_be_chosen_and_copied(open_page, server):
    page = open_page(permissions=["clipboard-read", "clipboard-write"])
    enter(page, SENTENCE)
    best = translation(server, SENTENCE, alternatives=3)
    others = [alternative["text"] for alternative in best["alternatives"]]
    expect(page.locator("#alternatives button")).to_have_text(others)

    page.locator("#alternatives button").first.click()
    expect(page.locator("#alternatives button").first).to_have_text(best["text"])
    page.get_by_role("button", name="Copy").click()
    expect(page.locator("#copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == others[0]


def test_the_glossary_is_obeyed_and_remembered(open_page):
    page = open_page(permissions=["clipboard-read", "clipboard-write"])
    enter(page, SENTENCE)
    page.get_by_role("button", name="Glossary").click()
    page.keyboard.type("river")
    page.keyboard.press("Tab")
    page.keyboard.type("Mekong")
    expect(page.locator("#target")).to_contain_text("Mekong")

    page.reload()
    enter(page, SENTENCE)
    expect(page.locator("#target")).to_contain_text("Mekong")
    page.get_by_role("button", name="Glossary").click()
    page.get_by_label("Remove this term").first.click()
    expect(page.locator("#target")).not_to_contain_text("Mekong")

    page.evaluate("text => navigator.clipboard.writeText(text)", "river\tHồng Hà\r\ngrandmother\tngoại\r\n")
    page.keyboard.press("ControlOrMeta+V")
    expect(page.locator("#target")).to_contain_text("Hồng Hà")
    expect(page.locator(".badge")).to_have_text("2")


def test_files_come_back_translated_or_with_the_reason(page, server):
    subtitles = f"1\r\n00:00:01,000 --> 00:00:03,000\r\n{SENTENCE}\r\n".encode()
    files = [
        {"name": "film.srt", "mimeType": "text/plain", "buffer": subtitles},
        {"name": "broken.docx", "mimeType": "application/zip", "buffer": b"PK no archive"},
    ]
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Translate a file").click()
    chooser.value.set_files(files)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download film.vi.srt").click()

    good, bad = (
        server.client.post(
            "/translate/file", data={"target": "vi"}, files={"file": (file["name"], file["buffer"])}
        )
        for file in files
    )
    assert download.value.path().read_bytes() == good.content != subtitles
    expect(page.locator("#files .failure")).to_have_text(bad.json()["detail"])


def test_an_unclear_encoding_is_asked_for(page):
    content = "I sat in the café by the river.".encode("cp1252")
    page.locator("#file").set_input_files({"name": "old.txt", "mimeType": "text/plain", "buffer": content})
    page.get_by_label("Encoding").fill("cp1252")
    page.keyboard.press("Enter")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download old.vi.txt").click()
    assert "sông" in download.value.path().read_text("utf-8-sig")


def test_warnings_are_shown_and_markup_stays_text(page, server):
    french = "Nous avons visité un très beau château pendant les vacances avec nos enfants."
    enter(page, french)
    expect(page.locator("#warnings li")).to_have_text([translation(server, french)["warnings"][0]["message"]])

    markup = 'I like <img src="x"> and <i>this</i> story very much.'
    for format in ("html", "text"):
        page.get_by_label("Format").select_option(format)
        enter(page, markup)
        expect(page.locator("#target")).to_have_text(translation(server, markup, format=format)["text"])
        expect(page.locator("main img, main i")).to_have_count(0)
    expect(page.locator("#heatmap")).to_be_visible()
    expect(page.locator("main img, main i")).to_have_count(0)


def test_a_busy_server_is_asked_again_and_a_lost_one_is_reported(page):
    busy = json.dumps({"detail": "The queue is full."})
    page.route(
        "**/translate", lambda route: route.fulfill(status=503, headers={"Retry-After": "1"}, body=busy)
    )
    page.locator("#source").fill(SENTENCE)
    expect(page.get_by_role("alert")).to_have_text("The queue is full. Trying again in 1 s.")
    page.unroute("**/translate")
    expect(page.locator("#target")).to_contain_text("sông")
    expect(page.locator("#error")).to_be_empty()

    page.context.set_offline(True)
    enter(page, "Thank you.")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.locator("#source")).to_have_value("Thank you.")
    expect(page.locator("#target")).to_be_empty()


def test_the_key_is_asked_for_until_it_is_right(open_page):
    page = open_page(key=None)
    expect(page.get_by_label("API key")).to_be_visible()
    enter(page, SENTENCE)
    for key, part, outcome in (("wrong", "#error", "refused this API key"), ("page-key", "#target", "sông")):
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.locator(part)).to_contain_text(outcome)
    expect(page.get_by_label("API key")).to_be_hidden()
    assert "page-key" not in page.evaluate("JSON.stringify(localStorage) + location.href")


def test_a_server_without_keys_does_not_ask_for_one():
    app = FastAPI(docs_url=None)
    add_web_page(app, needs_key=False)
    assert "<body>" in TestClient(app).get("/").text


def test_the_api_explorer_runs_its_example_with_no_other_host(open_page):
    page = open_page("/docs")
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".auth-container input").first.fill("page-key")
    page.locator(".auth-container button.authorize").first.click()
    page.locator(".auth-container button.btn-done").first.click()
    page.locator("[data-path='/translate']").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table .response .response-col_status")).to_have_text("200")
    expect(page.locator(".live-responses-table")).to_contain_text("translations")
