CREATE CONSTRAINT alert_id IF NOT EXISTS FOR (n:Alert) REQUIRE n.id IS UNIQUE;
CREATE CONSTRAINT lease_id IF NOT EXISTS FOR (n:Lease) REQUIRE n.id IS UNIQUE;
CREATE CONSTRAINT schedule_id IF NOT EXISTS FOR (n:Schedule) REQUIRE n.id IS UNIQUE;
CREATE INDEX stay_ended IF NOT EXISTS FOR (n:Stay) ON (n.dataset, n.ended_at);
CREATE INDEX run_time IF NOT EXISTS FOR (n:Run) ON (n.schedule, n.as_of);
CREATE INDEX run_status IF NOT EXISTS FOR (n:Run) ON (n.schedule, n.status);
CREATE INDEX run_unfinished IF NOT EXISTS FOR (n:Run) ON (n.unfinished);
