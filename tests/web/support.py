from playwright.sync_api import expect

SENTENCE = "My grandmother told me stories about the river."
CLIPBOARD = ["clipboard-read", "clipboard-write"]


def translation(server, text, target="vi", **options):
    reply = server.client.post("/translate", json={"text": text, "target": target, **options})
    return reply.raise_for_status().json()["translations"][0]


def settle(page):
    for part in ("#target", "#attention"):
        expect(page.locator(part)).to_have_attribute("aria-busy", "false")


def enter(page, text):
    page.get_by_label("Text to translate").fill(text)
    settle(page)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path().read_bytes()
