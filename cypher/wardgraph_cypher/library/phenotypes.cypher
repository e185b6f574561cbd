// Which phenotype episodes has a stay had? The latest, oldest first.
// $stay: stay The stay, as dataset/source id
// $limit: integer=1000 How many rows
MATCH (s:Stay {id: $stay})-[e:HAS_PHENOTYPE]->(t)
WITH s, e, t ORDER BY e.onset DESC LIMIT $limit
RETURN t.id AS term, t.name AS name, e.feature AS feature, e.onset AS onset, e.end AS end, s.simulated AS simulated
ORDER BY onset, term
