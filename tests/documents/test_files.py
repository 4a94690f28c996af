"""Encodings, extensions and glossary files."""

import codecs

import pytest

from phraseattn.inference.documents.files import choose_format, read_file, read_lines
from phraseattn.inference.documents.glossary_file import read_glossary
from phraseattn.model.errors import InputError

TEXT = "Mẹ tôi là bác sĩ.\r\n\nCó 😀 và \u2028, \r và \x85.\nHết"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("size", [1, 3, 1000])
def test_a_file_with_a_byte_order_mark_reads_like_a_clean_one_however_it_arrives(encoding, size):
    content = ("\ufeff" + TEXT).encode(encoding)
    assert read_file(content, "a.md").texts == [TEXT]
    batches = read_lines(content[start : start + size] for start in range(0, len(content), size))
    assert [line for batch in batches for line in batch] == [TEXT[:19], "\n", TEXT[20:-3], "Hết"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_utf_8_and_utf_16_need_no_mark(encoding):
    assert read_file(TEXT.encode(encoding), "a.txt").texts == [TEXT]


def test_an_ambiguous_encoding_gets_a_message_with_the_line_and_the_option():
    content = "one\ntwo\ncafé\n".encode("cp1252")
    with pytest.raises(InputError, match=r"Line 3 .* --encoding"):
        read_file(content, "a.srt")
    with pytest.raises(InputError, match=r"Line 3 .* --encoding"):
        list(read_lines([content[:5], content[5:]]))
    assert read_file(content, "a.srt", encoding="Windows-1252").texts == ["one\ntwo\ncafé\n"]


@pytest.mark.parametrize("encoding", ["zlib", "rot13", "idna", "unicode_escape", "utf-7", "none", "a\0"])
def test_only_encodings_of_text_files_are_taken(encoding):
    with pytest.raises(InputError, match="no text encoding"):
        read_file(b"a", "a.txt", encoding=encoding)


@pytest.mark.parametrize(
    ("name", "text", "declared", "encoding"),
    [
        ("a.html", '<meta charset="{}">“café”', "ISO-8859-1", "cp1252"),
        ("a.html", "<META http-equiv=a content='text/html; charset={}'>café", "windows-1252", "utf-8"),
        ("a.html", "<meta charset={}>café", "utf-16", "utf-16"),
        ("a.xhtml", '<?xml version="1.0" encoding="{}"?>café', "latin-1", "latin-1"),
        ("a.po", 'msgid ""\nmsgstr ""\n"Content-Type: text/plain; charset={}\\n"\n# да', "KOI8-R", "koi8-r"),
    ],
)
def test_a_declared_encoding_is_read_and_then_declared_as_utf_8(name, text, declared, encoding):
    file = read_file(text.format(declared).encode(encoding), name)
    assert file.write(file.texts) == text.format("UTF-8").encode()


def test_the_format_follows_the_extension_unless_it_is_named():
    names = ["a.HTM", "a.b.md", "a.pot", "a.arb", "tst2013.en", "README", ""]
    assert [choose_format(name) for name in names] == [
        "html",
        "markdown",
        "po",
        "json",
        "text",
        "text",
        "text",
    ]
    assert choose_format("a.csv", "text") == "text"


@pytest.mark.parametrize(
    ("content", "name", "format", "cause"),
    [
        (b"a: b", "a.yaml", None, "--format"),
        (b"%PDF-1.7", "a", None, "not text"),
        (b"one\ntwo three four five\0", "a.txt", None, "Line 2 .* zero byte"),
        (b"a", "a.txt", "word", "no format"),
    ],
)
def test_what_would_be_mangled_is_refused(content, name, format, cause):
    with pytest.raises(InputError, match=cause):
        read_file(content, name, format=format)


@pytest.mark.parametrize(
    "content",
    [
        '{"dog": "chó", "a, b": "c"}'.encode(),
        "dog\tchó\n\n# a note\na, b\tc\n".encode(),
        'Source,Target\r\ndog, chó\r\n"a, b",c\r\n,\r\n'.encode("utf-16"),
        "note\ttarget\tsource\nx\tchó\tdog\n\tc\ta, b".encode(),
        "Vietnamese;English\nchó;dog\nc;a, b".encode(),
        codecs.BOM_UTF8 + "sep=;\ndog;chó;\na, b;c;".encode(),
    ],
)
def test_a_glossary_is_read_as_editors_and_spreadsheets_save_it(content):
    assert read_glossary(content, "terms", None, "vi") == {"dog": "chó", "a, b": "c"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"a,b\nc", "Line 2"), (b'{"a": 1}', "one object"), (b"{", "JSON"), (b"\xe9,a", "UTF-8")],
)
def test_a_broken_glossary_is_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        read_glossary(content, "terms", None, "vi")
