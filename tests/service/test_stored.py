"""Glossaries, memories and documents through real servers."""

import json
from contextlib import closing

import pytest

from tests.server import wait_until
from tests.service.postgres import execute
from tests.service.support import EN_VI, KEY, OTHER_KEY, RiggedServer, problem, translate, translated, upload


def store(server, plural, entries, **fields):
    reply = server.client.post(f"/{plural}", json={"name": "Mine", "entries": entries, **EN_VI, **fields})
    assert reply.status_code == 201, reply.text
    return reply.json()["id"]


def entries_of(server, plural, id):
    pairs = server.client.get(f"/{plural}/{id}").json()["pairs"]
    return {f"{pair['source']}-{pair['target']}": pair["entries"] for pair in pairs}


@pytest.mark.parametrize("plural", ["glossaries", "memories"])
def test_create_list_read_change_and_delete(guarded, plural):
    client, other = guarded.client, {"Authorization": f"Bearer {OTHER_KEY}"}
    created = client.post(f"/{plural}", json={"name": "Mine"}, headers=other)
    path, id = created.headers["location"], created.json()["id"]
    assert created.json() in client.get(f"/{plural}", headers=other).json()[plural]
    assert id not in client.get(f"/{plural}").text
    for method in ("GET", "PATCH", "DELETE"):
        problem(client.request(method, path, json={}), 404)
    problem(translate(guarded, "a dog", **{plural.replace("ies", "y_id"): id}), 404)

    def change(**fields):
        assert client.patch(path, json={"source": "EN-us", "target": "vi"} | fields, headers=other).is_success
        return [pair["entries"] for pair in client.get(path, headers=other).json()["pairs"]]

    assert change(entries={"dog": "chó", "cat": "mèo"}) == [{"dog": "chó", "cat": "mèo"}]
    assert change(entries={"dog": "cún", "cat": None}, name="Ours") == [{"dog": "cún"}]
    assert change(entries={"red": "đỏ"}, replace=True) == [{"red": "đỏ"}]
    assert change(entries={}, replace=True) == []
    assert client.get(path, headers=other).json()["name"] == "Ours"
    assert client.delete(path, headers=other).status_code == 204
    problem(client.get(path, headers=other), 404)


def test_a_stored_glossary_serves_texts_and_files_under_the_requests_own_terms(server):
    id = store(server, "glossaries", {"dog": "cún", "cat": "miu"})
    text = translated(
        server, "I love my dog and my cat.", source="auto", glossary_id=id, glossary={"Cat": "mão"}
    )
    assert "cún" in text[0]["text"] and "mão" in text[0]["text"].lower()
    assert "cún" in upload(server, "a.txt", b"I love my dog.", glossary_id=id).text
    assert "is for en-vi" in problem(translate(server, "chó", source="vi", target="en", glossary_id=id), 422)
    server.client.patch(
        f"/glossaries/{id}", json={"source": "de", "target": "vi", "entries": {"Hund": "chó"}}
    )
    assert "name the source" in problem(translate(server, "My dog.", source="auto", glossary_id=id), 422)


def test_a_stored_memory_serves_texts_files_and_deepl_and_takes_corrections(server):
    catalogue = 'msgid "Sign in"\nmsgstr "Vào đi"\n'.encode()
    id = server.client.post("/memories", files={"file": ("vi.po", catalogue)}, data=EN_VI).json()["id"]
    server.client.patch(f"/memories/{id}", json={"entries": {"I love my dog.": "Cún là nhất."}, **EN_VI})
    texts, approved = ["Sign in", "I love my dog."], ["Vào đi", "Cún là nhất."]
    for times in (1, 60):  # in the server's process, and in a worker
        results = translated(server, texts * times, memory_id=id)
        assert [result["text"] for result in results] == approved * times
    assert json.loads(upload(server, "a.json", b'{"a": "Sign in"}', memory_id=id).text) == {"a": "Vào đi"}
    fields = {"text": texts, "source_lang": "EN", "target_lang": "VI", "translation_memory_id": id}
    assert "Vào đi" in server.client.post("/v2/translate", json=fields).text
    assert translated(server, "Tôi yêu âm nhạc.", source="vi", target="en", memory_id=id)[0]["score"]


