// The count makes a retry of this write do nothing.
MATCH (d:Dataset {id: $dataset})
SET d._lock = true REMOVE d._lock
WITH d WHERE size(d.promotions) = $promotions
SET d.model = d.promotions[-2]
SET d.promotions = d.promotions[..-1], d.alert_rates = d.alert_rates[..-1], d.shadow = nullIf(d.shadow, d.model)
