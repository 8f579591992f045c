-- +goose Up
-- A session waits in a line, with those that the scheduler cannot tell from it. "queue" is where it was last dispatched to.
ALTER TABLE jobs ADD COLUMN line TEXT NOT NULL DEFAULT '{}';
ALTER TABLE jobs ADD COLUMN queue TEXT NOT NULL DEFAULT '';

UPDATE jobs SET dispatched_at = NULL, line = json_build_object(
    'repo', repo_key, 'person', creator_id, 'runs_on', task_json(document) -> 'runs_on',
    'begun', task_json(document) ->> 'base_sha' IS NOT NULL)::TEXT
FROM tasks WHERE kind = 'session' AND tasks.id = subject AND (run_at IS NOT NULL OR lease_until IS NOT NULL);

DROP INDEX jobs_waiting;
CREATE INDEX jobs_waiting ON jobs (run_at)
    WHERE kind NOT IN ('session', 'look', 'webhook') AND run_at IS NOT NULL AND dispatched_at IS NULL AND lease_until IS NULL;
CREATE INDEX jobs_inbound ON jobs (run_at)
    WHERE kind IN ('look', 'webhook') AND run_at IS NOT NULL AND dispatched_at IS NULL AND lease_until IS NULL;
CREATE INDEX jobs_in_line ON jobs (line, run_at, subject)
    WHERE kind = 'session' AND run_at IS NOT NULL AND dispatched_at IS NULL AND lease_until IS NULL;

-- When a repository or a person last had a session dispatched, in microseconds.
CREATE TABLE turns (
    party     TEXT PRIMARY KEY,
    served_at BIGINT NOT NULL
);
