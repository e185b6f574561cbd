MATCH (v:Vector {embedding: $id})
WHERE v.share IS NOT NULL
RETURN v.type AS type, v.key AS key, v.share AS share
