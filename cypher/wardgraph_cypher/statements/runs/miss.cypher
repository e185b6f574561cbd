UNWIND $ids AS id
MATCH (run:Run {id: id})
SET run.status = 'missed'
