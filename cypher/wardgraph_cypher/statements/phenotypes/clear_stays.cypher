UNWIND $ids AS id
MATCH (:Stay {id: id})-[episode:HAS_PHENOTYPE]->()
DELETE episode
