// How many died, among the closed stays with each comorbidity? An association, and no more.
// $dataset: dataset The dataset
// $fewest: integer=10 Leave out those with fewer stays
// $limit: integer=50 How many rows
MATCH (s:Stay {dataset: $dataset})-[:OUTCOME]->(o)
WITH s, toInteger(o.id = 'death') AS died
UNWIND COLLECT { MATCH (s)-[:HAS_COMORBIDITY]->(n) RETURN DISTINCT n } AS n
WITH n, s.simulated AS simulated, count(*) AS stays, sum(died) AS deaths WHERE stays >= $fewest
RETURN n.id AS comorbidity, n.name AS name, stays, deaths, toFloat(deaths) / stays AS mortality, simulated
ORDER BY mortality DESC, comorbidity LIMIT $limit
