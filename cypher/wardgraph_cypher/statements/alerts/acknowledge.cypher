MATCH (a:Alert {id: $id})
SET a.acknowledged_at = coalesce(a.acknowledged_at, datetime({epochMillis: $now}))
RETURN a.id AS id
