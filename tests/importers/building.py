"""Small Marian models with random weights, saved by transformers in the layout of OPUS-MT's."""

import functools
import io
import json
import random

import sentencepiece
import torch
from transformers import MarianConfig, MarianMTModel, MarianTokenizer

ENGLISH = [
    "the",
    "dog",
    "cat",
    "sees",
    "a",
    "red",
    "house",
    "I",
    "like",
    "green",
    "trees",
    ",",
    ".",
    "The",
    "A",
]
GERMAN = [
    "der",
    "Hund",
    "Kätzchen",
    "sieht",
    "ein",
    "großes",
    "Haus",
    "ich",
    "mag",
    "grüne",
    "Bäume",
    ".",
    "Ich",
    "Der",
    "Ein",
]
SENTENCES = ["the dog sees a red house.", "I like green trees, a cat sees the dog.", "a cat", "the 7 dogs ☃"]


@functools.cache
def _pieces_model(*words):
    generator, stored = random.Random(0), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(" ".join(generator.choices(words, k=6)) for _ in range(200)),
        model_writer=stored,
        vocab_size=60,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    return stored.getvalue()


def _table(models, tags=()):
    """As in OPUS-MT, ids are unrelated to SentencePiece's own, and padding comes last."""
    processors = [sentencepiece.SentencePieceProcessor(model_proto=model) for model in models]
    pieces = sorted({p.id_to_piece(token) for p in processors for token in range(3, p.get_piece_size())})
    return {piece: token for token, piece in enumerate(["</s>", "<unk>", *pieces, *tags, "<pad>"])}


def save_marian(folder, tags=(), separate=False, languages=("en", "de"), noise=0.1, **changes):
    """Returns transformers' own model and tokenizer, loaded back from the folder."""
    folder.mkdir(parents=True)
    source, target = _pieces_model(*ENGLISH), _pieces_model(*GERMAN)
    (folder / "source.spm").write_bytes(source)
    (folder / "target.spm").write_bytes(target)
    source_table = _table([source] if separate else [source, target], tags)
    target_table = _table([target]) if separate else source_table
    (folder / "vocab.json").write_text(json.dumps(source_table))
    if separate:
        (folder / "target_vocab.json").write_text(json.dumps(target_table))
    paths = [str(folder / name) for name in ("source.spm", "target.spm", "vocab.json")]
    MarianTokenizer(
        *paths,
        target_vocab_file=str(folder / "target_vocab.json") if separate else None,
        source_lang=languages[0],
        target_lang=languages[1],
        separate_vocabs=separate,
    ).save_pretrained(folder)
    settings = {
        "vocab_size": len(source_table),
        "decoder_vocab_size": len(target_table),
        "share_encoder_decoder_embeddings": not separate,
        "d_model": 32,
        "encoder_layers": 2,
        "decoder_layers": 2,
        "encoder_attention_heads": 2,
        "decoder_attention_heads": 2,
        "encoder_ffn_dim": 64,
        "decoder_ffn_dim": 64,
        "activation_function": "swish",
        "scale_embedding": True,
        "max_position_embeddings": 128,
        "pad_token_id": min(source_table["<pad>"], target_table["<pad>"]),
        "decoder_start_token_id": target_table["<pad>"],
    }
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        model = MarianMTModel(MarianConfig(**settings | changes))
        for name, parameter in model.named_parameters():  # so that no bias is zero and no norm is neutral
            if "embed_positions" not in name:
                parameter += (
                    noise * (3 if "_proj" in name or ".fc" in name else 1) * torch.randn_like(parameter)
                )
        model.final_logits_bias.normal_(std=0.2)
    model.save_pretrained(folder)
    return MarianMTModel.from_pretrained(folder).eval(), MarianTokenizer.from_pretrained(folder)


def greedy(model, tokenizer, text):
    """transformers' tokens without the start and the end, under the rules of our search."""
    source = tokenizer(text, return_tensors="pt")
    table = tokenizer.target_encoder if tokenizer.separate_vocabs else tokenizer.encoder
    tokens = model.generate(
        **source,
        num_beams=1,
        do_sample=False,
        min_new_tokens=1,
        max_new_tokens=2 * source.input_ids.shape[1] + 10,
        suppress_tokens=[token for piece, token in table.items() if piece[0] in "<>" and token],
    )
    return tokens[0, 1:-1].tolist()
