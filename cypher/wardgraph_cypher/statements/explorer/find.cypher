UNWIND $stays AS id MATCH (n:Stay {id: id}) RETURN n
UNION UNWIND $terms AS id MATCH (n:Term {id: id}) RETURN n
UNION UNWIND $features AS id MATCH (n:Feature {id: id}) RETURN n
UNION UNWIND $models AS id MATCH (n:Model {id: id}) RETURN n
