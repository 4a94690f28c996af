"""The real DeepL and LibreTranslate clients. Both default to public hosts, so each is given our address."""

import urllib.error

import deepl
import pytest
from libretranslatepy import LibreTranslateAPI

from phraseattn.service.protocols.rewriting import rewrite
from tests.server import PATIENCE
from tests.service.support import EN_VI, KEY, OTHER_KEY, translated

ENGLISH = "I want to show you something new."
VIETNAMESE = "Tôi muốn cho các bạn xem một điều rất mới."


@pytest.fixture(autouse=True)
def direct_and_patient(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(deepl.http_client, "min_connection_timeout", PATIENCE)
    monkeypatch.setattr(deepl.http_client, "max_network_retries", 0)


def deepl_client(server, key="any"):
    return deepl.DeepLClient(key, server_url=server.url, send_platform_info=False)


def libre_client(server, key=None):
    return LibreTranslateAPI(f"{server.url}/libre/", key)


def test_deepl_translates(server):
    client = deepl_client(server)
    result = client.translate_text(ENGLISH, target_lang="VI")
    assert result.text == translated(server, ENGLISH)[0]["text"]
    assert (result.detected_source_lang, result.billed_characters) == ("EN", len(ENGLISH))
    results = client.translate_text([VIETNAMESE, "", "Tôi yêu âm nhạc."], target_lang="EN-GB")
    assert [result.text for result in results[1:]] == ["", "I love music."]
    assert {result.detected_source_lang for result in results} == {"VI"}
    preferences = {"formality": "prefer_less", "context": "A talk.", "preserve_formatting": True}
    result = client.translate_text(
        ENGLISH, target_lang="VI", model_type="prefer_quality_optimized", **preferences
    )
    assert result.model_type_used == "quality_optimized"


def test_deepl_forms_as_node_and_older_clients_send_them(guarded):
    fields = {"text": ["a dog", "", "a cat"], "source_lang": "en", "target_lang": "vi", "split_sentences": 1}
    fields |= {"preserve_formatting": 0, "outline_detection": 0, "ignore_tags": "x,y", "auth_key": KEY}
    request = guarded.client.build_request("POST", "/v2/translate", data=fields)
    del request.headers["Authorization"]
    texts = [item["text"] for item in guarded.client.send(request).json()["translations"]]
    assert texts == [result["text"] for result in translated(guarded, fields["text"])]
    assert guarded.client.post("/v2/usage").json()["character_count"] >= 10
    assert len(guarded.client.post("/v2/languages", data={"type": "target"}).json()) == 3
    listed = guarded.client.get("/v3/languages", params={"resource": "translate_text"}).json()
    assert [entry["lang"] for entry in listed if entry["usable_as_source"]] == ["de", "en", "vi"]
    assert [entry["lang"] for entry in listed if entry["usable_as_target"]] == ["en-GB", "en-US", "vi"]
    assert guarded.client.get("/v3/languages", params={"resource": "glossary"}).json() == []


def test_deepl_tags(server):
    def translate(text, **options):
        return deepl_client(server).translate_text(text, source_lang="EN", target_lang="VI", **options).text

    assert "nhạc</b>" in translate("<p>I love <b>music</b>.</p>", tag_handling="html")
    for kind in ("html", "xml"):
        kept = translate('I love <Keep a="1">the music</Keep>.', tag_handling=kind, ignore_tags=["Keep"])
        assert '<Keep a="1">the music</Keep>' in kept and "love" not in kept
    music, dog = (result["text"] for result in translated(server, ["I love music", "I love my dog"]))
    record = "<?xml version='1.0'?><item><code>{}</code><link>{}</link><x id='1'/></item>"
    assert translate(record.format("I love music", "I love my dog"), tag_handling="xml") == record.format(
        music, dog
    )
    split = translate("I love music<cut/>I love my dog", tag_handling="xml", splitting_tags="cut")
    assert split == f"{music}<cut/>{dog}"
    record = "<đoạn><![CDATA[{}]]></đoạn><đoạn>{}"
    assert translate(record.format("I love music", "I love my dog") + "</đoạn>", tag_handling="xml") == (
        record.format(music, dog) + "</đoạn>"
    )
    weblate = translate('I have <x id="7"></x> dogs.', tag_handling="xml", ignore_tags="x")
    assert ' <x id="7"></x> ' in weblate and "chó" in weblate


def test_deepl_reads_a_wrapped_sentence_as_one_where_asked(server):
    wrapped = "I want to show\r\nyou something new.\n\nI love music."
    whole = translated(server, wrapped.replace("\r\n", " "))[0]["text"]
    for split_sentences in ("nonewlines", "0"):
        text = (
            deepl_client(server)
            .translate_text(wrapped, target_lang="VI", split_sentences=split_sentences)
            .text
        )
        assert text.count("\r\n") == 1 and text.replace("\r\n", " ") == whole


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\n",
        "a\nb",
        " a \n b\n\nc\r\nd e\nf\n",
        "<a><b>x</b> y</a></c><d>&amp;<!-- <e> --><f",
        "<p>a<br>b",
    ],
)
def test_rewriting_loses_nothing(text):
    (rewritten,) = rewrite([text], True)
    assert rewritten.restore(rewritten.text) == text


def test_line_ends_come_back_even_where_the_translation_has_too_few_spaces():
    (rewritten,) = rewrite(["a\nb\nc\nd"], True)
    assert (rewritten.text, rewritten.restore("x y")) == ("a b c d", "x\ny\n\n")


