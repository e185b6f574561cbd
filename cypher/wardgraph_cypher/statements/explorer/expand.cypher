// A branch a type, so that a hub costs no more than any node. Series, vectors, weights and past risks are left out.
MATCH (n) WHERE elementId(n) = $id
CALL (n) {
  MATCH (n)-[r:IS_A]->(o) RETURN o, r LIMIT $limit
  UNION ALL MATCH (n)-[r:HAD_STAY]-(o) RETURN o, r LIMIT $limit
  UNION ALL MATCH (n)-[r:OUTCOME]-(o) RETURN o, r LIMIT $limit
  UNION ALL MATCH (n)-[r:IN_UNIT]-(o) RETURN o, r LIMIT $limit
  UNION ALL MATCH (n)-[r:INDICATES]-(o) RETURN o, r LIMIT $limit
  UNION ALL MATCH (n)-[r:HAS_PHENOTYPE]-(o) RETURN o, r LIMIT 20 * $limit
  UNION ALL MATCH (n)<-[r:IS_A]-(o) RETURN o, r LIMIT $limit
  UNION ALL MATCH (n)-[r:REPLACED_BY]-(o) RETURN o, r LIMIT $limit
  UNION ALL MATCH (n)-[r:ANNOTATED_WITH]-(o) RETURN o, r LIMIT $limit
  UNION ALL MATCH (n)-[r:DIAGNOSED]-(o) RETURN o, r LIMIT $limit
  UNION ALL MATCH (n)-[r:COUNTS_AS]-(o) RETURN o, r LIMIT $limit
  UNION ALL MATCH (n)-[r:HAS_COMORBIDITY]-(o) RETURN o, r LIMIT $limit
  UNION ALL MATCH (n)-[r:IN_COHORT]-(o) RETURN o, r LIMIT $limit
  UNION ALL MATCH (n)-[r:LATEST_RISK]-(o) RETURN o, r LIMIT $limit
  UNION ALL MATCH (n)-[r:SCORED_BY]-(o) RETURN o, r LIMIT $limit
  UNION ALL MATCH (n)-[r:DRIVEN_BY]-(o) RETURN o, r LIMIT $limit
  UNION ALL MATCH (n)-[r:HAS_ALERT]-(o) RETURN o, r LIMIT $limit
  UNION ALL MATCH (n)-[r:RAISED_BY]-(o) RETURN o, r LIMIT $limit
}
RETURN n, o, r
