// A model can outlive its cohort, so it takes a copy of the label.
MATCH (m:Model {dataset: $dataset, cohort: $name})
WHERE m.hindsight IS NULL
SET m.hindsight = $hindsight
