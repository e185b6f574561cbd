MATCH (v:Vector {embedding: $id})
WITH v LIMIT $limit
DETACH DELETE v
RETURN count(*) AS deleted
