MATCH (f:Feature)
RETURN f.id AS feature, [(f)-[:INDICATES]->(t:Term {obsolete: false}) | t.id] AS terms
