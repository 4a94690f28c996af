"""English."""

from phraseattn.inference.languages.base import Profile, words
from phraseattn.inference.languages.quantities.english import EnglishGrammar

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
    grammar_class = EnglishGrammar
    negation = (
        r"\b(?:(?<!\b(?:or|if|why) )not(?! (?:only|just|to mention|until|least|surprising|un\w+))"
        r"|cannot|never"
        r"|no(?! (?:matter|doubt|wonder|less|more than|later|sooner)\b)(?= \w)|neither|nobody|none"
        r"|nothing(?! but)"
        r"|(?<!\bwhy )\w+n't(?! (?:just|only|wait|help but|until)\b)(?! (?:it|you|he|she|we|they|that"
        r"|there)\?))\b"
    )
    implied_negation = (
        r"n't\b|less(?:ly|ness)?\b|\b(?:no|not|cannot|never|n(?:either|or|one|othing|obody|owhere)"
        r"|without|yet"
        r"|hardly|barely|scarcely|rarely|seldom|little|few|only|free|off|out of|instead|rather"
        r"|regardless|whether"
        r"|except|despite|against|beyond|far from|too|stop|stopped|bans?|banned|banning|barred|wrong"
        r"|bad|poor)\b"
        r"|\b(?:un(?!der|i[tvofq])|non|dis(?!c[ou][vs]|play|t[ar])|mis(?!sion)|fail|lack|refus"
        r"|den[yi]|declin|reject"
        r"|avoid|prevent|prohibit|forb[ia]d|ignor|absen|empty|exclu|restrict|block|skip|offline"
        r"|anonym|illeg|illit|irre)"
        r"|\bi[mn](?!ter|port|cid|divid|dust|form|stit|nov|cludi|creas|vest|tellig|itia|stant|put)\w+"
        r"(?:bl[ey]|[ae]n(?:t|ce)|ate|ive|al|ct|id|te|ity)(?:ly)?\b"
    )
    negation_cues = words("not t cannot never no neither nobody none nothing")
    plainer_negations = (
        (r"\b([Nn])either(?= of\b)", r"\1one"),
        (r"\b([Nn])obody\b", r"\1o one"),
        (r"\b([Dd]o|[Dd]oes|[Dd]id|is|are|was|were|has|have|had|[sc]h?ould|would|must)n't\b", r"\1 not"),
    )
    or_words = ("or", "and", "nor")
    per_words = ("per", "a", "an", "each", "every", "daily", "weekly", "monthly", "yearly", "annually")
    pairs = words("and/or he/she she/he his/her her/his him/her her/him s/he sir/madam")
    greeting = (
        r"\b(?:Hi|Hello|Hey|Dear|Good (?i:morning|afternoon|evening|night)|Thanks|Thank you|Goodbye|Bye|Sorry"
        r"|[Rr]egards|Sincerely|Cheers),? "
    )
    forms_of_address = words(
        "sir sirs madam customer customers client colleague colleagues team all everyone everybody "
        "guys folks "
        "friend friends mom mum dad grandma grandpa aunt uncle teacher professor doctor president chairman "
        "speaker secretary minister ambassador mayor manager support admin user subscriber guest applicant "
        "valued hiring diary mr mrs ms miss dr prof world universe"
    )
    personal_title = r"\b(?:Mr|Mrs|Ms|Miss|Dr|Prof)\.? "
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
