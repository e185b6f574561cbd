// The value that stands for each feature and measured time of the stay `s`, with the `rivals` that it outranks.
// `features` limits the features, and `at` (epoch milliseconds) what is known. Either may be null.
CALL (s, features, at) {
  MATCH (s)-[:MEASURED]->(x WHERE features IS NULL OR x.feature IN features)
  WITH x.feature AS feature, collect(x) AS chunks
  WITH feature, chunks, COLLECT {
    MATCH (:Feature {id: feature})-[side:INDICATES]->()
    WITH side, abs(coalesce(side.critical - side.threshold, side.threshold)) AS span
    RETURN {
      threshold: side.threshold,
      sign: CASE side.direction WHEN 'low' THEN -1 ELSE 1 END,
      span: CASE WHEN span = 0 THEN 1.0 ELSE span END,
      has_limit: side.critical IS NOT NULL
    }
  } AS sides
  CALL (chunks, sides, at) {
    UNWIND chunks AS x
    WITH x.times AS times, coalesce(x.known, x.times) AS known_times, x.values AS values
    UNWIND range(0, size(values) - 1) AS i
    WITH times[i] AS measured, known_times[i] AS known, values[i] AS value
    WHERE at IS NULL OR known <= at
    // The latest report stands. A NaN is no value, so a report that holds nothing else is a retraction.
    WITH measured, max(known) AS latest, collect({known: known, value: value}) AS reported
    UNWIND [row IN reported WHERE row.known = latest AND NOT isNaN(row.value) | row.value] AS value
    // Of its values the most abnormal stands: a critical one, then the furthest out on any side, then the highest.
    WITH measured, value,
         any(side IN sides WHERE side.has_limit AND side.sign * (value - side.threshold) >= side.span) AS is_critical,
         reduce(furthest = -Infinity, far IN [side IN sides | side.sign * (value - side.threshold) / side.span]
                | CASE WHEN far > furthest THEN far ELSE furthest END) AS distance
    ORDER BY is_critical DESC, distance DESC, value DESC
    WITH measured, collect(value) AS ranked
    RETURN measured, ranked[0] AS value, ranked[1..] AS rivals
  }
  RETURN feature, measured, value, rivals
}
