MATCH (s:Stay {dataset: $dataset})
WHERE s.withdrawn IS NULL
RETURN count(DISTINCT s.patient) AS patients, count(s) AS stays, sum(COUNT { (s)-[:IN_UNIT]->() }) AS unit_visits,
       sum(size([(s)-[:OUTCOME]->(o) WHERE o.id = 'death' | o])) AS deaths,
       count(CASE WHEN s:Open THEN 1 END) AS open_stays
