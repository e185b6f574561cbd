CREATE CONSTRAINT diagnosis_id IF NOT EXISTS FOR (n:Diagnosis) REQUIRE n.id IS UNIQUE;
CREATE CONSTRAINT comorbidity_id IF NOT EXISTS FOR (n:Comorbidity) REQUIRE n.id IS UNIQUE;
CREATE CONSTRAINT cohort_id IF NOT EXISTS FOR (n:Cohort) REQUIRE n.id IS UNIQUE;
CREATE INDEX patient_dataset IF NOT EXISTS FOR (n:Patient) ON (n.dataset);
