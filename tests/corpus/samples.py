"""A few pairs, and each format's way of writing them."""

import csv
import io
import json
import random
from xml.sax.saxutils import escape

PAIRS = [
    ("Good morning, everyone.", "Chào buổi sáng, mọi người."),
    ('"Wait," she said; nobody did.', '"Chờ đã," cô ấy nói; không ai chờ.'),
    ("Salt & pepper cost < 5 dollars.", "Muối & tiêu giá < 5 đô la."),
    ("Yes.", "Vâng."),
    ("It's the longest river in the whole of the country.", "Đó là con sông dài nhất của cả đất nước này."),
    ('He began: "We are late.', 'Anh ấy mở lời: "Ta trễ rồi.'),
]


def many_pairs(count, seed=0):
    """Lengths vary from pair to pair and agree within one, as in real text."""
    generator = random.Random(seed)
    sizes = (generator.randint(1, 25) for _ in range(count))
    return [
        (f"{'word ' * size}{index}.", f"{'chữ ' * (size + generator.randint(0, 3))}{index}.")
        for index, size in enumerate(sizes)
    ]


def lines(rows, separator="\t"):
    return "".join((row if isinstance(row, str) else separator.join(row)) + "\n" for row in rows)


def spreadsheet(rows, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def _json(value):
    return json.dumps(value, ensure_ascii=False)


def tmx(pairs):
    units = (
        f'<tu><tuv xml:lang="EN-US"><seg>{escape(a)}</seg></tuv>\n'
        f'<tuv xml:lang="vi"><seg>{escape(b)}</seg></tuv></tu>'
        for a, b in pairs
    )
    return lines(['<?xml version="1.0" encoding="UTF-8"?>', "<tmx><body>", *units, "</body></tmx>"])


def po(pairs):
    header = ("", "Language: vi\nContent-Type: text/plain; charset=UTF-8\n")
    entries = (f"msgid {_json(a)}\nmsgstr {_json(b)}\n" for a, b in (header, *pairs))
    return lines(entries)


def iwslt(sentences):
    segments = (f'<seg id="{index}"> {text} </seg>' for index, text in enumerate(sentences, 1))
    return lines(["<mteval>", '<doc docid="7">', "<title>A talk</title>", *segments, "</doc>", "</mteval>"])


FORMATS = {
    "aligned": lambda pairs: {"c.en": lines(a for a, _ in pairs), "c.vi": lines(b for _, b in pairs)},
    "tsv": lambda pairs: {"c.tsv": lines(pairs)},
    "csv": lambda pairs: {"c.csv": spreadsheet(pairs)},
    "jsonl": lambda pairs: {"c.jsonl": lines(_json({"en": a, "vi": b}) for a, b in pairs)},
    "tmx": lambda pairs: {"c.tmx": tmx(pairs)},
    "po": lambda pairs: {"c.po": po(pairs)},
    "iwslt": lambda pairs: {"c.en.xml": iwslt(a for a, _ in pairs), "c.vi.xml": iwslt(b for _, b in pairs)},
}


def write(folder, files):
    """Returns the corpus's name: the file, or the prefix of two."""
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / (name if len(files) == 1 else name.partition(".")[0])
