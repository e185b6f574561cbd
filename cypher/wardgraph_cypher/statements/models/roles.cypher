MATCH (d:Dataset)
WHERE size(d.promotions) > 0 OR d.shadow IS NOT NULL OR d.scored_by IS NOT NULL
RETURN d.id AS dataset, d.model AS model, d.shadow AS shadow, last(d.alert_rates) AS alert_rate,
       size(d.promotions) AS promotions, d.scored_by AS scored_by
ORDER BY dataset
