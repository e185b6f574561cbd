WITH COLLECT { MATCH (run:Run {unfinished: true}) RETURN head([(run)-[:LOADED]->(d) | d]) } AS loading
MATCH (d:Dataset)
RETURN d.id AS id, d.source AS source, d.population AS population, d.relative AS relative,
       d.simulated AS simulated, d.mapping AS mapping, d IN loading AS loading, d.deleting IS NOT NULL AS deleting,
       // Release 0.1.0 did not store this.
       CASE WHEN d.icu_recorded IS NULL THEN EXISTS { (:Stay {dataset: d.id})-[:IN_UNIT]->() }
            ELSE d.icu_recorded END AS icu_recorded
ORDER BY id
