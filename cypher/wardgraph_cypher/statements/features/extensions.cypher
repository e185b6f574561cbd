MATCH (f:Feature)
WHERE f.extension IS NOT NULL
RETURN f.id AS id, f.extension AS extension
ORDER BY id
