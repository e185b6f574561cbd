"""How datasets, models, patients and stays are identified."""

import re

from wardgraph_cypher.errors import InputError

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


def check_name(kind: str, name: str) -> None:
    """Names hold no slash, so that `dataset/source id` is never ambiguous."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a {kind}: use up to 64 letters, digits, '_', '.' or '-', "
            "starting with a letter or digit."
        )


def key_prefix(dataset: str) -> str:
    """What precedes the source id in the `id` of a patient or stay."""
    return f"{dataset}/"
