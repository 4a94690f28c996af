"""Languages for which we add only a few words to the defaults."""

from phraseattn.inference.languages.base import Profile, words


class French(Profile):
    abbreviations = words("M. MM. Mme. Mlle. Dr. Pr.")
    negators = words("pas jamais aucun aucune rien sans ni")
    conjunctions = words("et mais ou parce")
    small_numbers = "zéro un|une|premier deux trois quatre cinq six sept huit neuf dix onze douze"
    stage_directions = words("rires musique")


class German(Profile):
    capitalises_nouns = True
    negators = words("nicht nie niemals nichts niemand ohne kein keine keinen keinem keiner")
    conjunctions = words("und aber oder weil dass")
    small_numbers = "null ein|eine|einen|eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf"
    stage_directions = words("beifall gelächter lachen musik")


class Spanish(Profile):
    negators = words("no nunca nada nadie sin ni")
    conjunctions = words("y pero porque")
