CALL db.awaitIndex($index, 86400)
