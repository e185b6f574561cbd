"""phenotype.hpoa: the phenotypes that each disease shows."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from operator import itemgetter

import pandas as pd

from wardgraph_cypher.errors import InputError
from wardgraph_etl.ontology.files import TextFile
from wardgraph_etl.ontology.formats import term_id
from wardgraph_etl.ontology.release import Release

DROPPED_COLUMNS = ["reason", "rows", "example"]

_COLUMNS = ("database_id", "disease_name", "qualifier", "hpo_id", "frequency", "aspect")
# HP:0040285 is the frequency "Excluded".
_NEVER = re.compile(r"0+/\d+|0+(\.0*)? ?%|HP:0040285")


@dataclass(frozen=True)
class Annotations:
    """`diseases` has the name and the live terms of each. Every one of `rows` is a term there, or is in `dropped`."""

    diseases: dict[str, tuple[str, set[str]]]
    rows: int
    dropped: pd.DataFrame


def read_annotations(file: TextFile, release: Release) -> Annotations:
    lines = file.text.split("\n")
    start, header = _header(file, lines)
    pick = itemgetter(*(header.index(_key(column)) for column in _COLUMNS))
    current = cache(lambda spelling: release.current(term_id(spelling) or ""))
    diseases: dict[str, tuple[str, set[str]]] = {}

    def store(cells: list[str]) -> str | None:
        """Keep a row, or say why not."""
        if len(cells) != len(header):
            return "wrong number of columns"
        disease, name, qualifier, spelling, frequency, aspect = map(_unquoted, pick(cells))
        if not disease:
            return "no disease id"
        if aspect.upper() != "P":
            return "not the phenotype aspect"
        if qualifier.upper() == "NOT":
            return "qualified with NOT"
        if _NEVER.fullmatch(frequency):
            return "frequency of zero"
        if not (term := current(spelling)):
            return "obsolete term with no replacement" if term_id(spelling) in release.terms else "unknown term"
        _, terms = diseases.setdefault(disease, (name or disease, set()))
        if term in terms:
            return "repeats a disease and term"
        terms.add(term)
        return None

    counts: Counter[str | None] = Counter()
    examples: dict[str | None, int] = {}
    for number, line in enumerate(lines[start:], start + 1):
        if line.strip() and not line.startswith("#"):
            reason = store(line.split("\t"))
            counts[reason] += 1
            examples.setdefault(reason, number)
    if not diseases:
        raise InputError(f"{file.path} has no phenotype annotation with a term of HPO {release.name}.")
    dropped = [
        (reason, rows, f"{file.path.name}:{examples[reason]}") for reason, rows in counts.most_common() if reason
    ]
    return Annotations(diseases, counts.total(), pd.DataFrame(dropped, columns=DROPPED_COLUMNS))


def _header(file: TextFile, lines: list[str]) -> tuple[int, list[str]]:
    """The header's line number and columns. Older files spell it `#DatabaseID`, as if it were a comment."""
    for number, line in enumerate(lines, 1):
        header = [_key(cell) for cell in line.split("\t")]
        if all(_key(column) in header for column in _COLUMNS):
            return number, header
        if line.strip() and not line.startswith("#"):
            break
    raise InputError(f"{file.path} is not a phenotype.hpoa: it needs a header with {', '.join(_COLUMNS)}.")


def _unquoted(cell: str) -> str:
    """A spreadsheet puts quotes round a cell that has a comma."""
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if cell.startswith('"') and cell.endswith('"') else cell


def _key(column: str) -> str:
    return re.sub("[^a-z]", "", column.lower())
