MATCH (old:Term)-[:REPLACED_BY]->(new:Term)
MATCH (old)<-[link:INDICATES]-(source:Feature)
WITH source, link, new LIMIT $limit
CREATE (source)-[copy:INDICATES]->(new)
SET copy = properties(link)
DELETE link
RETURN count(*) AS moved
