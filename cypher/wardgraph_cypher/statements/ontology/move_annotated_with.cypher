// A disease that has both the old term and its replacement ends with one annotation.
MATCH (old:Term)-[:REPLACED_BY]->(new:Term)
MATCH (old)<-[link:ANNOTATED_WITH]-(source:Disease)
WITH source, link, new LIMIT $limit
MERGE (source)-[:ANNOTATED_WITH]->(new)
DELETE link
RETURN count(*) AS moved
