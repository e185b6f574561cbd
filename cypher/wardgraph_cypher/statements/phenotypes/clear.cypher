UNWIND $rows AS row
MATCH (:Stay {id: row[0]})-[episode:HAS_PHENOTYPE {feature: row[1]}]->()
DELETE episode
