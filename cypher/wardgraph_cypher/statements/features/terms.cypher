MATCH (f:Feature)
RETURN f.id AS feature, [(f)-[r:INDICATES]->(t:Term {obsolete: false}) | [r.direction, r.threshold, t.id]] AS indications
