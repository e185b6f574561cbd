MATCH (e:Embedding {kind: $kind})
WHERE e.finished_at IS NOT NULL
RETURN e.id AS id, e.settings AS settings
ORDER BY e.finished_at DESC
LIMIT 1
