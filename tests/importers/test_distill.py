"""Distillation, with teachers that the tests build."""

import json
import shutil
import sys

import pytest
import torch
import transformers
from typer.testing import CliRunner

from phraseattn.cli.main import app
from phraseattn.model.config import Direction
from phraseattn.model.errors import InputError, ModelFolderError
from phraseattn.training.corpus import read_pairs
from phraseattn.training.distillation import distill as distilling
from phraseattn.training.distillation.distill import distill
from phraseattn.training.distillation.teachers import Teacher
from tests.importers.building import SENTENCES, save_marian

EN_DE = Direction("en", "de")
LINES = [f"Sentence {number}." for number in range(10)]


class Shouter:
    """Stands in for a teacher's network."""

    def __init__(self):
        self.seen, self.stop_at = [], None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        return False

    def __call__(self, sentences):
        if self.stop_at in sentences:
            raise KeyboardInterrupt
        self.seen += sentences
        return [sentence.upper().replace(" ", "\n") for sentence in sentences]


@pytest.fixture
def stopped(tmp_path, monkeypatch):
    """A run that was stopped in its third chunk."""
    shouter = Shouter()
    monkeypatch.setattr(Teacher, "load", lambda *_: shouter)
    monkeypatch.setitem(distilling.CHUNK, "cpu", 3)
    (tmp_path / "in.txt").write_text("\n".join(LINES))
    shouter.stop_at = LINES[7]
    with pytest.raises(KeyboardInterrupt):
        distill(tmp_path / "in.txt", Teacher("shouter", EN_DE), tmp_path / "out.tsv", device="cpu")
    assert not (tmp_path / "out.tsv").exists()
    shouter.seen, shouter.stop_at = [], None
    return shouter


def finish(folder, lines=LINES, **changes):
    counts = distill(
        folder / "in.txt", Teacher("shouter", EN_DE, **changes), folder / "out.tsv", device="cpu"
    )
    assert list(read_pairs(folder / "out.tsv", EN_DE)) == [(line, line.upper()) for line in lines]
    return counts


@pytest.mark.parametrize(("cut", "resumed"), [(0, 6), (1, 5), (15, 5), (24, 5), (25, 4), (147, 0)])
def test_it_resumes_after_the_last_whole_row(cut, resumed, stopped, tmp_path):
    (partial,) = tmp_path.glob("*.partial")
    partial.write_bytes(partial.read_bytes()[: -cut or None])
    assert finish(tmp_path).resumed == resumed
    assert stopped.seen == LINES[resumed:]
    assert not list(tmp_path.glob("*.partial"))


def test_rows_of_a_changed_corpus_are_not_kept(stopped, tmp_path):
    changed = [*LINES[:2], "Sentence", *LINES[3:5]]
    (tmp_path / "in.txt").write_text("\n".join(changed))
    assert finish(tmp_path, changed).resumed == 2


def test_rows_made_with_other_settings_are_not_kept(stopped, tmp_path):
    assert finish(tmp_path, beam_size=2).resumed == 0


def test_no_file_is_lost(stopped, tmp_path):
    finish(tmp_path)
    with pytest.raises(InputError, match="--overwrite"):
        finish(tmp_path)
    with pytest.raises(InputError, match="the corpus itself"):
        distill(tmp_path / "out.tsv", Teacher("shouter", EN_DE), tmp_path / "out.tsv", overwrite=True)


def test_the_shipped_model_back_translates_one_side_of_a_corpus(tmp_path):
    (tmp_path / "vi-fr.tsv").write_text(
        "Cảm ơn rất nhiều .\tMerci .\nTôi có một con chó .\tUn chien .\n", "utf-8"
    )
    options = f"{tmp_path}/vi-fr.tsv --teacher en-vi --direction vi-en -o {tmp_path}/out.tsv"
    result = CliRunner().invoke(app, ["distill", *options.split()])
    assert "Wrote 2 rows" in result.output
    assert list(read_pairs(tmp_path / "out.tsv", "en-vi")) == [
        ("Thank you very much.", "Cảm ơn rất nhiều."),
        ("I have a dog.", "Tôi có một con chó."),
    ]


def translate(name, sentences=SENTENCES[:3], direction=EN_DE, **settings):
    with Teacher(str(name), direction, **{"beam_size": 1, "keep_flawed": True} | settings).load("cpu") as run:
        return run(sentences)


