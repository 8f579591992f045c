-- +goose Up
-- The latest attempt to deliver each recent notice. task_id is empty for a test, and problem for a success.
CREATE TABLE notice_deliveries (
    id          TEXT PRIMARY KEY,
    endpoint_id TEXT NOT NULL REFERENCES endpoints (id) ON DELETE CASCADE,
    task_id     TEXT NOT NULL,
    tried_at    {{int64}} NOT NULL,
    attempts    {{int64}} NOT NULL,
    problem     TEXT NOT NULL,
    notice      TEXT NOT NULL
);
CREATE INDEX notice_deliveries_by_endpoint ON notice_deliveries (endpoint_id, tried_at);
CREATE INDEX notice_deliveries_by_task ON notice_deliveries (task_id);
