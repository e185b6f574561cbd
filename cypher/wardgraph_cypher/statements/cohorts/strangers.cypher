UNWIND $ids AS id
WITH id WHERE NOT EXISTS { (:Stay {id: id}) }
RETURN id LIMIT 1
