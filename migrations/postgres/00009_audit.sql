-- +goose Up
CREATE TABLE audit_log (
    seq        BIGINT PRIMARY KEY,
    at         BIGINT NOT NULL,
    actor_id   BIGINT NOT NULL,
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
    id   BIGINT PRIMARY KEY,
    seq  BIGINT NOT NULL,
    link TEXT NOT NULL
);
INSERT INTO audit_head (id, seq, link) VALUES (1, 0, '');

-- +goose StatementBegin
CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE EXCEPTION 'the audit log is append-only'; END $$;
-- +goose StatementEnd
CREATE TRIGGER audit_log_keeps_rows BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_log EXECUTE FUNCTION refuse_audit_change();
