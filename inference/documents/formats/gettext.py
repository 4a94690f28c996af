"""gettext catalogues and templates. Empty translations are filled in, and the header is made to fit them."""

import re
from dataclasses import dataclass
from gettext import c2py

from babel import Locale, UnknownLocaleError
from babel.messages.plurals import PLURALS
from babel.plural import to_gettext

from phraseattn.inference.documents import Options
from phraseattn.inference.documents.formats.gettext_entries import Entry, decode, encode, read_entries
from phraseattn.inference.documents.merging import Piece
from phraseattn.inference.documents.messages import MalformedMessage, Message, add_message, placeholders
from phraseattn.inference.documents.template import Template
from phraseattn.inference.segments import Span

_RULE = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=\s*([^;\n]{1,500})")
_NEW_HEADER = "MIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n"


@dataclass(frozen=True)
class _Plurals:
    count: int
    field: str
    """The value of the header's Plural-Forms."""
    singular: int | None
    """The form for 1, unless the language has no other."""
    singular_is_shared: bool
    """Whether that form also serves 0, 21 or the like, so that it has to show the number."""


def parse(text: str, options: Options) -> Template:
    template = Template(text, options)
    entries = list(read_entries(text))
    line_end = "\r\n" if "\r\n" in text else "\n"
    header = next((it for it in entries if not it.has_context and _is_empty(text, it.ids[0])), None)
    fields = decode(text, header.translations[0]).text if header else ""
    entries = [entry for entry in entries if entry is not header]
    plurals = _choose_plurals(template, fields, entries)
    edits = [edit for entry in entries for edit in _fill(template, entry, plurals, line_end)]
    if edits and (fitted := _fit_header(template, fields, plurals)) != fields:
        quoted = '""' + "".join(f'{line_end}"{encode(line)}\\n"' for line in fitted.splitlines())
        start = len(text) - len(text.lstrip("\ufeff"))
        new = f'msgid ""{line_end}msgstr {quoted}{line_end}{line_end}'
        edits.append((header.translations[0], [quoted]) if header else ((start, start), [new]))
    template.plan, position = [], 0
    for (start, end), pieces in sorted(edits, key=lambda edit: edit[0]):
        # As text and not as a span, since the msgid is to stay as it is.
        template.plan += [text[position:start], *pieces]
        position = end
    template.plan.append(text[position:])
    return template.finish()


def _is_empty(text: str, span: Span) -> bool:
    return not decode(text, span).text


def _fill(
    template: Template, entry: Entry, plurals: _Plurals, line_end: str
) -> list[tuple[Span, list[Piece]]]:
    """An empty msgstr becomes a copy of its msgid, in which the units are translated."""
    text = template.source
    kept = [None if _is_empty(text, span) else text[slice(*span)] for span in entry.translations]
    messages = [decode(text, span, frozenset(entry.flags)) for span in entry.ids]
    if all(kept) or messages[0].text in ("translator-credits", "translator_credits"):
        return []
    try:
        sources = _sources(messages, plurals, template.options)
        kept += [None] * (len(sources) - len(kept))
        for source in sorted({source for source, old in zip(sources, kept, strict=False) if not old}):
            add_message(template, messages[source], encode)
    except MalformedMessage:
        message = (
            f"The message {messages[0].text[:40]!r} stays empty, since its plural or select is malformed."
        )
        template.warnings.append(("malformed_message", message))
        return []
    if len(entry.ids) == 1:
        return [(entry.translations[0], [entry.ids[0]])]
    pieces: list[Piece] = []
    for form, (source, old) in enumerate(zip(sources, kept, strict=False)):
        pieces += [f"{line_end if form else ''}msgstr[{form}] ", old or entry.ids[source]]
    return [((entry.translations_start, entry.translations[-1][1]), pieces)]


def _sources(messages: list[Message], plurals: _Plurals, options: Options) -> list[int]:
    """For each form, whether it translates the msgid (0) or the msgid_plural (1)."""
    if len(messages) == 1:
        return [0]
    shows_number = placeholders(messages[0], options) == placeholders(messages[1], options)
    singular = plurals.singular if shows_number or not plurals.singular_is_shared else None
    return [0 if form == singular else 1 for form in range(plurals.count)]


def _choose_plurals(template: Template, fields: str, entries: list[Entry]) -> _Plurals:
    """The target language's rule, unless the translations that are there were written for another."""
    target = template.options.target
    wanted, stated = _read_rule(_usual_rule(target)), _read_rule(fields)
    assert wanted
    written = max(
        (
            form
            for entry in entries
            if len(entry.ids) == 2
            for form, span in enumerate(entry.translations, 1)
            if not _is_empty(template.source, span)
        ),
        default=0,
    )
    if stated and stated.count == wanted.count and (written or _language(fields) == target):
        return stated
    if written > wanted.count or (stated and written == stated.count):
        count = stated.count if stated else written
        message = f"The plurals that are already translated have {count} forms, so the new ones have too."
        template.warnings.append(("plural_forms", message))
        return stated or _Plurals(count, f"nplurals={count}; plural=(n != 1);", 0, False)
    return wanted


def _usual_rule(language: str) -> str:
    if language in PLURALS:
        count, expression = PLURALS[language]
        if "1000000" in expression:  # a form for round millions, which gettext's own tools do without
            count, expression = 2, "(n > 1)" if "n == 0" in expression else "(n != 1)"
        return f"nplurals={count}; plural={expression};"
    try:
        rule = Locale.parse(language).plural_form
    except (UnknownLocaleError, ValueError):
        return _usual_rule("en")
    return to_gettext(rule) if rule.tags else _usual_rule("vi")


def _read_rule(fields: str) -> _Plurals | None:
    if not (rule := _RULE.search(fields)):
        return None
    try:
        forms = list(map(c2py(rule[2]), range(200)))
    except (ValueError, ZeroDivisionError):
        return None
    count = int(rule[1])
    return _Plurals(count, f"{rule[0]};", forms[1] if count > 1 else None, forms.count(forms[1]) > 1)


def _language(fields: str) -> str:
    stated = re.search(r"^Language:[ \t]*([a-zA-Z]*)", fields, re.MULTILINE)
    return stated[1].lower() if stated else ""


def _fit_header(template: Template, fields: str, plurals: _Plurals) -> str:
    target, stated = template.options.target, _language(fields)
    wanted = {"Content-Type": "text/plain; charset=UTF-8"} if "charset=utf-8" not in fields.lower() else {}
    if stated != target:
        wanted["Language"] = target
    if stated not in ("", "en", target):
        message = f"The catalogue was for {stated!r} and is now for {target!r}; its translations were kept."
        template.warnings.append(("catalogue_language", message))
    if _read_rule(fields) != plurals:
        wanted["Plural-Forms"] = plurals.field
    if not wanted:
        return fields
    lines = []
    for line in (fields or _NEW_HEADER).splitlines():
        name = line.partition(":")[0]
        lines.append(f"{name}: {wanted.pop(name)}" if name in wanted else line)
    return "\n".join([*lines, *(f"{name}: {value}" for name, value in wanted.items())]) + "\n"
