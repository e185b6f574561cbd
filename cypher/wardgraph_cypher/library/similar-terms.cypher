// Which HPO terms are like this one? By the TransE embedding in use.
// $term: term The HPO id, such as HP:0001919
// $limit: integer=10 How many rows
MATCH (e:Embedding {name: 'transe', in_use: true})
MATCH (:Term {id: $term})-[:HAS_VECTOR]->(own:Vector {embedding: e.id})
// The index is approximate, and finds more of the true neighbours when it is asked for more.
CALL db.index.vector.queryNodes(e.index, $limit + 200, own.values) YIELD node, score
MATCH (t:Term)-[:HAS_VECTOR]->(node)
WHERE node <> own
RETURN t.id AS term, t.name AS name, 2 * score - 1 AS cosine
ORDER BY cosine DESC
LIMIT $limit
