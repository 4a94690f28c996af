"""Languages for which we add only a few words to the defaults."""

from phraseattn.inference.languages.base import Profile, words


class French(Profile):
    abbreviations = words("M. MM. Mme. Mlle. Dr. Pr.")
    negators = words("pas jamais aucun aucune rien sans ni")
    conjunctions = words("et mais ou parce")
    implied_negation = r"\b(?:n'|(?:ne|non|ni|pas|sans|jamais|rien|aucune?|personne|peu)\b|in|im|dé)"
    stage_directions = words("rires musique")


class German(Profile):
    capitalises_nouns = True
    negators = words("nicht nie niemals nichts niemand ohne kein keine keinen keinem keiner")
    conjunctions = words("und aber oder weil dass")
    implied_negation = r"\b(?:nicht|kein|nie|nein|nirgend|weder|ohne|kaum|un(?!d\b|s\b|ser|ter)|verbot)|los\b"
    stage_directions = words("beifall gelächter lachen musik")


class Spanish(Profile):
    negators = words("no nunca nada nadie sin ni")
    conjunctions = words("y pero porque")
    implied_negation = r"\b(?:(?:no|ni|nunca|jamás|nada|nadie|sin|tampoco|apenas)\b|ning|in|im|des|prohib)"
