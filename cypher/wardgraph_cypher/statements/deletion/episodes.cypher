UNWIND $patients AS id
MATCH (:Patient {id: id})-[:HAD_STAY]->()-[episode:HAS_PHENOTYPE]->()
WITH episode LIMIT $limit
DELETE episode
RETURN count(*) AS deleted
