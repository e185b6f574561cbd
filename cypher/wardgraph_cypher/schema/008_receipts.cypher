// From this format on, a stay keeps a receipt of what each file gave it, so that a load can be repaired.
// A stay or a load from an earlier format is known by having no receipts, or no `files`, so neither is changed here.
CREATE INDEX receipt_run IF NOT EXISTS FOR (n:Receipt) ON (n.run);
