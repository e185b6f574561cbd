UNWIND $ids AS id
MATCH (:Stay {id: id})<-[:HAD_STAY]-(p)
MATCH (p)-[:HAD_STAY]->(s)
RETURN collect(DISTINCT s.id) AS ids
