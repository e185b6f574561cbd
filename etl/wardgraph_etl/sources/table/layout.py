"""A sheet with the meaning of each of its columns, and the questions that it leaves open."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from wardgraph_cypher.errors import InputError, unknown
from wardgraph_etl.sources.table.files import Sheet
from wardgraph_etl.sources.table.mapping import Column, FileRule
from wardgraph_etl.spelling import name_key

DESCRIPTORS = ("admitted_at", "born_at", "age", "sex", "race", "ethnicity", "height", "weight")
ENDINGS = ("outcome", "ended_at", "died_at")
# The roles of everything that is a fact about a stay, and not a measurement.
FACTS = (*DESCRIPTORS, *ENDINGS, "care_unit", "diagnosis")

IGNORE = Column(role="ignore")

Section = Literal["columns", "names"]


@dataclass(frozen=True)
class Question:
    """Something that only the user can settle. `places` are its columns, and `key` is the mapping's key for it."""

    text: str
    places: tuple[int, ...] = ()
    key: str | None = None


@dataclass(frozen=True)
class Choice:
    """The answers that a draft offers for a column or a name. It fills in a `proposal`, and none of the others."""

    answers: list[Column]
    proposal: Column | None = None


@dataclass(eq=False)
class Layout:
    """A sheet, and the meaning of each of its columns, by place. `table` is where its rows are in DuckDB."""

    sheet: Sheet
    rule: FileRule
    table: str
    columns: dict[int, Column] = field(default_factory=dict)
    # The columns whose meaning the mapping does not state.
    guessed: set[int] = field(default_factory=set)
    # The columns that say the same as another, into which they have been merged.
    merged: set[int] = field(default_factory=set)
    # For a column of values, the column that holds their units.
    unit_columns: dict[int, int] = field(default_factory=dict)
    # SQL for the roles that the mapping fills without a column.
    derived: dict[str, str] = field(default_factory=dict)
    units_row: bool = False
    decimal: str | None = None
    questions: list[Question] = field(default_factory=list)
    choices: dict[tuple[Section, str], Choice] = field(default_factory=dict)
    # The names in a long sheet that are no feature's, commonest first.
    unknown_names: list[str] = field(default_factory=list)

    def ask(self, text: str, places: Iterable[int] = (), key: str | None = None) -> None:
        """Note a question. Reading goes on, so that the user gets all of them at once, and nothing is loaded."""
        question = Question(text, tuple(places), key)
        if question not in self.questions:
            self.questions.append(question)

    def ask_if(self, place: int, doubt: str, role: str) -> None:
        """Ask whether a column that is not read has a role. `doubt` says why it may, and follows the column's name."""
        self.ask(f'{self.sheet.name}: {self.named([place])} {doubt}. Set it to "{role}" or "ignore".', [place])
        self.offer(place, Column(role=role), IGNORE)

    def offer(self, place: int, *answers: Column) -> None:
        """Note the answers that the draft should offer for a column."""
        self.choices["columns", self.sheet.header[place]] = Choice(list(answers))

    def places(self, role: str | None) -> list[int]:
        """Return the columns that have a role. Those with None hold the measurements of a wide sheet."""
        return [place for place, column in self.columns.items() if column.role == role]

    def has(self, *roles: str) -> bool:
        """Say whether the sheet has any of these roles."""
        return any(self.places(role) or role in self.derived for role in roles)

    def cell(self, role: str) -> str:
        """Return SQL for the role's cell."""
        return next((f"c{place}" for place in self.places(role)), self.derived.get(role, "NULL::TEXT"))

    def unit(self, role: str) -> str | None:
        """Return the unit of the role's column."""
        return next((self.columns[place].unit for place in self.places(role)), None)

    def header(self, role: str) -> str:
        """Return the name of the role's column, or "" if there is none."""
        return next((self.sheet.header[place] for place in self.places(role)), "")

    def is_guessed(self, role: str) -> bool:
        """Say whether a column has this role only because of its name."""
        return bool(self.guessed.intersection(self.places(role)))

    def named(self, places: Iterable[int]) -> str:
        """Name some columns for a message."""
        return " and ".join(repr(self.sheet.header[place]) for place in places)

    def head(self, place: int) -> list[str]:
        """Return the filled cells of a column's first rows."""
        rows = self.sheet.head[1:] if self.units_row else self.sheet.head
        return [row[place].strip() for row in rows if place < len(row) and row[place].strip()]

    def holds_only_numbers(self, place: int) -> bool:
        """Say whether a column's first rows have something in them, and no letter."""
        head = " ".join(self.head(place))
        return bool(head) and not re.search(r"[^\W\d]", re.sub("NaN?", "", head))

    def place_of(self, name: str) -> int:
        """Return the place of a column that the mapping names."""
        keys = [name_key(column) for column in self.sheet.header]
        if name_key(name) not in keys:
            raise InputError(f"The mapping of {self.sheet.name}: {unknown('column', name, self.sheet.header)}")
        return keys.index(name_key(name))

    @property
    def cells(self) -> str:
        """The table of the sheet's cells, before any row is left out."""
        return f"{self.table}_cells"

    @property
    def facts(self) -> str:
        """The sheet's rows with a stay each. A row about a patient is there once for each of that patient's stays."""
        return f"{self.table}_facts"

    @property
    def is_long(self) -> bool:
        """Whether each row holds one measurement, with its name."""
        return self.has("feature", "value")

    @property
    def measures(self) -> list[int]:
        """The columns that hold measurements."""
        return self.places("value") + self.places(None)

    @property
    def features(self) -> list[int]:
        """The columns of a wide sheet that hold a known feature."""
        return [place for place in self.places(None) if self.columns[place].feature]

    @property
    def unknown(self) -> list[int]:
        """The named columns that were not recognised, and to which the mapping gives no meaning."""
        known = {place for place, column in self.columns.items() if column.role or column.feature}
        known |= {*self.unit_columns.values(), *self.merged}
        return sorted(self.guessed - known)
