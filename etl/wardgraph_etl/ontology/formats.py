"""OBO and OBO Graphs JSON, each read into the same terms, just as the file states them."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import pronto
from pydantic import BaseModel, Field, ValidationError

from wardgraph_cypher.errors import InputError
from wardgraph_etl.ontology.files import TextFile

_ID = re.compile(r"(?:https?://purl\.obolibrary\.org/obo/|obo:)?HP[:_](\d+)")
_REPLACED_BY, _REASON, _MERGED = "IAO_0100001", "IAO_0000231", "IAO_0000227"


@dataclass
class Term:
    id: str
    name: str
    definition: str | None = None
    obsolete: bool = False
    synonyms: set[str] = field(default_factory=set)
    alt_ids: set[str] = field(default_factory=set)
    parents: set[str] = field(default_factory=set)
    replaced_by: set[str] = field(default_factory=set)
    consider: set[str] = field(default_factory=set)


def term_id(spelling: str) -> str | None:
    """HP:0030261, however it is spelled. None for an id from outside the HPO."""
    return f"HP:{match[1]}" if (match := _ID.fullmatch(spelling.strip())) else None


def read_terms(file: TextFile) -> tuple[str, dict[str, Term]]:
    """The file's version, and its HPO terms by id."""
    start = file.text.lstrip()[:1]
    if start == "<":
        raise InputError(f"{file.path} is XML or a web page. Load the release's hp.obo or hp.json.")
    if not re.match(r"\s*(\{|format-version:|\[Term|\[Typedef)", file.text):
        raise InputError(f"{file.path} is damaged or is not an ontology: OBO starts with format-version, JSON with {{.")
    try:
        return _read_json(file.text) if start == "{" else _read_obo(file.text)
    except ValidationError as error:
        first = error.errors()[0]
        cause = " ".join([".".join(map(str, first["loc"])), first["msg"]]).strip()
    except (SyntaxError, ValueError, KeyError, OSError) as error:
        cause = str(error).partition("\n")[0]
    raise InputError(f"{file.path} is damaged or is not an ontology: {cause}")


def _ids(spellings: Iterable[str]) -> set[str]:
    return set(filter(None, map(term_id, spellings)))


def _read_obo(text: str) -> tuple[str, dict[str, Term]]:
    with warnings.catch_warnings(action="ignore"):
        # An open file and no import depth keep pronto off the network.
        ontology = pronto.Ontology(io.BytesIO(f"{text}\n".encode()), import_depth=0, threads=1, encoding="utf-8")
    terms = {
        key: Term(
            id=key,
            name=(term.name or "").strip() or key,
            definition=str(term.definition) if term.definition else None,
            obsolete=term.obsolete,
            synonyms={synonym.description for synonym in term.synonyms},
            alt_ids=_ids(term.alternate_ids),
            parents=_ids(parent.id for parent in term.superclasses(distance=1, with_self=False)),
            # pronto's public `ids` looks each one up, and fails on a target that is misspelled or absent.
            replaced_by=_ids(term.replaced_by._ids),
            consider=_ids(term.consider._ids),
        )
        for term in ontology.terms()
        if (key := term_id(term.id))
    }
    return (ontology.metadata.data_version or "").strip(), terms


class _Value(BaseModel):
    pred: str | None = None
    val: str = ""


class _Meta(BaseModel):
    version: str | None = None
    definition: _Value | None = None
    deprecated: bool = False
    synonyms: list[_Value] = Field(default_factory=list)
    properties: list[_Value] = Field(default_factory=list, alias="basicPropertyValues")


class _Node(BaseModel):
    id: str
    lbl: str | None = None
    type: str | None = None
    meta: _Meta | None = None


class _Edge(BaseModel):
    sub: str
    pred: str
    obj: str


class _Graph(BaseModel):
    meta: _Meta | None = None
    nodes: list[_Node] = Field(default_factory=list)
    edges: list[_Edge] = Field(default_factory=list)


class _Document(BaseModel):
    graphs: list[_Graph] = Field(min_length=1)


def _read_json(text: str) -> tuple[str, dict[str, Term]]:
    """Not through pronto, which invents a term for each unknown parent."""
    graph = _Document.model_validate_json(text).graphs[0]
    parents: defaultdict[str | None, set[str]] = defaultdict(set)
    for edge in graph.edges:
        if edge.pred == "is_a":
            parents[term_id(edge.sub)] |= _ids([edge.obj])
    terms: dict[str, Term] = {}
    merged: list[tuple[str, str]] = []
    for node in graph.nodes:
        if not (key := term_id(node.id)) or node.type not in (None, "CLASS"):
            continue
        meta = node.meta or _Meta()
        values = defaultdict(list)
        for value in meta.properties:
            values[re.split("[#/]", value.pred or "")[-1]].append(value.val)
        replaced_by = _ids(values[_REPLACED_BY])
        if not node.lbl and any(reason.endswith(_MERGED) for reason in values[_REASON]):
            # What OBO writes as an alt_id, OWL tools may also write as a nameless node.
            merged += [(key, target) for target in replaced_by]
            continue
        terms[key] = Term(
            id=key,
            name=node.lbl or key,
            definition=(meta.definition.val or None) if meta.definition else None,
            obsolete=meta.deprecated,
            synonyms={synonym.val for synonym in meta.synonyms},
            alt_ids=_ids(values["hasAlternativeId"]),
            parents=parents[key],
            replaced_by=replaced_by,
            consider=_ids(values["consider"]),
        )
    for key, target in merged:
        if target in terms:
            terms[target].alt_ids.add(key)
    return (graph.meta and graph.meta.version) or "", terms
