MATCH (o:Ontology {id: 'hp'})
RETURN o.release AS release,
       COUNT { (:Term {obsolete: false}) } AS terms,
       COUNT { (:Term {obsolete: true}) } AS obsolete_terms,
       COUNT { ()-[:IS_A]->() } AS is_a_links,
       COUNT { ()-[:REPLACED_BY]->() } AS replacements,
       COUNT { (:Disease) } AS diseases,
       COUNT { ()-[:ANNOTATED_WITH]->() } AS annotations
