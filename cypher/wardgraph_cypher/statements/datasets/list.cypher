MATCH (d:Dataset)
RETURN d.id AS id, d.source AS source, d.population AS population, d.relative AS relative,
       d.simulated AS simulated, d.mapping AS mapping,
       EXISTS { (d)<-[:LOADED]-(:Run {unfinished: true}) } AS loading, d.deleting IS NOT NULL AS deleting
ORDER BY id
