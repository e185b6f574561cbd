MATCH (s:Stay) WHERE toLower(s.id) CONTAINS toLower($text)
RETURN s.id AS stay LIMIT 8
