MATCH (old:Term)-[:REPLACED_BY]->(new:Term)
MATCH (old)<-[link:HAS_PHENOTYPE]-(source:Stay)
WITH source, link, new LIMIT $limit
CREATE (source)-[copy:HAS_PHENOTYPE]->(new)
SET copy = properties(link)
DELETE link
RETURN count(*) AS moved
