"""Keys under which the many spellings of one name, or one unit, are equal."""

import html
import re
import unicodedata
from functools import cache

# Units that lower case would turn into others. `G/L` is 10*9/L to a haematologist and g/L in an upper-case export,
# so it keeps a key of its own and each feature says which it means.
_BY_CASE = {"mM": "mmol/l", "uM": "umol/l", "nM": "nmol/l", "G/L": "G/l", "G/l": "G/l"}

# Applied in order, to lower case without spaces or full stops. Only what holds for every analyte belongs here:
# mEq/L equals mmol/L for sodium but not for calcium, so that is a conversion in the catalogue.
_UNIT_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        # In UCUM, what stands in braces is a remark and no part of the unit, unless it is all there is.
        (r"^\{([^{}]*)\}$", r"\1"),
        (r"\{(feu|ddu)\}", r"\1"),
        (r"\{173_?m2\}", "173m2"),
        (r"\{[^{}]*\}", ""),
        (r"[\[\]()]", ""),
        (r"^(ml/min)/?173_?m", r"\1/173m"),
        (r"^(°|\?|\ufffd|deg(rees?)?)?(c|cel|celsius|centigrade)$", "cel"),
        (r"^(°|\?|\ufffd|deg(rees?)?)?(f|fahrenheit)$", "degf"),
        (r"^(percent|pct)$", "%"),
        (r"^(score|points?|ratio|fraction)$", "1"),
        (r"per(?=min|h|l|ul|mm)", "/"),
        (r"^(mc|micro)(?=g|mol|u|iu|kat)", "u"),
        (r"^(iu|units?|arb'u)/", "u/"),
        (r"^([mu])iu/", r"\1u/"),
        (r"^(gm|grams?)(?=/|%|$)", "g"),
        (r"^([mu]?g)(%|/100ml)", r"\1/dl"),
        (r"/(litre|liter)$", "/l"),
        (r"/minute$", "/min"),
        (r"/(hr|hour|1h)$", "/h"),
        (r"^(bpm|(1|b|beats|breaths|insp|resp)/min|min\^?-1)$", "/min"),
        (r"^lpm$", "l/min"),
        (r"^(sec|secs|seconds?)$", "s"),
        (r"^(mls|cc)$", "ml"),
        (r"^torr$", "mmhg"),
        (r"^kgs$", "kg"),
        (r"^(lbs|pounds?|lb_av)$", "lb"),
        (r"^(inch|inches|in_i)$", "in"),
        (r"^mg/ml", "g/l"),
        (r"^ug/ml", "mg/l"),
        (r"^ng/ml", "ug/l"),
        (r"^pg/ml", "ng/l"),
        (r"^mu/ml", "u/l"),
        (r"^uu/ml", "mu/l"),
        (r"m(\^|\*)2$", "m2"),
        (r"/(mm[\^*]?3|cumm|cmm|mcl|microl)$", "/ul"),
        (r"(#|cells|^1)/", "/"),
        (r"^[x*]?10(\^|\*\*?|e)?(3|6|9|12)/", r"10*\2/"),
        (r"^((10\*3|k|th|thou|thous|x?1000)/ul|/nl)$", "10*9/l"),
        (r"^((10\*6|m|mil|mill|million)/ul|/pl|t/l)$", "10*12/l"),
        (r"^10\*6/l$", "/ul"),
    ]
]
# Replaced before NFKC, which would turn the ordinal sign that often stands for a degree into the letter o.
_LOOKALIKES = str.maketrans(
    {
        "\N{MASCULINE ORDINAL INDICATOR}": "°",
        "\N{RING ABOVE}": "°",
        "\N{MICRO SIGN}": "u",
        "\N{GREEK SMALL LETTER MU}": "u",
        "\N{MULTIPLICATION SIGN}": "x",
        "\N{SUPERSCRIPT MINUS}": "-",
    }
)


def name_key(name: str) -> str:
    """Letters and digits in lower case. `%` and `#` stay, since they tell a share from a count."""
    return re.sub(r"[^\w%#]|_", "", unicodedata.normalize("NFKC", name).casefold())


@cache
def unit_key(unit: str) -> str:
    """One key for spellings of the same quantity: `K/uL`, `x10E9/L` and `10^3/mm3` all give `10*9/l`."""
    key = re.sub(r"[\s.]", "", unicodedata.normalize("NFKC", html.unescape(unit).translate(_LOOKALIKES)))
    if key in _BY_CASE:
        return _BY_CASE[key]
    key = key.casefold()
    for pattern, replacement in _UNIT_RULES:
        key = pattern.sub(replacement, key)
    return key