@pytest.fixture
def without_ctranslate2(monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)


def generated(model, tokenizer, text, **options):
    source = tokenizer(text, return_tensors="pt")
    limit = 2 * source.input_ids.shape[1] + 10
    tokens = model.generate(**source, max_new_tokens=limit, forced_eos_token_id=None, **options)
    return tokenizer.decode(tokens[0], skip_special_tokens=True)


def test_a_hugging_face_teacher_gives_what_generate_does_in_order(marian, without_ctranslate2):
    results = translate(marian.folder)
    expected = [generated(marian.model, marian.tokenizer, text) for text in SENTENCES[:3]]
    assert len(set(expected)) == 3
    assert all(result.startswith(text) for result, text in zip(results, expected, strict=True))


def test_what_a_teacher_cannot_take_or_finish_is_left_empty(marian, without_ctranslate2):
    assert translate(marian.folder, ["a cat " * 300]) == [""]
    assert translate(marian.folder, keep_flawed=False) == ["", "", ""]  # random weights never end


def test_ctranslate2_runs_a_teacher_that_it_knows(original, marian):
    pytest.importorskip("ctranslate2")
    model = transformers.MarianMTModel.from_pretrained(original)
    model.final_logits_bias[0, marian.tokenizer.encoder["▁Hund"]] = 50
    model.save_pretrained(original)
    assert {word for text in translate(original) for word in text.split()} == {"Hund"}


def test_a_teacher_with_tags_or_tasks_is_asked_in_its_own_way(tmp_path, without_ctranslate2):
    model, tokenizer = save_marian(tmp_path / "tagged", tags=(">>deu<<", ">>nld<<"))
    assert translate(tmp_path / "tagged", ["a cat"]) == [generated(model, tokenizer, ">>deu<< a cat")]
    with pytest.raises(InputError, match="does not list en-fr"):
        translate(tmp_path / "tagged", direction=Direction("en", "fr"))
    model.config.task_specific_params = {"translation_en_to_fr": {"prefix": "green trees, "}}
    model.save_pretrained(tmp_path / "tagged")
    french = translate(tmp_path / "tagged", ["a cat"], Direction("en", "fr"))
    assert french == [generated(model, tokenizer, "green trees, a cat")]


def test_a_many_language_teacher_gets_its_language_tokens(marian, tmp_path, without_ctranslate2):
    table = json.loads((marian.folder / "vocab.json").read_text())
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *(piece for piece in table if piece[0] != "<")]
    (tmp_path / "vocab.json").write_text(json.dumps({piece: token for token, piece in enumerate(pieces)}))
    shutil.copy(marian.folder / "source.spm", tmp_path)
    tokenizer = transformers.M2M100Tokenizer(str(tmp_path / "vocab.json"), str(tmp_path / "source.spm"))
    sizes = {
        f"{side}_{name}": 2
        for side in ("encoder", "decoder")
        for name in ("layers", "attention_heads", "ffn_dim")
    }
    torch.manual_seed(1)
    config = transformers.M2M100Config(vocab_size=len(pieces) + 100, d_model=16, init_std=1.0, **sizes)
    model = transformers.M2M100ForConditionalGeneration(config).eval()
    model.save_pretrained(tmp_path / "m2m")
    tokenizer.save_pretrained(tmp_path / "m2m")
    tokenizer.src_lang = "de"
    expected = [
        generated(model, tokenizer, "a cat", forced_bos_token_id=tokenizer.get_lang_id(target)).removeprefix(
            f"__{target}__"
        )
        for target in ("fr", "vi")
    ]
    assert expected[0] != expected[1]
    assert [
        translate(tmp_path / "m2m", ["a cat"], Direction("de", target))[0] for target in ("fr", "vi")
    ] == expected


def test_a_teacher_that_does_not_fit_is_refused_before_any_file_is_made(marian, tmp_path):
    (tmp_path / "in.txt").write_text("a cat")
    for name, message in [
        (marian.imported, "fr"),
        (tmp_path / "absent", "is not a folder"),
        (tmp_path, "could not be loaded"),
    ]:
        with pytest.raises((InputError, ModelFolderError), match=message):
            distill(tmp_path / "in.txt", Teacher(str(name), Direction("en", "fr")), tmp_path / "out.tsv")
    assert [path.name for path in tmp_path.iterdir()] == ["in.txt"]
