MATCH (d:Dataset)
RETURN d.id AS id, d.source AS source, d.population AS population, d.relative AS relative,
       d.simulated AS simulated, d.mapping AS mapping,
       NOT EXISTS { (d)<-[:LOADED]-(run:Run) WHERE run.finished_at IS NULL } AS ready
ORDER BY id
