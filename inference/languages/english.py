"""English."""

from phraseattn.inference.languages.base import Profile, words

_NOT_PLURALS = words(
    "news goods means customs arms glasses manners savings earnings premises contents thanks regards "
    "its his hers ours yours theirs has was does goes yes this thus plus bus gas lens less unless "
    "besides sometimes series species physics politics economics ethics statistics graphics"
)
"""Words that look like the plural of another, and mean something else."""
_IRREGULAR = {
    "child": "children",
    "person": "people",
    "man": "men",
    "woman": "women",
    "foot": "feet",
    "tooth": "teeth",
    "mouse": "mice",
    "index": "indices",
    "criterion": "criteria",
}


class English(Profile):
    is_ascii = True
    has_title_case_labels = True
    minor_words = words("a an and as at but by for from in into nor of on or per the to up via vs with")
    capital_words = words("I")
    stressed_words = words(
        "not no do don't all any and or but the you are is was can now new off on out yes too so my me we be "
        "big bad hot top end one for did had has why how may our own try use get go"
    )
    translated_acronyms = words("USA")
    negators = words(
        "not no never cannot without nor neither none nothing nobody don't doesn't didn't can't couldn't "
        "won't wouldn't shouldn't mustn't isn't aren't wasn't weren't hasn't haven't hadn't"
    )
    conjunctions = words("and but or because so while which when although")
    coordinators = words("and but")
    subjects = words("I we you he she it they the a an my our then")
    labels = Profile.labels | words(
        "versions release build update section sections chapter clause article figure fig. table step rule "
        "item paragraph"
    )
    magnitudes = words("million billion percent times")
    function_words = words("and or is was has will can does now adds supports requires")
    small_numbers = (
        "zero|no one|a|an|first|once|single|january two|second|twice|both|double|couple|february|monday "
        "three|third|march|tuesday four|fourth|quarter|april|wednesday five|fifth|may|thursday "
        "six|sixth|june|friday seven|seventh|july|saturday eight|eighth|august nine|ninth|september "
        "ten|tenth|decade|october eleven|eleventh|november twelve|twelfth|dozen|december"
    )
    number_words = (
        r"(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twel|thir|fift|twent|fort|hundred"
        r"|thousand|[mbt]r?illion|first|second|nin|once|twice|both|half|quarter|dozen|couple|pair|double|triple"
        r"|single|decade|centur|millenni|noon|midnight|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
        r"|\w+day\b|an?\b|[ivx]{2,}\b)"
    )
    stage_directions = words("applau laugh music cheer video audience")

    def plurals(self, term: str) -> list[str]:
        before, space, word = term.lower().rpartition(" ")
        if len(word) < 3 or not word[-1].isalpha():
            return []
        forms = [word + "es" if word.endswith(("s", "x", "z", "ch", "sh")) else word + "s"]
        for ending, plural in ("y", "ies"), ("o", "oes"), ("f", "ves"), ("fe", "ves"), ("sis", "ses"):
            forms += [word.removesuffix(ending) + plural] if word.endswith(ending) and len(word) > 3 else []
        forms += [_IRREGULAR[word]] if word in _IRREGULAR else []
        return [before + space + form for form in forms if form not in _NOT_PLURALS]
