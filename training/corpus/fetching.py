"""Public corpora, downloaded from their copies on GitHub."""

import hashlib
import tarfile
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from phraseattn.model.atomic import write_atomically
from phraseattn.model.errors import InputError, PhraseAttnError

GITHUB = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class File:
    name: str
    address: str
    sentences: int
    member: str | None = None
    """Its name in the archive at that address."""
    sha256: str | None = None

    def fault(self, content: bytes) -> str | None:
        if self.sha256:
            return None if hashlib.sha256(content).hexdigest() == self.sha256 else "has the wrong checksum"
        is_xml = self.name.endswith(".xml")
        found = content.count(b"<seg ") if is_xml else content.removesuffix(b"\n").count(b"\n") + 1
        return None if found == self.sentences else f"has {found:,} sentences, not {self.sentences:,}"


@dataclass(frozen=True)
class PublicCorpus:
    description: str
    terms: str
    files: list[File]


_STANFORD = "stefan-it/nmt-en-vi/master/data/{}-en-vi.tgz"
_RAW = "quockhuongtrann/preprocess_IWSLT15/HEAD/data15/IWSLT15.TED.{}.en-vi.{}.xml"
_TREEBANK = "prajdabre/yanmtt/26471ae83231bc3aa2461c229b08062eccac9b9a/examples/data/{}.{}"
_TST2013 = {
    "en": "887182109016a4a1abbd421f9a620b0a0fa5fd0977d846e9b84db3cf5798afa4",
    "vi": "9208fb706c5f1483bf857c4d1f8f8697a202ed524a25921e0ed3303e796c1e32",
}

CORPORA = {
    "iwslt15-en-vi": PublicCorpus(
        "TED talks in English and Vietnamese: train.tok to train on, tst2012 to validate, tst2013 to test.",
        "CC BY-NC-ND 3.0, so not for commercial use. By TED's speakers and volunteer translators, collected "
        "by WIT³ (Cettolo, Girardi and Federico, 2012) and tokenised by Stanford NLP.",
        [
            file
            for side, checksum in _TST2013.items()
            for file in (
                File(f"train.tok.{side}", _STANFORD.format("train"), 133_317, f"train.{side}"),
                File(f"tst2012.tok.{side}", _STANFORD.format("dev-2012"), 1553, f"tst2012.{side}"),
                File(f"tst2013.tok.{side}", _STANFORD.format("test-2013"), 1268, f"tst2013.{side}"),
                File(f"tst2012.{side}.xml", _RAW.format("tst2012", side), 1553),
                File(f"tst2013.{side}.xml", _RAW.format("tst2013", side), 1268, sha256=checksum),
            )
        ],
    ),
    "news-en-vi": PublicCorpus(
        "English Wikinews and its Vietnamese translation: train, dev and test.",
        "CC BY 4.0. The Asian Language Treebank, by NICT and its partners (Riza et al., 2016).",
        [
            File(f"{part}.{side}", _TREEBANK.format(part, side), sentences)
            for part, sentences in (("train", 18_088), ("dev", 1000), ("test", 1018))
            for side in ("en", "vi")
        ],
    ),
}


def find_corpus(name: str) -> PublicCorpus:
    if name not in CORPORA:
        raise InputError(f"There is no public corpus {name!r}; choose from {', '.join(CORPORA)}.")
    return CORPORA[name]


def fetch(corpus: PublicCorpus, folder: Path, mirror: str = GITHUB) -> Iterator[Path]:
    """Each file, once it is in `folder` and has passed its check. One that is there is not fetched again."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as downloads:
        for file in corpus.files:
            path, url = folder / file.name, f"{mirror.rstrip('/')}/{file.address}"
            if not path.exists():
                content = _download(url, file.member, downloads)
                if fault := file.fault(content):
                    raise PhraseAttnError(f"{file.name} from {url} {fault}; try again, or give a --mirror.")
                write_atomically(path, content)
            elif fault := file.fault(path.read_bytes()):
                raise InputError(f"{path} is there already, and {fault}; move it away to fetch it again.")
            yield path


def _download(url: str, member: str | None, downloads: str) -> bytes:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        path = Path(pooch.retrieve(url, known_hash=None, path=downloads))  # an archive is fetched once
        if member is None:
            return path.read_bytes()
        with tarfile.open(path) as archive:
            for entry in archive:
                if PurePosixPath(entry.name).name == member and (file := archive.extractfile(entry)):
                    return file.read()
        raise tarfile.TarError(f"it holds no {member}")
    except (OSError, EOFError, ValueError, tarfile.TarError) as error:
        reason = str(error).partition("\n")[0].rstrip(":")
        raise PhraseAttnError(
            f"{url} could not be fetched ({reason}); try again, or give a --mirror."
        ) from error
