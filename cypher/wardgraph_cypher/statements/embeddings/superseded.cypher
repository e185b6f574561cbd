MATCH (e:Embedding {id: $id}), (old:Embedding {name: e.name, in_use: false})
WHERE old.started_at <= e.started_at AND (old.index IS NOT NULL OR old.finished_at IS NULL)
RETURN old.id AS id, old.index AS index, old.finished_at IS NOT NULL AS finished
