"""Keys under which the many spellings of one name, or one unit, are equal."""

import re
import unicodedata
from functools import cache


def name_key(name: str) -> str:
    """Letters and digits in lower case. `%` and `#` stay, since they tell a share from a count."""
    return re.sub(r"[^\w%#]|_", "", unicodedata.normalize("NFKC", name).casefold())


@cache
def unit_key(unit: str) -> str:
    return re.sub(r"[\s.]", "", unicodedata.normalize("NFKC", unit).casefold()).replace(
        "\N{GREEK SMALL LETTER MU}", "u"
    )
