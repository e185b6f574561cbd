// The lock keeps a deletion from beginning until this transaction ends.
MATCH (d:Dataset {id: $dataset})
SET d._lock = true REMOVE d._lock
WITH d WHERE d.deleting IS NULL
RETURN d.id AS id
