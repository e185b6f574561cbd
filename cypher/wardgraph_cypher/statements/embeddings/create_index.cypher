CREATE VECTOR INDEX $index IF NOT EXISTS FOR (v:$index) ON v.values
OPTIONS {indexConfig: {
  `vector.similarity_function`: 'cosine', `vector.quantization.enabled`: false, `vector.hnsw.ef_construction`: 48
}}
