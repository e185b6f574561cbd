// Which features can show a phenotype under an HPO term, and beyond what value?
// $term: term The HPO id, such as HP:0003111
// $limit: integer=200 How many rows
MATCH (f:Feature)-[link:INDICATES]->(t)
WHERE EXISTS { (t)-[:IS_A*0..]->(above) WHERE above.id = $term }
RETURN f.id AS feature, link.direction AS direction, link.threshold AS threshold, f.unit AS unit, t.id AS term,
       t.name AS name
ORDER BY feature, direction LIMIT $limit
