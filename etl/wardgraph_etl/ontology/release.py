"""One release of the HPO: its terms, checked, and the live term that each id stands for."""

import re
from collections import defaultdict
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.graph import Row
from wardgraph_etl.ontology.files import TextFile, bundled
from wardgraph_etl.ontology.formats import Term, read_terms

PHENOTYPIC_ABNORMALITY = "HP:0000118"


class Release:
    def __init__(self, file: TextFile) -> None:
        version, self.terms = read_terms(file)
        self.name = version.rpartition("releases/")[2].partition("/")[0] or "unknown"
        if PHENOTYPIC_ABNORMALITY not in self.terms:
            raise InputError(f"{file.path} is not the HPO: it has no term {PHENOTYPIC_ABNORMALITY}.")
        self._owners: defaultdict[str, set[str]] = defaultdict(set)
        for term in self.terms.values():
            for alt_id in term.alt_ids - {term.id}:
                self._owners[alt_id].add(term.id)
        for term in self.terms.values():
            if missing := [key for key in term.parents if key not in self.terms]:
                raise InputError(f"{file.path} is damaged: it lacks {min(missing)}, a parent of {term.id}.")
        try:
            TopologicalSorter({key: self._parents(term) for key, term in self.terms.items()}).prepare()
        except CycleError as error:
            raise InputError(f"{file.path} is damaged: is-a runs in a circle, {' > '.join(error.args[1])}.") from None

    def current(self, key: str) -> str | None:
        """The live term that an id stands for, unless there is none or there are several."""
        seen = set()
        while key not in self.terms or self.terms[key].obsolete:
            successors = self._successors(key)
            if len(successors) != 1 or key in seen:
                return None
            seen.add(key)
            [key] = successors
        return key

    def is_bundled(self) -> bool:
        """Whether this is the whole of the bundled release, in whichever format."""
        text = bundled("hp.obo").read_text(encoding="utf-8")
        if f"releases/{self.name}\n" not in text[:1_000]:
            return False
        return self.terms.keys() == set(re.findall(r"\[Term\]\nid: (\S+)", text))

    def rows(self) -> list[Row]:
        """The terms as they are stored. An obsolete term has one live replacement, or candidates to consider."""
        rows = []
        for key, term in sorted(self.terms.items()):
            current = self.current(key)
            rows.append(
                {
                    "id": key,
                    "name": term.name,
                    "definition": term.definition,
                    "obsolete": term.obsolete,
                    "synonyms": sorted(term.synonyms),
                    "alt_ids": sorted(alt for alt in term.alt_ids - {key} if self.current(alt) == current),
                    "parents": self._parents(term),
                    "replacement": current if term.obsolete else None,
                    "consider": None if current else self._live(term.consider | term.replaced_by | self._owners[key]),
                }
            )
        return rows

    def _successors(self, key: str) -> set[str]:
        # A term that lists an id as its own outranks that id's `replaced_by`.
        if owners := self._owners.get(key):
            return {owner for owner in owners if not self.terms[owner].obsolete} or owners
        return self.terms[key].replaced_by if key in self.terms else set()

    def _parents(self, term: Term) -> list[str]:
        return [] if term.obsolete else self._live(term.parents)

    def _live(self, keys: Iterable[str]) -> list[str]:
        return sorted(set(filter(None, map(self.current, keys))))
