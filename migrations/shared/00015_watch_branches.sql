-- +goose Up
-- A task on plain git polls its base for a merge by hand. Those that were already waiting have no poll scheduled.
INSERT INTO jobs (kind, subject, payload, created_at, run_at, generation, fence)
SELECT 'sync', id, '', updated_at, updated_at, 0, 0
FROM tasks
WHERE pull_request = 0 AND head_sha <> '' AND phase IN ('in_review', 'needs_human', 'stopped', 'waiting_for_user')
ON CONFLICT (kind, subject) DO UPDATE SET run_at = COALESCE(jobs.run_at, excluded.run_at);
