MATCH (e:Embedding {name: $name, in_use: true})
RETURN e.id AS id, e.settings AS settings, coalesce(e.datasets, []) AS datasets
