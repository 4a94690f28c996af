"""One string of a program's interface: its placeholders, its tags and its ICU plurals and selects."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import regex

from phraseattn.inference.documents import Options
from phraseattn.inference.documents.formats.html import read_entity
from phraseattn.inference.documents.template import Template
from phraseattn.inference.documents.tokens import Escape, Role, Token, named_role, prose, relocate
from phraseattn.inference.documents.units import pair, settle
from phraseattn.inference.placeholders import CONVERSION, FORMS, SpanKind, pattern_of

_FORMS = ("colour", "styling", "command", "placeholder", "unnumbered", "tag")
"""The text stage finds the other forms itself. These must be known here, to be kept from being escaped."""
_ROLES = {SpanKind.WORD: Role.ATOM, SpanKind.ORDERED: Role.ORDERED, SpanKind.SYMBOL: Role.POINT}
# Placeholders that in ordinary text would be a price, a quotation or a hyphen.
_IN_MESSAGES = r"\$\d+\$?|'\{[^{}']*\}'|'[{}]'|(?<![\w-])--?[a-zA-Z][\w-]*(?:\[?=[^\s%{]+)?"
_CHOICE = r"\{\s*[\w.]+\s*,\s*(?P<choice>plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?"
_SELECTOR = re.compile(r"\s*(?:\}|(?P<selector>=?[\w.-]+)\s*\{)")
_TAG = r"</?\w[\w:.-]*+\s[^<>\ufffc]*+>"
_MARKDOWN = r"(?P<open>\[(?=[^\[\]]*\]\([^()\s]*\))|(?<!\w)\*\*(?=\w))|(?P<close>\]\([^()\s]*\)|\*\*)"
# The key that opens a menu item, as in `_File`, `Save &As` and `E&xit`.
_MNEMONIC = re.compile(r"(?=[_&]?[A-Z])(?![A-Z]+[_&][A-Z])[^_&]{0,40}([_&])[^\W_](?!\w*;)[^_&]{0,40}")
_RUNS_ON = re.compile(r"[$@\\-].*\w|%L?\d+")
"""Placeholders that would take a word that touched them for a part of their name."""
_WRAPPED_LINE = 50
"""A line of this many characters was ended for its length, and a shorter one on purpose."""


@dataclass(frozen=True)
class Message:
    text: str
    offsets: Sequence[int]
    """Where each character begins in the source, and then where the last one ends."""
    flags: frozenset[str] = frozenset()
    """gettext's, such as c-format."""


class MalformedMessage(ValueError):
    """A plural or select that is never closed, or has a branch without a name."""


def add_message(template: Template, message: Message, encode: Escape) -> None:
    """Adds the message and each of its ICU branches. `encode` writes a string as the file's syntax wants."""
    is_printf = _is_printf(message.flags)
    has_braces = "{" in message.text or any("brace" in flag or "java" in flag for flag in message.flags)
    has_order = _count_unnumbered(message.text, is_printf) > 1
    for branch in _branches(message, template.options):
        for token in branch.tokens if has_order else []:
            # As in `%s` or <a href="%s">, which must not pass another such placeholder.
            if token.role is not Role.TEXT and _count_unnumbered(
                message.text[token.start : token.end], False
            ):
                token.role = Role.ORDERED
        closings, tokens = pair(branch.tokens), settle(branch.tokens)
        has_tags = any(message.text[branch.tokens[opening].start] == "<" for opening in closings)
        escape = _Escape(encode, is_printf, has_braces, has_tags, branch.is_plural)
        template.add(_find_wraps(template.source, relocate(tokens, message.offsets)), escape)


def placeholders(message: Message, options: Options) -> list[str]:
    tokens = _branches(message, options)[-1].tokens
    return sorted(message.text[t.start : t.end] for t in tokens if t.role in (Role.ATOM, Role.ORDERED))


@dataclass
class _Branch:
    is_plural: bool
    choice_start: int = 0
    tokens: list[Token] = field(default_factory=list)


def _branches(message: Message, options: Options) -> list[_Branch]:
    """Innermost first. A whole choice is an atom in the sentence around it."""
    text, position = message.text, 0
    mnemonic = _MNEMONIC.fullmatch(text)
    pattern = _pattern(
        _is_printf(message.flags), "lisp-format" in message.flags or "scheme-format" in message.flags
    )
    done: list[_Branch] = []
    stack = [_Branch(False)]
    while True:
        match = pattern.search(text, position)
        branch, until = stack[-1], match.start() if match else len(text)
        if mnemonic and position <= mnemonic.start(1) < until:
            branch.tokens += [*prose(text, position, mnemonic.start(1)), Token(Role.POINT, *mnemonic.span(1))]
            position = mnemonic.end(1)
        branch.tokens += prose(text, position, until)
        if not match:
            break
        position = match.end()
        if match["choice"]:
            branch = _Branch(branch.is_plural or match["choice"] != "select", match.start())
        elif match[0] == "}" and len(stack) > 1:
            done.append(stack.pop())
        else:
            branch.tokens.append(_token(match, branch.is_plural))
            continue
        if not (following := _SELECTOR.match(text, position)):
            raise MalformedMessage
        position = following.end()
        if following["selector"]:
            stack.append(_Branch(branch.is_plural, branch.choice_start))
            options.check_nesting(len(stack) - 1)
        else:
            stack[-1].tokens.append(Token(Role.ATOM, branch.choice_start, position))
    if len(stack) > 1:
        raise MalformedMessage
    return done + stack


