// One wide row a stay, of plain numbers: the driver's cost is per record and per temporal value.
UNWIND $ids AS id
MATCH (p:Patient)-[:HAD_STAY]->(s:Stay {id: id})
RETURN id, p.source_id AS patient, s.admitted_at.epochMillis AS admitted_at, s.ended_at.epochMillis AS ended_at,
       head([(s)-[:OUTCOME]->(o) | o.id]) AS outcome,
       s.age AS age, s.sex AS sex, s.race AS race, s.height AS height, s.weight AS weight,
       coalesce(s.icu_recorded, s.dataset IN $with_icu_records) AS icu_recorded,
       [(s)-[r:IN_UNIT]->(u) | [r.start.epochMillis, r.end.epochMillis, u.id]] AS units,
       [(s)-[r:HAS_COMORBIDITY]->(c) WHERE r.known_at IS NOT NULL | [c.id, r.known_at.epochMillis]] AS comorbidities,
       CASE WHEN $values THEN [(s)-[:MEASURED]->(x) | [x.feature, x.chunk, x.times, x.known, x.values]] ELSE [] END
         AS series
