"""Files to graph: the ontology, the sources, the feature catalogue and the cleaning."""
