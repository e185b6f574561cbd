// A receipt commits with its stay, so a stay that has none was written by a release that kept none.
UNWIND $ids AS id
MATCH (s:Stay {id: id})
WHERE NOT (s)-[:HAS_RECEIPT]->() AND s.withdrawn IS NULL
RETURN id
