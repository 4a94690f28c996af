"""SRT and WebVTT. Only the text of cues is touched, so numbers, times, notes and styles stay."""

import re
from collections.abc import Iterator

from phraseattn.inference.documents import Options
from phraseattn.inference.documents.formats.html import escape_text, read_entity
from phraseattn.inference.documents.template import Template
from phraseattn.inference.documents.tokens import Role, Token, named_role, scan
from phraseattn.model.errors import InputError

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_TIMING = re.compile(r"[\s\ufeff]*-?\d+[:.]\d[\d:.,]*\s*-{1,2} ?>\s*-?\d+[:.]\d")
_LINE_END = r"(?:\r\n?|\n)"
_TAG = r"</?(?P<name>[a-zA-Z]+)(?:[ .][^<>\r\n]*)?>"
_MARKUP = (
    # A dash, a note or a name in capitals starts another speaker's line.
    rf"(?P<boundary>(?<![^\r\n>}}])(?:[-–—♪♫#]+|>>|&gt;&gt;)[ \t]*|{_LINE_END}(?=[A-Z][A-Z ]+:|[\[(])|[♪♫]+"
    rf"|(?<=[\])]){_LINE_END}|\\[Nn])"
    r"|(?P<point>\{\\[^{}]*\}|\{[a-zA-Z]:[^{}]*\}|<[\d:.]+>)"
    r"|(?P<atom><rt>[^<]*</rt>)"
    rf"|{_TAG}"
)
_PATTERNS = {"srt": re.compile(_MARKUP), "vtt": re.compile(_MARKUP + r"|&#?\w{1,32};")}


def parse(text: str, options: Options) -> Template:
    template = Template(text, options)
    is_vtt = options.format.name == "vtt"
    cues = list(_cues(text, is_vtt))
    if not cues and text.strip("\ufeff \t\r\n") and not text.lstrip("\ufeff \t\r\n").startswith("WEBVTT"):
        example = "00:01.000 --> 00:03.000" if is_vtt else "00:00:01,000 --> 00:00:03,000"
        raise InputError(f"The subtitles have no line of times such as {example}: check the format.")
    for start, end in cues:
        tokens = scan(_PATTERNS[options.format.name], _read, text, start, end)
        template.add(tokens, escape_text if is_vtt else _escape_srt)
    return template.finish()


def _cues(text: str, is_vtt: bool) -> Iterator[tuple[int, int]]:
    """Each paragraph of cue text. Sloppy SRT has blank lines inside a cue, or none between two."""
    lines = [(line[1], *line.span(1)) for line in _LINE.finditer(text)]
    is_timing = [bool(_TIMING.match(line)) for line, _, _ in lines] + [False]
    in_cue, paragraph = False, None
    for index, (line, start, end) in enumerate(lines):
        is_number = is_timing[index + 1] and line.strip("\ufeff \t").isdigit()
        if is_timing[index] or is_number or not line.strip() or "-->" in line:
            if paragraph:
                yield paragraph
            paragraph = None
            in_cue = is_timing[index] or (in_cue and not is_vtt)
        elif in_cue:
            paragraph = (paragraph[0] if paragraph else start), end


def _read(match: re.Match[str]) -> Token:
    if match[0].startswith("&") and not match.lastgroup:
        return read_entity(match)
    if not match["name"]:
        return named_role(match)
    name = match["name"].lower()
    if name in ("v", "br"):
        return Token(Role.BOUNDARY, *match.span())
    return Token(Role.CLOSE if match[0][1] == "/" else Role.OPEN, *match.span(), name)


def _escape_srt(text: str) -> str:
    """SRT has no escapes, so what would read as a tag or as times becomes something that looks alike."""
    text = re.sub(r"<(?=[a-zA-Z/]|\Z)", "‹", text)
    return re.sub(r"\{(?=\\)", "(", text).replace("-->", "→")
