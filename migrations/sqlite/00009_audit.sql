-- +goose Up
CREATE TABLE audit_log (
    seq        INTEGER PRIMARY KEY,
    at         INTEGER NOT NULL,
    actor_id   INTEGER NOT NULL,
    actor_name TEXT NOT NULL,
    actor_via  TEXT NOT NULL,
    action     TEXT NOT NULL,
    scope      TEXT NOT NULL,
    task_id    TEXT NOT NULL,
    detail     TEXT NOT NULL,
    hash       TEXT NOT NULL
);
CREATE INDEX audit_by_task ON audit_log (task_id, seq);
CREATE INDEX audit_by_scope ON audit_log (scope, seq);

-- One row: where the chain ends. Writers take turns on it.
CREATE TABLE audit_head (
    id   INTEGER PRIMARY KEY,
    seq  INTEGER NOT NULL,
    link TEXT NOT NULL
);
INSERT INTO audit_head (id, seq, link) VALUES (1, 0, '');

-- +goose StatementBegin
CREATE TRIGGER audit_log_keeps_values BEFORE UPDATE ON audit_log BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_log_keeps_rows BEFORE DELETE ON audit_log BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
-- +goose StatementEnd
