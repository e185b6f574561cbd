// Which past patients are like this one, and how did they do? By the skip-gram embedding in use.
// $stay: stay The stay, as dataset/source id; it may be open, or newer than the embedding
// $at: time? Use only what was known of the stay by then; by default, everything
// $limit: integer=10 How many rows
MATCH (e:Embedding {name: 'skipgram', in_use: true})
MATCH (s:Stay {id: $stay})-[r:HAS_PHENOTYPE|HAS_COMORBIDITY]->(concept)
WHERE $at IS NULL OR r.known_at <= datetime($at)
WITH DISTINCT e, s, concept
MATCH (concept)-[:HAS_VECTOR]->(v:Vector {embedding: e.id} WHERE v.share IS NOT NULL)
WITH e, s, collect(v.share) AS shares
WITH e, s, [i IN range(0, e.dimension - 1) | reduce(total = 0.0, share IN shares | total + share[i])] AS vector
WHERE any(x IN vector WHERE x <> 0)
CALL db.index.vector.queryNodes(e.index, $limit + 200, vector) YIELD node, score
MATCH (other:Stay)-[:HAS_VECTOR]->(node)
WHERE other.patient <> s.patient
RETURN other.id AS stay, 2 * score - 1 AS cosine, head([(other)-[:OUTCOME]->(o) | o.id]) AS outcome,
       other.age AS age, other.sex AS sex, other.simulated AS simulated
ORDER BY cosine DESC, stay
LIMIT $limit
