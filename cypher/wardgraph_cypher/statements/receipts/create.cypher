// A load that is run again leaves no second copy of a receipt.
UNWIND $rows AS row
MATCH (s:Stay {id: row.stay})
WHERE NOT $again OR NOT EXISTS {
  MATCH (s)-[:HAS_RECEIPT]->(old)
  WHERE old.run = row.receipt.run AND old.file = row.receipt.file AND old.facts = row.receipt.facts
    AND old.values = row.receipt.values
}
CREATE (s)-[:HAS_RECEIPT]->(receipt:Receipt)
SET receipt = row.receipt
