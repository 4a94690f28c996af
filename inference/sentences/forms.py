"""The written forms of what must not be translated, as one expression. The first form that fits wins.

Every form is anchored at the start of a word or bounded, so the time is linear in the text. None holds
U+FFFC, which stands for a span that is protected already.
"""

import regex

_TAIL = r"""(?:[^\s<>"()\[\]\ufffc]|\([^\s<>"()\ufffc]{0,200}\)|\[[^\s<>"\[\]\ufffc]{0,200}\])"""
_END = r"(?<![.,;:!?'*—。，])"  # the sentence's punctuation is not the address's
_SCHEME = r"(?i:[a-z][a-z0-9+.-]{0,20}://|www\.|mailto:|tel:|urn:|doi:|data:(?=\w+/))"
_HOST = r"(?:(?:[a-zA-Z0-9-]{1,63}\.){1,8}(?:[a-z]{2,12}|\d{1,3}(?=:))|localhost)"
_FILE = r"[\w.@%+~=*$-]"
_DRIVE = r"(?:[A-Za-z]:|\\|%\w{1,40}%|\.\.?|HK[A-Z_]+)"
_CONVERSION = r"[-+#0']{0,4}(?:\d{1,3}|\*)?(?:\.(?:\d{1,3}|\*))?(?:hh|ll|[hlLzjt])?[a-zA-Z@]"
_OPERATOR = r"(?:&&|\|\||[=!]==?|[-+*/:<>]=|=>|<<|>>)"
_OPERAND = r"(?:[A-Za-z]|\d{1,6})(?![\w'(-]|[.,]\d)(?!(?<=[aAI]) \p{L}{2})"  # but not 5 + a few
_EMOJI = r"[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}]"

_FORMS = {
    "address": [
        rf"(?<![\w+.-]){_SCHEME}{_TAIL}+{_END}",
        r"(?<![\w.+%'-])\w[\w.+%'-]{0,80}@[\w-]+(?:\.[\w-]+)*" + rf"(?::[\w~/]{_TAIL}*{_END})?",
        rf"(?<![\w.-]){_HOST}(?=:\d|/|\?\w+=){_TAIL}+{_END}",
        rf"(?<![\w\\]){_DRIVE}\\(?:{_FILE}+(?: [\p{{Lu}}(][\w().-]*){{0,3}}\\)*{_FILE}*{_END}",
        r"(?<![\w/.\ufffc}])(?:~|\.\.?|[A-Z]:|\$\w+)?" + rf"(?:/{_FILE}+)+/?{_END}",
    ],
    "placeholder": [
        r"\$?\{\{\{?[^{}\ufffc]{0,200}\}\}\}?",  # {{name}}
        r"[$#%]?\{(?![:!}])(?:[^{}\ufffc]|\{[^{}\ufffc]{0,80}\}){1,200}\}",  # {name}, ${name}, {% if x %}
        r"<%[^%\ufffc]{0,200}%>|\[\[[^\]\ufffc]{1,80}\]\]",
        r"%(?:\d{1,2}\$|\([\w.-]{1,80}\)|<\w{1,80}>)" + _CONVERSION,  # %1$s, %(name)s, %<name>s
        r"%[A-Za-z_]\w{2,40}%|%%|%\d{1,2}(?![\w$]|\.\d)",  # %NAME%, %1
        r"\$\([^()\ufffc]{1,80}\)|(?<!\w)\$[A-Za-z_]\w*\$?",
        r"⟦[^⟦⟧\s\ufffc]{0,8}⟧",  # like our own
        r"`[^`\ufffc]{1,200}`",
        r"&(?:[a-zA-Z]{2,10}|#x?[0-9a-fA-F]{1,6});",
        r"\[\d{1,3}\]",
    ],
    "unnumbered": [
        r"\{(?:[:!][^{}\ufffc]{0,40})?\}",
        rf"(?<!\d)%{_CONVERSION}|%{_CONVERSION}(?!\w)",  # but not 50%off
        r"</?\w[\w:.-]{0,40}(?: [\w:-]+=[^<>\ufffc]{0,300})? ?/?>",
        r"\[(?:/\w{1,12}|(?:[bius]|url|quote|code|color)(?:=[^\]\s\ufffc]{1,200})?)\]",  # BBCode
        r"\\[nrt]",
    ],
    "symbol": [
        rf"(?:(?={_EMOJI}|[0-9#*]\ufe0f?\u20e3)\X)+",
        r"(?:\x1b\[[0-9;?]{0,40}[A-Za-z])+",  # a terminal's colours
        r"\[[ xX]\]",  # a tick box
        r"(?<!\S)[&_](?=\p{Lu}\p{Ll}+\b)",  # a menu's access key
        r"""(?<![^\s"])(?:[:;=]['-]?[()DPp]+|<3|\^_*\^|-_-|[xX]D|:[a-z0-9_+-]{2,40}:)(?![\w(])""",
    ],
    "name": [
        r"(?<![\w&])[@#]\w+(?:[-./@]\w+)*",
        r"(?<![\w:]):[a-z_]\w+",
        r"(?<![\w-])(?:--[a-z][\w-]*(?:=[^\s\ufffc]*\w)?|-[a-zA-Z]\b(?!'))",  # options
        r"""(?<=[ "])-[a-z][a-z-]+\b""",
        r"""(?<![^\s("'])\*?\.(?:[a-zA-Z][\w-]*\w(?:[./][\w-]+)*|\d+\b)""",  # .env, *.py, .5
        r"\b[A-Z](?:\+\+|#)|\b0x\b",
        r"\b\d{1,2}'\d{1,2}\"?",  # feet and inches
        rf"(?<![\w.,'$-]){_OPERAND}(?: (?:{_OPERATOR}|[=<>+*^]) {_OPERAND}){{1,20}}",  # x = y + 2
        rf"(?<!\S){_OPERATOR}(?![^\s,;.])",
    ],
    # The next two fit ordinary text as well, and are looked at more closely.
    "telephone": [
        r"(?<![\w.,+-])(?:\+\d{1,3}[ .-]?)?(?:\(\d{1,4}\)[ .-]?)?\d+(?:[ .-]\d{2,}|[.-]\d)+(?![\w/:]|[,.-]\w)"
    ],
    "word": [r"\w+(?:(?:[-./:+=]|\\(?![nrt])|::|->|(?<=\d),(?=\d))\w+)*(?:\([\w.,=]*\)(?<!\((?:ie|e)?s\)))?"],
    "sign": [r"[*|~^<>=\\{}\[\]⟦⟧#@`]"],
}
_GROUPS = {name: f"(?P<{name}>{'|'.join(forms)})" for name, forms in _FORMS.items()}

ANY_FORM = regex.compile("|".join(_GROUPS.values()))
"""A match's `lastgroup` names its form."""
WORD_FORM = regex.compile(_GROUPS["word"])
