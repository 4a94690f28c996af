"""Each limit holds on every route, and is refused before the model runs."""

import json
import select
import urllib.error
import urllib.request
from contextlib import ExitStack

import pytest

from tests.server import wait_until
from tests.service.support import EN_VI, KEY, attention, connect, head, problem, translate, translated, upload

BODY_ROUTES = {
    "/translate": ("POST", "detail"),
    "/translate/file": ("POST", "detail"),
    "/attention": ("GET", "detail"),
    "/v2/translate": ("POST", "message"),
    "/v2/languages": ("GET", "message"),
    "/libre/translate": ("POST", "error"),
    "/libre/detect": ("POST", "error"),
}


@pytest.fixture
def no_model_runs(server, guarded):
    before = [running.metric("batch_filled_slots_total") for running in (server, guarded)]
    yield
    assert [running.metric("batch_filled_slots_total") for running in (server, guarded)] == before


def test_the_default_limits(server, no_model_runs):
    assert len(translated(server, ["."] * 5000)) == 5000
    assert "5,001 texts" in problem(translate(server, ["Hello."] * 5001), 413)
    assert translated(server, [" " * 250_000] * 2)[1]["text"] == " " * 250_000
    assert "500,001 characters" in problem(translate(server, ["a" * 250_000, "😀" * 250_001]), 413)
    assert "max_characters" in problem(upload(server, "a.txt", b"word " * 100_001), 413)
    glossary = {f"term{number}": "x" for number in range(5001)}
    assert "5,001 glossary entries" in problem(translate(server, "Hello.", glossary=glossary), 413)
    assert "256" in problem(translate(server, "<div>" * 257 + "Hello.", format="html"), 413)
    assert "2,001 characters" in problem(attention(server, "😀" * 2001), 413)


def test_a_body_may_fill_its_limit_and_a_client_that_passes_it_gets_to_read_the_refusal(server):
    def send(size):
        body = json.dumps({"text": "42", **EN_VI}).encode().ljust(size)
        # urllib writes the whole body before it reads, and asks for the connection to be closed.
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"{server.url}/translate", body
        )

    assert send(4 * 2**20).status == 200
    for size in (4 * 2**20 + 1, 30 * 2**20):
        with pytest.raises(urllib.error.HTTPError) as refused:
            send(size)
        assert refused.value.status == 413 and "4,194,304 bytes" in json.load(refused.value)["detail"]


def test_a_declared_length_is_refused_before_any_of_the_body_is_sent(server):
    with connect(server) as connection:
        connection.sendall(head("/health/live", 10**12))
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")


def test_a_head_that_never_ends_is_cut_off(server):
    with connect(server) as connection, pytest.raises(ConnectionError):
        connection.sendall(b"GET /attention?text=" + b"a" * 50 * 2**20)


@pytest.mark.parametrize("path", BODY_ROUTES)
def test_a_chunked_body_is_counted_while_it_is_read(guarded, path):
    method, field = BODY_ROUTES[path]
    chunks = [
        b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\n',
        *[b"a" * 9999] * 11,
    ]
    headers = {"Content-Type": "multipart/form-data; boundary=x" if "file" in path else "application/json"}
    reply = guarded.client.request(method, path, content=iter(chunks), headers=headers)
    assert reply.request.headers["transfer-encoding"] == "chunked"
    assert reply.status_code == 413 and "max_body_bytes" in reply.json()[field]


def test_the_bodies_held_at_once_are_bounded_and_small_requests_still_pass(guarded):
    large = " " * 90_000
    with ExitStack() as uploads:
        for _ in range(26):
            uploads.enter_context(connect(guarded)).sendall(head("/translate", 100_000) + b" " * 60_000)
        wait_until(lambda: translate(guarded, large).status_code == 503)
        assert translated(guarded, "a dog")
    wait_until(
        lambda: translate(guarded, large).status_code == 413
    )  # read whole, and then too many characters


def test_strangers_who_dawdle_keep_out_no_client_with_a_key(guarded):
    def answered():
        return select.select(dawdlers, [], [], 0)[0]

    with ExitStack() as uploads:
        dawdlers = [uploads.enter_context(connect(guarded)) for _ in range(20)]
        for dawdler in dawdlers:
            dawdler.sendall(head("/libre/translate", 100_000, key=None) + b" " * 99_000)
        wait_until(lambda: len(answered()) == 4, "the strangers' budget to be full")
        padding = b" " * 90_000
        body = json.dumps({"text": "a dog", **EN_VI}).encode() + padding
        assert guarded.client.post("/translate", content=body).status_code == 200
        body = json.dumps({"q": "a dog", "api_key": KEY, **EN_VI}).encode() + padding
        assert guarded.client.post("/libre/translate", content=body).status_code == 200
        wait_until(lambda: len(answered()) == 5, "one more to give way")
        assert all(dawdler.recv(4096).startswith(b"HTTP/1.1 408") for dawdler in answered())


@pytest.mark.parametrize(
    ("texts", "markup", "cause"),
    [
        (["a dog"] * 21, False, "max_texts"),
        (["dog " * 15_001], False, "max_characters"),
        (["<i>" * 6 + "dog"], True, "5"),
    ],
    ids=["texts", "characters", "nesting"],
)
def test_limits_that_are_set_hold_in_every_protocol(guarded, no_model_runs, texts, markup, cause):
    format, post = "html" if markup else "text", guarded.client.post
    assert cause in problem(translate(guarded, texts, format=format), 413)
    if len(texts) == 1:
        assert cause in problem(upload(guarded, "a", texts[0].encode(), format=format), 413)
    for tag_handling in ("html", "xml") if markup else ("",):
        fields = {"text": texts, "source_lang": "EN", "target_lang": "VI", "tag_handling": tag_handling}
        reply = post("/v2/translate", data=fields)
        assert reply.status_code == 413 and cause in reply.json()["message"]
    for path in ("/libre/translate",) if markup else ("/libre/translate", "/libre/detect"):
        reply = post(path, json={"q": texts, "format": format, **EN_VI})
        assert reply.status_code in (400, 413) and cause in reply.json()["error"]


def test_the_other_limits_are_settings_too(guarded, no_model_runs):
    glossary = dict.fromkeys("abc", "x")
    assert "max_glossary_entries" in problem(translate(guarded, "a", glossary=glossary), 413)
    assert "max_glossary_entries" in problem(
        upload(guarded, "a.txt", b"a", glossary=json.dumps(glossary)), 413
    )
    assert "1 to 6" in problem(translate(guarded, "a", beam_size=7), 422)
    assert "1 to 6" in problem(upload(guarded, "a.txt", b"a", beam_size="7"), 422)
    assert "max_attention_characters" in problem(attention(guarded, "a" * 301), 413)
    reply = guarded.client.post("/libre/translate", json={"q": "a", "alternatives": 6, **EN_VI})
    assert reply.status_code == 400 and "below 6" in reply.json()["error"]
    reply = guarded.client.post("/v2/translate", content=b"text=a&" * 5000 + b"target_lang=VI")
    assert reply.status_code == 413 and "max_texts" in reply.json()["message"]