def test_deepl_languages_usage_and_keys(guarded):
    client, other = deepl_client(guarded, KEY), deepl_client(guarded, OTHER_KEY)
    assert [language.code for language in client.get_source_languages()] == ["DE", "EN", "VI"]
    targets = client.get_target_languages()
    assert [language.code for language in targets] == ["EN-GB", "EN-US", "VI"]
    before = [one.get_usage().character.count for one in (client, other)]
    client.translate_text("a dog", source_lang="DE", target_lang=targets[1])
    assert [one.get_usage().character.count for one in (client, other)] == [before[0] + 5, before[1]]
    assert not client.get_usage().any_limit_reached
    with pytest.raises(deepl.AuthorizationException):
        deepl_client(guarded, "wrong").translate_text("a dog", target_lang="VI")


@pytest.mark.parametrize(
    ("call", "pointer"),
    [
        (
            lambda client: client.translate_text("a", source_lang="EN", target_lang="VI", glossary="1"),
            "POST /translate",
        ),
        (lambda client: client.translate_text("a", target_lang="VI", formality="more"), "prefer_more"),
        (
            lambda client: client.translate_text("a", target_lang="VI", custom_instructions=["x"]),
            "POST /translate",
        ),
        (lambda client: client.translate_text("a", target_lang="VI", style_rule="1"), "POST /translate"),
        (lambda client: client.translate_text("a", target_lang="JA"), "en-vi"),
        (lambda client: client.create_glossary("g", "EN", "VI", {"a": "b"}), "POST /translate"),
        (lambda client: client.list_multilingual_glossaries(), "POST /translate"),
        (
            lambda client: client.translate_document_upload("a", target_lang="VI", filename="a.txt"),
            "/translate/file",
        ),
        (lambda client: client.rephrase_text("a"), "/docs"),
    ],
)
def test_deepl_is_told_what_cannot_be_honoured(server, call, pointer):
    with pytest.raises(deepl.DeepLException, match=pointer) as refused:
        call(deepl_client(server))
    assert refused.value.http_status_code in (400, 404) and not refused.value.should_retry


def test_libretranslate_client(server):
    client = libre_client(server, "not checked without keys")
    assert client.translate(ENGLISH, "en", "vi") == translated(server, ENGLISH)[0]["text"]
    assert client.translate("Tôi yêu âm nhạc.\r\n", "auto", "EN") == "I love music.\n"
    (detected,) = client.detect(VIETNAMESE)
    assert detected["language"] == "vi" and 50 < detected["confidence"] <= 100
    assert client.detect("42") == [{"confidence": 0, "language": "en"}]
    assert client.languages()[0] == {"code": "en", "name": "English", "targets": ["vi"]}
    assert server.client.get("/libre/health").json() == {"status": "ok"}


def test_a_header_counts_the_warnings_that_the_protocols_have_no_place_for(server):
    for path, fields in (
        ("/v2/translate", {"text": [VIETNAMESE] * 2, "target_lang": "VI"}),
        ("/libre/translate", {"q": [VIETNAMESE] * 2, "source": "auto", "target": "vi"}),
    ):
        assert server.client.post(path, json=fields).headers["phraseattn-warnings"] == "same_language=2"


def test_libretranslate_keys(guarded):
    assert libre_client(guarded, KEY).translate("a dog", "en", "vi")
    assert len(libre_client(guarded).languages()) == 3
    for key, status in ((None, 400), ("wrong", 403)):
        with pytest.raises(urllib.error.HTTPError) as refused:
            libre_client(guarded, key).detect("a dog")
        assert refused.value.status == status


def test_libretranslate_replies_take_the_shape_of_the_request(server):
    def post(**fields):
        return server.client.post("/libre/translate", json=EN_VI | fields).json()

    assert list(post(q=ENGLISH, api_key="", alternatives=0)) == ["translatedText"]
    one = post(q=ENGLISH, source="auto", alternatives=7)
    assert one["detectedLanguage"]["language"] == "en" and one["detectedLanguage"]["confidence"] > 0
    assert 5 <= len(one["alternatives"]) == len(set(one["alternatives"]) - {one["translatedText"]}) <= 7
    several = post(q=[ENGLISH, ""], source="auto", alternatives=7)
    assert several["translatedText"] == [one["translatedText"], ""]
    assert several["alternatives"] == [one["alternatives"], []]
    assert [found["language"] for found in several["detectedLanguage"]] == ["en", "en"]
    marked = post(q="I love <b>music</b>.", format="html", alternatives=2)
    assert "nhạc</b>" in marked["translatedText"] and marked["alternatives"] == []
    multipart = {name: (None, value) for name, value in (EN_VI | {"q": ENGLISH}).items()}
    assert server.client.post("/libre/translate", files=multipart).json() == post(q=ENGLISH)


@pytest.mark.parametrize(
    ("path", "fields", "cause"),
    [
        ("translate", {"q": "", **EN_VI}, "'q' is empty"),
        ("translate", {"q": [], **EN_VI}, "'q' is empty"),
        ("translate", {"q": "a", "target": "vi"}, "'source' is missing"),
        ("translate", {"q": "a", "source": "en", "target": "pb"}, "into pt"),
        ("translate", {"q": "a", "format": "markdown", **EN_VI}, "one of text, html"),
        ("translate_file", {}, "POST /translate/file"),
        ("suggest", {}, "POST /translate"),
    ],
)
def test_libretranslate_errors(server, path, fields, cause):
    reply = server.client.post(f"/libre/{path}", json=fields)
    assert reply.status_code == 400 and list(reply.json()) == ["error"] and cause in reply.json()["error"]
