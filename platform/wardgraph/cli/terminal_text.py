"""Text that every printed result shares."""

SIMULATED = "SIMULATED DATA: this says nothing about real patients."


def printable(text: str) -> str:
    """Escape control characters, so that someone's data cannot drive the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
