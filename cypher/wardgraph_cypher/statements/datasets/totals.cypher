MATCH (s:Stay {dataset: $dataset})
RETURN count(DISTINCT s.patient) AS patients, count(s) AS stays,
       count(CASE WHEN EXISTS { (s)-[:OUTCOME]->(:Outcome {id: 'death'}) } THEN 1 END) AS deaths,
       count(CASE WHEN s:Open THEN 1 END) AS open_stays
