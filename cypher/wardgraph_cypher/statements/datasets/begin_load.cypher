// A load is identified by its inputs, so running it again finishes the same run.
MERGE (d:Dataset {id: $dataset})
ON CREATE SET d += $properties
// A load that reads all of a dataset's files again is as its first.
SET d += CASE WHEN $afresh THEN $properties ELSE {} END,
    d += CASE WHEN $afresh THEN {icu_recorded: null, settled_units: null} ELSE {} END
SET d.mapping = coalesce($mapping, d.mapping), d.icu_recorded = coalesce(d.icu_recorded, $icu_recorded)
WITH d, EXISTS { (:Run {id: $run}) } AS again
MERGE (run:Run {id: $run})
ON CREATE SET run.kind = 'load', run.started_at = datetime({epochMillis: $now}), run.files = $files,
              run.joint_files = nullIf($joint_files, []),
              run.arrival = CASE WHEN $arrival IS NOT NULL THEN datetime({epochMillis: $arrival}) END
MERGE (run)-[:LOADED]->(d)
// The inbox finishes its own loads, and no one file may put a ward out of use.
SET run.unfinished = CASE WHEN $arrival IS NULL THEN true END
RETURN run.finished_at IS NOT NULL AS repeat, again, d {
  .id, .source, .population, .relative, .simulated, .mapping, .icu_recorded,
  loading: true, deleting: d.deleting IS NOT NULL
} AS dataset
