// `promotions` and `alert_rates` are a stack, so that each promotion can be undone.
MATCH (d:Dataset {id: $dataset})
SET d._lock = true REMOVE d._lock
WITH d WHERE coalesce(d.model <> $model OR last(d.alert_rates) <> $alert_rate, true)
SET d.promotions = coalesce(d.promotions, []) + $model, d.alert_rates = coalesce(d.alert_rates, []) + $alert_rate,
    d.model = $model, d.shadow = nullIf(d.shadow, $model)
