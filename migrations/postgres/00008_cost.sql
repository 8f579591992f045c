-- +goose Up
-- Costs are billionths of a dollar, and leave out the unpriced calls.

CREATE TABLE spending (
    month    TEXT NOT NULL,
    repo_key TEXT NOT NULL,
    calls    BIGINT NOT NULL,
    tokens   BIGINT NOT NULL,
    cost     BIGINT NOT NULL,
    unpriced BIGINT NOT NULL,
    PRIMARY KEY (month, repo_key)
);

-- A narrow copy of each task, in order of creation.
CREATE TABLE outcomes (
    created_at     BIGINT NOT NULL,
    task_id        TEXT NOT NULL,
    repo_key       TEXT NOT NULL,
    agent          TEXT NOT NULL,
    model          TEXT NOT NULL,
    proposal       TEXT NOT NULL,
    review_seconds BIGINT,
    calls          BIGINT NOT NULL,
    tokens         BIGINT NOT NULL,
    cost           BIGINT NOT NULL,
    unpriced       BIGINT NOT NULL,
    place          TEXT NOT NULL,
    waits          BOOLEAN NOT NULL,
    PRIMARY KEY (created_at, task_id)
);
CREATE INDEX outcomes_placed ON outcomes (repo_key, place) WHERE place <> '';
CREATE INDEX outcomes_waiting ON outcomes (created_at, task_id) WHERE waits;

-- One row for each time that a task escalated. created_at is the task's.
CREATE TABLE escalations (
    created_at BIGINT NOT NULL,
    task_id    TEXT NOT NULL,
    kind       TEXT NOT NULL
);
CREATE INDEX escalations_by_task ON escalations (created_at, task_id, kind);

-- The rest fills these from the logs. What past calls cost is unknown.

CREATE TEMPORARY TABLE past_calls AS
SELECT task_id, seq, agent, to_char(to_timestamp(at / 1000) AT TIME ZONE 'UTC', 'YYYY-MM') AS month, COALESCE(data::json ->> 'model', '') AS model,
    GREATEST((data::json ->> 'inputTokens')::bigint, 0) AS input,
    GREATEST((data::json ->> 'outputTokens')::bigint, 0) AS output,
    GREATEST((data::json ->> 'cacheReadTokens')::bigint, 0) AS cache_read,
    GREATEST((data::json ->> 'cacheWriteTokens')::bigint, 0) AS cache_write
FROM events WHERE type = 'assistant.usage';
CREATE INDEX past_calls_by_task ON past_calls (task_id, seq);

INSERT INTO spending (month, repo_key, calls, tokens, cost, unpriced)
SELECT month, repo_key, COUNT(*), SUM(input + output + cache_read + cache_write), 0, COUNT(*)
FROM past_calls JOIN tasks ON id = task_id GROUP BY month, repo_key;

CREATE TEMPORARY TABLE past_usage AS
SELECT task_id, COUNT(*) AS calls, SUM(input + output + cache_read + cache_write) AS tokens,
    SUM(input) AS input, SUM(output) AS output, SUM(cache_read) AS cache_read, SUM(cache_write) AS cache_write,
    (SELECT model FROM past_calls main WHERE main.task_id = past_calls.task_id AND agent = '' ORDER BY seq DESC LIMIT 1) AS model
FROM past_calls GROUP BY task_id;

CREATE TEMPORARY TABLE past_moves AS
SELECT task_id, MIN(at) FILTER (WHERE data LIKE '{"phase":"in_review"%') AS ready_at, MAX(at) AS moved_at, MAX(seq) AS moved_seq
FROM events WHERE type = 'task.phase_changed' GROUP BY task_id;

-- PostgreSQL cannot read JSON that has a NUL or half of a surrogate pair. OFFSET has it parse each document once.
CREATE TEMPORARY TABLE past_tasks AS
SELECT id, repo_key, phase, created_at, head_sha, doc ->> 'agent' AS agent, doc ->> 'model' AS model, doc ->> 'base_sha' AS base_sha,
    doc -> 'escalation' ->> 'kind' AS escalation, doc ->> 'wants_pull_request' IS NOT NULL AS wants_pull_request,
    doc ->> 'guest' IS NOT NULL OR doc ->> 'tests_setup' IS NOT NULL AS exempt,
    CASE WHEN doc ->> 'on_github' IS NULL THEN head_sha <> '' ELSE pull_request <> 0 AND doc ->> 'guest' IS NULL END AS proposed
FROM (SELECT id, repo_key, phase, created_at, head_sha, pull_request, regexp_replace(document, '\\u(0000|d[89a-f]..)', '\\u0020', 'gi')::jsonb AS doc FROM tasks OFFSET 0) AS parsed;

INSERT INTO outcomes
SELECT created_at, id, repo_key, COALESCE(agent, ''), COALESCE(past_usage.model, past_tasks.model, ''),
    CASE WHEN NOT proposed THEN '' WHEN phase IN ('merged', 'closed') THEN phase ELSE 'open' END,
    CASE WHEN proposed AND phase IN ('merged', 'closed') THEN (moved_at - ready_at) / 1000 END,
    COALESCE(calls, 0), COALESCE(tokens, 0), 0, COALESCE(calls, 0),
    CASE WHEN exempt OR phase IN ('merged', 'closed') THEN ''
        WHEN phase = 'queued' AND base_sha IS NULL THEN 'in_line'
        WHEN phase NOT IN ('in_review', 'needs_human', 'stopped') OR proposed OR wants_pull_request AND head_sha <> '' THEN 'counted'
        ELSE '' END,
    FALSE
FROM past_tasks LEFT JOIN past_usage ON past_usage.task_id = id LEFT JOIN past_moves ON past_moves.task_id = id;

-- Of an escalation that is over, the log has only the reason.
INSERT INTO escalations (created_at, task_id, kind)
SELECT created_at, id, CASE
    WHEN seq = moved_seq AND escalation IS NOT NULL THEN escalation
    WHEN data LIKE '%"reason":"The check% still fail%' THEN 'checks_failed'
    WHEN data LIKE '%"reason":"The agent is blocked%' OR data LIKE '%"reason":"The agent left conflicts%'
        OR data LIKE '%"reason":"The agent was told to wrap up%' THEN 'gave_up'
    WHEN data LIKE '%"reason":"The agent reached its%' OR data LIKE '%"reason":"The agent kept repeating%'
        OR data LIKE '%"reason":"GitHub''s checks did not finish%' THEN 'timed_out'
    ELSE 'unknown' END
FROM events JOIN past_tasks ON id = events.task_id JOIN past_moves ON past_moves.task_id = id
WHERE type = 'task.phase_changed' AND data LIKE '{"phase":"needs_human"%';

UPDATE tasks SET document = '{"usage":' || json_build_object('calls', past.calls, 'tokens', past.tokens, 'cost', 0, 'unpriced', past.calls,
    'input', past.input, 'output', past.output, 'cache_read', past.cache_read, 'cache_write', past.cache_write, 'model', past.model)::text
    || ',' || substr(document, 2)
FROM past_usage past WHERE past.task_id = tasks.id;

UPDATE tasks SET document = '{"ready_at":"' || to_char(to_timestamp(past.ready_at / 1000.0) AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"') || '",' || substr(document, 2)
FROM past_moves past WHERE past.task_id = tasks.id AND past.ready_at IS NOT NULL;

DROP TABLE past_calls;
DROP TABLE past_usage;
DROP TABLE past_moves;
DROP TABLE past_tasks;
