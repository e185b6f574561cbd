CALL () { MATCH (n:Diagnosis) WHERE NOT EXISTS { (n)<-[:DIAGNOSED]-() } DETACH DELETE n }
CALL () { MATCH (n:Unit) WHERE NOT EXISTS { (n)<-[:IN_UNIT]-() } DELETE n }