def _is_printf(flags: frozenset[str]) -> bool:
    others = ("no-", "qt", "kde", "sh-", "java-format", "csharp", "lisp", "scheme", "rust")
    return any(
        flag.endswith("-format") and "brace" not in flag and not flag.startswith(others) for flag in flags
    )


def _count_unnumbered(text: str, is_printf: bool) -> int:
    text = text.replace("%%", "")
    return len(pattern_of("unnumbered").findall(text)) + is_printf * text.count("% ")


@functools.cache
def _pattern(is_printf: bool, is_lisp: bool) -> regex.Pattern[str]:
    # Only where a flag says so is `% d` a placeholder, and not the end of "50% done".
    flagged = rf"|%[ I_^]?[EO]?{CONVERSION}|%[<>']" * is_printf + r"|~[\d,@:]*\S" * is_lisp
    return regex.compile(
        rf"{_CHOICE}|(?P<spelled>(?<=\d)%%|'')|(?P<atom>{_IN_MESSAGES})|(?P<text>`(?=[^`'\n]*+'))"
        rf"|(?P<entity>&#?\w{{1,32}};|#(?!\{{))|{_MARKDOWN}|{pattern_of(*_FORMS).pattern}|(?P<tag>{_TAG})"
        rf"|(?P<ordered>[{{}}]{flagged})|(?P<boundary> *+(?!\x1b\[)[\x00-\x1f]\s*|  +| \| )"
    )


def _token(match: regex.Match[str], in_plural: bool) -> Token:
    found, text = match[0], match.string
    if match["tag"] and (name := re.match(r"[<\[]/?(\w[\w:.-]*)", found)):
        if name[1].lower() in ("br", "p", "li", "ul", "ol", "div"):
            return Token(Role.BOUNDARY, *match.span())
        role = Role.ATOM if found.endswith("/>") else Role.CLOSE if found[1] == "/" else Role.OPEN
        return Token(role, *match.span(), name[1])
    if match["tag"]:  # a line end that is escaped twice, or a colour
        return Token(Role.ORNAMENT, *match.span())
    if match["open"] or match["close"]:
        return replace(named_role(match), text="**" if found == "**" else "[")
    if match["spelled"] or match["text"]:
        return Token(Role.SPELLED if match["spelled"] else Role.TEXT, *match.span(), found[0])
    if _RUNS_ON.fullmatch(found) and not text[match.start() - 1 : match.start()].isalnum():
        return Token(Role.ATOM, *match.span(), spare=" ")
    if match.lastgroup in _FORMS:  # LaTeX's `\\emph{` has to stay before its `}`
        return Token(Role.ORDERED if match["styling"] else _ROLES[FORMS[match.lastgroup].kind], *match.span())
    if found == "#":
        return Token(Role.ATOM if in_plural else Role.TEXT, *match.span(), found)
    if match["boundary"] and found.strip(" \t") == "\n":
        line = text[max(match.start() - _WRAPPED_LINE, 0) : match.start()]
        goes_on = text[match.end() : match.end() + 1].islower() and (line[-1:].isalnum() or line[-1:] == ",")
        if goes_on and len(line) == _WRAPPED_LINE and "\n" not in line:
            return Token(Role.WRAP, *match.span())
    return read_entity(match) if match["entity"] else named_role(match)


def _find_wraps(source: str, tokens: Iterator[Token]) -> Iterator[Token]:
    """A space at which the file goes on in another line, as a long gettext string does."""
    for token in tokens:
        is_space = token.role is Role.SPACE or (token.role is Role.TEXT and token.text == " ")
        yield (
            replace(token, role=Role.WRAP) if is_space and "\n" in source[token.start : token.end] else token
        )


@dataclass(frozen=True, slots=True)
class _Escape:
    encode: Escape
    is_printf: bool
    has_braces: bool
    has_tags: bool
    is_plural: bool

    def __call__(self, text: str) -> str:
        # Libraries disagree on how to quote braces and apostrophes, so their look-alikes are written.
        text = text.replace("{", "(").replace("}", ")")
        if self.has_braces:
            text = text.replace("'", "’")
        if self.is_plural:
            text = text.replace("#", "＃")
        text = text.replace("%", "%%") if self.is_printf else re.sub(r"%(?=[a-zA-Z(])", "％", text)
        if self.has_tags:
            text = text.replace("&", "&amp;").replace("<", "&lt;")
        text = re.sub(r"<(?=[a-zA-Z/!])", "‹", text)
        return self.encode(text)
