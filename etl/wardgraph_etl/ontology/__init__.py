"""The Human Phenotype Ontology and its disease annotations, from their files into the graph."""

from wardgraph_etl.ontology.files import bundled
from wardgraph_etl.ontology.loading import OntologyReport, load_hpo
from wardgraph_etl.ontology.lookup import current_term, require_ontology
from wardgraph_etl.ontology.release import PHENOTYPIC_ABNORMALITY

__all__ = ["PHENOTYPIC_ABNORMALITY", "OntologyReport", "bundled", "current_term", "load_hpo", "require_ontology"]
