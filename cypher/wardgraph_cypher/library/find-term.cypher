// Which HPO terms have this text in their name, id or a synonym?
// $text: text What to look for, in any letter case
// $limit: integer=20 How many rows
WITH toLower($text) AS text
MATCH (t:Term {obsolete: false})
WHERE toLower(t.name) CONTAINS text OR t.id = toUpper(text) OR any(s IN t.synonyms WHERE toLower(s) CONTAINS text)
RETURN t.id AS term, t.name AS name
ORDER BY toLower(name) CONTAINS text DESC, size(name), term LIMIT $limit
