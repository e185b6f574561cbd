WITH COLLECT { MATCH (run:Run {unfinished: true}) RETURN head([(run)-[:LOADED]->(d) | d]) } AS loading
MATCH (d:Dataset)
RETURN d.id AS id, d.source AS source, d.population AS population, d.relative AS relative,
       d.simulated AS simulated, d.mapping AS mapping, d IN loading AS loading, d.deleting IS NOT NULL AS deleting
ORDER BY id
