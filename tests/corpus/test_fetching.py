"""`phraseattn corpus fetch`, against a local server that stands in for GitHub."""

import dataclasses
import hashlib
import io
import tarfile
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from typer.testing import CliRunner

from phraseattn.cli.main import app
from phraseattn.training.corpus import fetching, read_pairs
from tests.corpus.samples import iwslt, lines

NAME = "iwslt15-en-vi"


@pytest.fixture
def mirror(monkeypatch):
    """Serves the real addresses, with three sentences in each file."""
    pages, archives, requests = {}, defaultdict(dict), []
    for name, corpus in fetching.CORPORA.items():
        files = []
        for file in corpus.files:
            sentences = [f"{'Câu' if '.vi' in file.name else 'Line'} {number}." for number in range(3)]
            content = (iwslt if file.name.endswith(".xml") else lines)(sentences).encode()
            (archives[file.address] if file.member else pages)[file.member or file.address] = content
            checksum = file.sha256 and hashlib.sha256(content).hexdigest()
            files.append(dataclasses.replace(file, sentences=3, sha256=checksum))
        monkeypatch.setitem(fetching.CORPORA, name, dataclasses.replace(corpus, files=files))
    for address, members in archives.items():
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
            for member, content in members.items():
                entry = tarfile.TarInfo(f"./{member}")
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        pages[address] = packed.getvalue()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200 if pages.get(self.path[1:]) else 404)
            self.end_headers()
            self.wfile.write(pages.get(self.path[1:], b""))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", pages, requests
        server.shutdown()


def fetch(name, folder, url):
    return CliRunner().invoke(app, ["corpus", "fetch", name, "--data", str(folder), "--mirror", url])


@pytest.mark.parametrize(
    ("name", "terms", "parts"),
    [(NAME, "BY-NC-ND", "train.tok tst2012 tst2013 tst2013.tok"), ("news-en-vi", "BY 4.0", "train dev test")],
)
def test_a_corpus_is_fetched_once_and_opens_by_its_documented_names(name, terms, parts, mirror, tmp_path):
    url, _, requests = mirror
    for _ in range(2):
        result = fetch(name, tmp_path, url)
        assert result.exit_code == 0 and terms in result.output
    assert len(requests) == len(set(requests))
    for part in parts.split():
        assert list(read_pairs(tmp_path / name / part, "en-vi"))[2] == ("Line 2.", "Câu 2.")


@pytest.mark.parametrize(
    ("ending", "change", "message", "absent"),
    [
        ("tst2013.en-vi.en.xml", lambda page: page.replace(b"2.", b"7."), "wrong checksum", "tst2013.en.xml"),
        ("tst2012.en-vi.vi.xml", lambda page: page[:90], "has 2 sentences, not 3", "tst2012.vi.xml"),
        ("train-en-vi.tgz", lambda page: page[:40], "could not be fetched", "train.tok.en"),
        ("train-en-vi.tgz", lambda page: b"", "404", "train.tok.en"),
    ],
)
def test_a_wrong_download_is_refused_and_not_kept(ending, change, message, absent, mirror, tmp_path):
    url, pages, _ = mirror
    (address,) = (address for address in pages if address.endswith(ending))
    pages[address] = change(pages[address])
    assert message in str(fetch(NAME, tmp_path, url).exception)
    assert not (tmp_path / NAME / absent).exists()
    assert all(path.is_file() for path in (tmp_path / NAME).iterdir())


def test_a_users_own_file_is_never_replaced_and_an_unknown_name_lists_the_known(mirror, tmp_path):
    (tmp_path / NAME).mkdir()
    (tmp_path / NAME / "train.tok.en").write_text("Mine\n")
    assert "is there already" in str(fetch(NAME, tmp_path, mirror[0]).exception)
    assert (tmp_path / NAME / "train.tok.en").read_text() == "Mine\n"
    assert "choose from iwslt15-en-vi, news-en-vi" in str(fetch("wmt", tmp_path, mirror[0]).exception)
