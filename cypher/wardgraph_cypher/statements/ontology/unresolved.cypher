MATCH (t:Term {obsolete: true})
WHERE NOT (t)-[:REPLACED_BY]->()
RETURN t.id AS term, t.name AS name, coalesce(t.consider, []) AS consider,
       COUNT { (t)<-[:INDICATES|HAS_PHENOTYPE|ANNOTATED_WITH]-() } AS relationships
ORDER BY relationships DESC, size(consider) DESC, term
