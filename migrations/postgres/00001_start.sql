-- +goose Up
-- Times are Unix milliseconds. A "document" is JSON; the columns beside it are copies to search by.

CREATE TABLE users (
    id       BIGSERIAL PRIMARY KEY,
    name     TEXT NOT NULL,
    email    TEXT NOT NULL,
    is_admin BOOLEAN NOT NULL
);
INSERT INTO users (name, email, is_admin) VALUES ('Admin', 'admin@handoff.invalid', TRUE);

CREATE TABLE tokens (
    hash       TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    user_id    BIGINT NOT NULL REFERENCES users (id),
    expires_at BIGINT NOT NULL
);

CREATE TABLE settings (
    name   TEXT PRIMARY KEY,
    sealed TEXT NOT NULL
);

CREATE TABLE repositories (
    id                BIGSERIAL PRIMARY KEY,
    name_key          TEXT NOT NULL UNIQUE,
    document          TEXT NOT NULL,
    sealed_credential TEXT NOT NULL
);

-- A scope is '' for the instance, 'owner' for an organization or 'owner/repo', in lower case.
CREATE TABLE policies (
    scope    TEXT PRIMARY KEY,
    document TEXT NOT NULL
);

-- Secrets and variables.
CREATE TABLE named_values (
    scope    TEXT NOT NULL,
    name     TEXT NOT NULL,
    document TEXT NOT NULL,
    sealed   TEXT NOT NULL,
    PRIMARY KEY (scope, name)
);

CREATE TABLE catalogue (
    name         TEXT NOT NULL,
    version      TEXT NOT NULL,
    published_at BIGINT NOT NULL,
    document     TEXT NOT NULL,
    PRIMARY KEY (name, version)
);

CREATE TABLE tasks (
    id           TEXT PRIMARY KEY,
    repo_key     TEXT NOT NULL REFERENCES repositories (name_key),
    phase        TEXT NOT NULL,
    state        TEXT NOT NULL,
    creator_id   BIGINT NOT NULL,
    trigger_key  TEXT UNIQUE,
    issue        BIGINT NOT NULL,
    pull_request BIGINT NOT NULL,
    report_issue BIGINT NOT NULL,
    head_ref     TEXT NOT NULL,
    head_sha     TEXT NOT NULL,
    last_seq     BIGINT NOT NULL,
    created_at   BIGINT NOT NULL,
    updated_at   BIGINT NOT NULL,
    document     TEXT NOT NULL
);
CREATE INDEX tasks_by_phase ON tasks (phase, updated_at);
CREATE INDEX tasks_by_update ON tasks (updated_at);
CREATE INDEX tasks_by_creation ON tasks (created_at);
CREATE INDEX tasks_by_repo ON tasks (repo_key, updated_at);
CREATE INDEX tasks_by_issue ON tasks (repo_key, issue);
CREATE INDEX tasks_by_pull_request ON tasks (repo_key, pull_request);
CREATE INDEX tasks_by_report ON tasks (repo_key, report_issue);
CREATE INDEX tasks_by_branch ON tasks (repo_key, head_ref);
CREATE INDEX tasks_by_head ON tasks (head_sha);

CREATE TABLE events (
    task_id TEXT NOT NULL REFERENCES tasks (id),
    seq     BIGINT NOT NULL,
    agent   TEXT NOT NULL,
    type    TEXT NOT NULL,
    at      BIGINT NOT NULL,
    data    TEXT NOT NULL,
    PRIMARY KEY (task_id, seq)
);

-- A pack holds the git objects that the task's base and earlier checkpoints lack.
CREATE TABLE checkpoints (
    id         BIGSERIAL PRIMARY KEY,
    task_id    TEXT NOT NULL REFERENCES tasks (id),
    turn       BIGINT NOT NULL,
    tree       TEXT NOT NULL,
    commit_sha TEXT NOT NULL,
    pack       BYTEA NOT NULL
);
CREATE INDEX checkpoints_by_task ON checkpoints (task_id, id);

CREATE TABLE diffs (
    task_id   TEXT PRIMARY KEY REFERENCES tasks (id),
    truncated BOOLEAN NOT NULL,
    patch     BYTEA NOT NULL
);

CREATE TABLE attachments (
    task_id TEXT NOT NULL REFERENCES tasks (id),
    id      TEXT NOT NULL,
    mime    TEXT NOT NULL,
    data    BYTEA NOT NULL,
    PRIMARY KEY (task_id, id)
);

CREATE TABLE publications (
    id         BIGSERIAL PRIMARY KEY,
    task_id    TEXT NOT NULL REFERENCES tasks (id),
    kind       TEXT NOT NULL,
    tries      BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    not_before BIGINT NOT NULL
);
CREATE INDEX publications_by_task ON publications (task_id, id);

-- The outbox and the leases: at most one worker runs a (kind, subject) at a time.
CREATE TABLE jobs (
    kind          TEXT NOT NULL,
    subject       TEXT NOT NULL,
    payload       TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    run_at        BIGINT,
    generation    BIGINT NOT NULL,
    dispatched_at BIGINT,
    fence         BIGINT NOT NULL,
    lease_until   BIGINT,
    PRIMARY KEY (kind, subject)
);
CREATE INDEX jobs_waiting ON jobs (run_at) WHERE run_at IS NOT NULL AND dispatched_at IS NULL AND lease_until IS NULL;
CREATE INDEX jobs_dispatched ON jobs (dispatched_at) WHERE dispatched_at IS NOT NULL;
CREATE INDEX jobs_leased ON jobs (lease_until) WHERE lease_until IS NOT NULL;

CREATE TABLE workers (
    id          TEXT PRIMARY KEY,
    unsandboxed BOOLEAN NOT NULL,
    problem     TEXT NOT NULL,
    alive_until BIGINT NOT NULL
);
