MATCH (old:Term)-[:REPLACED_BY]->(new:Term)
MATCH (old)<-[link:INDICATES|HAS_PHENOTYPE|ANNOTATED_WITH]-()
RETURN type(link) AS relationship, old.id AS term, new.id AS replacement, new.name AS name, count(*) AS count
ORDER BY relationship DESC, count DESC, term