def test_one_reader_takes_a_glossary_to_store_to_use_and_to_show(server):
    table, expected = "Vietnamese;English\r\ncún;dog\r\n", {"dog": "cún"}
    files = {"file": ("terms.csv", table.encode("utf-16"))}
    created = server.client.post("/glossaries", files=files, data=EN_VI).json()
    id, empty = created["id"], {"files": {"file": ("a.csv", b"\n")}, "data": {"replace": "true", **EN_VI}}
    assert created["name"] == "terms.csv"
    assert "no entries" in problem(server.client.patch(f"/glossaries/{id}", **empty), 422)
    assert entries_of(server, "glossaries", id) == {"en-vi": expected}
    for request in ({"files": files, "data": EN_VI}, {"json": {"text": table, "target": "vi"}}):
        assert server.client.post("/glossaries/parse", **request).json() == {"entries": expected}
    files = {"glossary": files["file"], "file": ("a.txt", b"I love my dog.")}
    assert "cún" in server.client.post("/translate/file", files=files, data=EN_VI).text


@pytest.mark.parametrize(
    ("path", "fields", "status", "cause"),
    [
        ("/glossaries", {"name": "two\nlines"}, 422, "'name'"),
        ("/glossaries", {"name": " "}, 422, "'name'"),
        ("/memories", {"name": None}, 422, "'name' is missing"),
        ("/glossaries", {"entries": {"a": "b"}, "target": "vn"}, 422, "No language has the code 'vn'"),
        ("/glossaries", {"entries": {"a": "b"}, "target": "en-GB"}, 422, "both en"),
        ("/glossaries", {"entries": {"a": "b"}, "source": "auto"}, 422, "need their languages"),
        ("/glossaries", {"entries": {"a": " "}}, 422, "empty term"),
        ("/glossaries", {"entries": dict.fromkeys("abc", "x")}, 413, "max_glossary_entries"),
        ("/memories", {"entries": {" ": "b"}}, 422, "empty side"),
        ("/memories", {"entries": dict.fromkeys("abcde", "x")}, 413, "max_memory_entries"),
        ("/glossaries/parse", {"name": None}, 422, "'text' or as 'file'"),
        ("/v2/glossaries", {"entries": "a\tb\nc", "source_lang": "en", "target_lang": "vi"}, 400, "Entry 2"),
    ],
)
def test_what_cannot_be_stored_is_refused_with_its_cause(guarded, path, fields, status, cause):
    reply = guarded.client.post(path, json={"name": "n", **EN_VI} | fields)
    assert reply.status_code == status and cause in reply.text


def test_the_page_can_learn_the_formats_and_limits_and_check_a_key(guarded):
    capabilities = guarded.client.get("/capabilities").json()
    assert {"name": "srt", "extensions": [".srt"]} in capabilities["formats"]
    assert (capabilities["limits"]["max_body_bytes"], capabilities["needs_key"]) == (100_000, True)
    assert guarded.client.get("/account").json() == {"name": None}


def test_replicas_share_postgresql_and_outlive_each_other_and_it(toy_folders, postgres, background):
    url = postgres.new_database()
    settings = {
        "model": toy_folders[0],
        "database_url": url,
        "named_api_keys": f"team={KEY}",
        "max_memories": 1,
    }
    starting = background(RiggedServer(**settings).__enter__)
    with RiggedServer(**settings) as first, closing(starting.result()) as second:
        with first.fault("hold"):
            id = store(first, "glossaries", {"dog": "cún"})
            form = {"source_lang": "EN", "target_lang": "VI", "glossary_id": id}
            handle = first.client.post("/v2/document", files={"file": ("a.txt", b"a dog")}, data=form).json()
            wait_until(lambda: first.metric("requests_in_flight"))
            first.kill()
        path = f"/v2/document/{handle['document_id']}"
        assert second.client.post(path, json=handle).json()["status"] == "translating"
        execute(url, "UPDATE documents SET leased_until = leased_until - 60")  # in place of waiting
        wait_until(lambda: second.client.post(path, json=handle).json()["status"] == "done")
        expected = upload(second, "a.txt", b"a dog", glossary_id=id).text
        assert (
            second.client.post(f"{path}/result", json=handle).text == expected and "cún" in expected.lower()
        )
        store(second, "memories", {})
        assert "max_memories" in problem(second.client.post("/memories", json={"name": "n"}), 409)

        postgres.stop()
        for reply in (second.client.get("/glossaries"), translate(second, "a dog", glossary_id=id)):
            assert "database" in problem(reply, 503)
        assert second.client.get("/v2/glossaries").status_code == 503
        assert translated(second, "a dog") and second.client.get("/health/ready").is_success

        postgres.start("default_transaction_read_only=on")
        assert entries_of(second, "glossaries", id) == {"en-vi": {"dog": "cún"}}
        problem(second.client.patch(f"/glossaries/{id}", json={"name": "Zanzibar"}), 503)
        assert "read-only transaction" in second.log() and "Zanzibar" not in second.log()
        postgres.stop()
        postgres.start()
        assert second.client.delete(f"/glossaries/{id}").status_code == 204
        assert second.events()[-1]["account"] == "team" and second.stop() == 0
