"""One string of a program's interface: its placeholders, its tags and its ICU plurals and selects."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from phraseattn.inference.documents import Options
from phraseattn.inference.documents.formats.html import read_entity
from phraseattn.inference.documents.template import Template
from phraseattn.inference.documents.tokens import Escape, Role, Token, named_role, prose, relocate
from phraseattn.inference.documents.units import pair

_CONVERSION = (
    r"(?:\*(?:\d+\$)?|\d+)?(?:\.(?:\*(?:\d+\$)?|\d*))?(?:<PRI\w+>|(?:hh|ll|[hlLqjztZEO](?=\w))?[a-zA-Z@])"
)
_NAMED = (
    rf"%(?:\d+\$|\([^()]*\)|<(?!PRI)\w+>)[-+ #0']*{_CONVERSION}"
    rf"|%L?\d+(?![\w$*]|\.[\d*]|<PRI)%?|%\{{[^{{}}]*\}}"
    r"|'\{[^{}']*\}'|'[{}]'|\{\{[^{}]*\}\}\}?|\$?\{(?:[^{}]|\{[^{}]*\})*\}"
    r"|\$t\([^()]*\)|\$\w+\$?|@(?:\.\w+)?:[\w.]*\w"
    r"|(?<![\w-])--?[a-zA-Z][\w-]*(?:\[?=[^\s%{]+)?|`[^`'\n]+`"
)
_CHOICE = r"\{\s*[\w.]+\s*,\s*(?P<choice>plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?"
_SELECTOR = re.compile(r"\s*(?:\}|(?P<selector>=?[\w.-]+)\s*\{)")
_TAG = r"</?(?P<tag>\w[\w:.-]*)(?:\s[^<>]*|/)?>"
_MARKDOWN = r"(?P<open>\[(?=[^\[\]]*\]\([^()\s]*\))|(?<!\w)\*\*(?=\w))|(?P<close>\]\([^()\s]*\)|\*\*)"
# The key that opens a menu item, as in `_File`, `Save &As` and `E&xit`.
_MNEMONIC = re.compile(r"(?=[_&]?[A-Z])(?![A-Z]+[_&][A-Z])[^_&]{0,40}([_&])[^\W_](?!\w*;)[^_&]{0,40}")
_UNNUMBERED = re.compile(r"(?<!%)%(?![%(]|\d+\$|<\w+>\w)[-+#\w.*<]|\{\}")
_RUNS_ON = re.compile(r"[$@-].*\w|%L?\d+")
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
    has_order = len(_UNNUMBERED.findall(message.text)) > 1
    for branch in _branches(message, template.options):
        for token in branch.tokens if has_order else []:
            # As in `%s` or <a href="%s">, which must not pass another such placeholder.
            if token.role is not Role.TEXT and _UNNUMBERED.search(message.text, token.start, token.end):
                token.role = Role.ORDERED
        closings = pair(branch.tokens)
        paired = {*closings, *closings.values()}
        tokens = [
            replace(token, role=Role.ORDERED)
            if token.role in (Role.OPEN, Role.CLOSE) and at not in paired
            else token
            for at, token in enumerate(branch.tokens)
        ]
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


@functools.cache
def _pattern(is_printf: bool, is_lisp: bool) -> re.Pattern[str]:
    # Only where a flag says so is `% d` a placeholder, and not the end of "50% done".
    unnamed = rf"%[-+ #0'I_^]*{_CONVERSION}|%[<>']" if is_printf else rf"%[-+#0]*{_CONVERSION}"
    unnamed += r"|\{(?:[:!][^{}]*)?\}" + (r"|~[\d,@:]*\S" if is_lisp else "")
    return re.compile(
        rf"{_CHOICE}|(?P<spelled>(?<=\d)%%|'')|(?P<atom>%%|(?!\{{[:!}}])(?:{_NAMED}))"
        rf"|(?P<ordered>{unnamed}|[{{}}])|{_TAG}|{_MARKDOWN}|(?P<point>[\0\x1b]\[[\d;]*m)"
        r"|(?P<boundary>[ \t]*(?![\0\x1b]\[)[\x00-\x1f]\s*|  +| \| )|&#?\w{1,32};|#"
    )


def _token(match: re.Match[str], in_plural: bool) -> Token:
    found, text = match[0], match.string
    if name := match["tag"]:
        if name.lower() in ("br", "p", "li", "ul", "ol", "div"):
            return Token(Role.BOUNDARY, *match.span())
        role = Role.ATOM if found.endswith("/>") else Role.CLOSE if found[1] == "/" else Role.OPEN
        return Token(role, *match.span(), name)
    if match["open"] or match["close"]:
        return replace(named_role(match), text="**" if found == "**" else "[")
    if match["spelled"]:
        return Token(Role.SPELLED, *match.span(), found[0])
    if match["atom"] and _RUNS_ON.fullmatch(found) and not text[match.start() - 1 : match.start()].isalnum():
        return Token(Role.ATOM, *match.span(), spare=" ")
    if found == "#":
        return Token(Role.ATOM if in_plural else Role.TEXT, *match.span(), found)
    if match["boundary"] and found.strip(" \t") == "\n":
        line = text[max(match.start() - _WRAPPED_LINE, 0) : match.start()]
        goes_on = text[match.end() : match.end() + 1].islower() and (line[-1:].isalnum() or line[-1:] == ",")
        if goes_on and len(line) == _WRAPPED_LINE and "\n" not in line:
            return Token(Role.WRAP, *match.span())
    return named_role(match) if match.lastgroup else read_entity(match)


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
