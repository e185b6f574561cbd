CREATE CONSTRAINT vector_key IF NOT EXISTS FOR (n:Vector) REQUIRE (n.embedding, n.type, n.key) IS UNIQUE;
CREATE INDEX vector_embedding IF NOT EXISTS FOR (n:Vector) ON (n.embedding);
