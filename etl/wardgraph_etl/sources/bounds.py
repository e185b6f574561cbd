"""Results beyond the range of a test, such as <0.01. Every reader takes one as its number, and counts it.

Each function takes SQL for a text, and returns SQL.
"""

BOUND_NOTE = "a bound such as <0.01, taken as its number"

_SIGN = r"(?i)^(?:[<>]=?|[≤≥]|(?:less|greater) than) *"


def is_bound(text: str) -> str:
    """Test whether the text starts with the sign of a bound."""
    return f"regexp_matches({text}, '{_SIGN}')"


def without_sign(text: str) -> str:
    """Remove the sign of a bound from the start of the text. Any other text stays as it is."""
    return f"regexp_replace({text}, '{_SIGN}', '')"
