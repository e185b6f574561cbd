// A load is identified by its inputs, so running it again finishes the same run.
MERGE (d:Dataset {id: $dataset})
ON CREATE SET d += $properties
SET d.mapping = coalesce($mapping, d.mapping), d.icu_recorded = coalesce(d.icu_recorded, $icu_recorded)
MERGE (run:Run {id: $run})
ON CREATE SET run.kind = 'load', run.started_at = datetime({epochMillis: $now})
MERGE (run)-[:LOADED]->(d)
// The inbox finishes its own loads, and no one file may put a ward out of use.
SET run.unfinished = CASE WHEN NOT $live THEN true END
RETURN run.finished_at IS NOT NULL AS repeat, d.icu_recorded AS icu_recorded
