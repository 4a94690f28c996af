import json
import math

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

SENTENCE = "When I was a little girl, my grandmother told me stories about the river behind our house."


def attention(server, **options):
    query = {"text": SENTENCE, "source": "en", "target": "vi", **options}
    return server.client.get("/attention", params=query).raise_for_status().json()["sentences"][0]


def percentages(weights):
    return [str(math.floor(100 * weight + 0.5)) for row in weights for weight in row]


def cells(page):
    return page.locator("#heatmap td:not(.gate)")


def test_the_controls_show_the_servers_weights(page, server):
    sentence = attention(server)
    page.get_by_role("button", name="Try an example").click()
    expect(page.get_by_label("iteration 3")).to_be_checked()
    for layer, iteration in ((1, 1), (4, 2)):
        page.get_by_label(f"layer {layer}").check()
        page.get_by_label(f"iteration {iteration}").check()
        expect(cells(page)).to_have_text(percentages(sentence["weights"][layer - 1][iteration - 1]))
    expect(page.locator("#heatmap td.gate")).to_have_text(
        [f"{n}%" for n in percentages([sentence["gate"][3]])]
    )

    page.locator("#thumbnails canvas").nth(1).click()
    expect(cells(page)).to_have_text(percentages(sentence["weights"][1][0]))
    page.get_by_role("button", name="Play the iterations").click()
    expect(cells(page)).to_have_text(percentages(sentence["weights"][1][2]))

    with page.expect_download() as download:
        page.get_by_role("button", name="JSON").click()
    assert json.loads(download.value.path().read_bytes())["sentences"] == [sentence]

    page.get_by_label("Word alignment").check()
    expect(cells(page)).to_have_text(percentages(attention(server, kind="alignment")["weights"]))


def test_the_keyboard_walks_the_map(page, server):
    weights = attention(server)["weights"]
    page.locator("#source").fill(SENTENCE)
    page.get_by_label("layer 1").check()
    page.keyboard.press("ArrowRight")
    for key in ("Shift+Tab", "ArrowDown", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    share = percentages(weights[1][2])[2 * len(weights[1][2][0]) + 1]
    expect(page.locator("#reading")).to_contain_text(f"was gives {share}% of its weight to phrase 2")
    expect(page.locator("#groups .lit")).to_have_text("was")


def test_a_text_over_the_routes_limit_is_shown_in_parts(page):
    page.locator("#source").fill(f"{SENTENCE}\n" * 25 + "Thank you very much.")
    expect(page.locator("#sentence-number")).to_have_text("Sentence 1 of 10, part 1 of 3")
    page.get_by_label("Previous sentence").click()
    expect(page.locator("#sentence-number")).to_have_text("Sentence 6 of 6, part 3 of 3")
    expect(page.locator("#chunks")).to_contain_text("Thank you very")

    page.locator("#source").click(position={"x": 40, "y": 25})
    expect(page.locator("#sentence-number")).to_have_text("Sentence 1 of 10, part 1 of 3")


def test_a_model_without_phrases_shows_its_alignment(page):
    page.get_by_label("Translate from").select_option("en")
    page.locator("#model").select_option("plain")
    page.locator("#source").fill("the dog sees a cat")
    expect(page.locator("#heatmap.alignment")).to_be_visible()
    expect(page.get_by_label("Word alignment")).to_be_checked()
    expect(page.get_by_label("Phrases")).to_be_disabled()


@pytest.mark.parametrize(
    "screen",
    [
        {"color_scheme": "light"},
        {
            "color_scheme": "dark",
            "viewport": {"width": 320, "height": 640},
            "is_mobile": True,
            "has_touch": True,
        },
    ],
    ids=["desktop in light", "phone in dark"],
)
def test_the_page_fits_and_is_accessible(open_page, screen):
    page = open_page(reduced_motion="reduce", **screen)
    page.get_by_role("button", name="Glossary").click()
    page.locator("#source").fill(SENTENCE)
    expect(page.locator("#heatmap")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    results = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
    assert not results.violations_count, results.generate_report()

    def is_dark():
        colour = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    assert is_dark() == (screen["color_scheme"] == "dark")
    page.get_by_label("Switch between light and dark").click()
    assert is_dark() != (screen["color_scheme"] == "dark")
