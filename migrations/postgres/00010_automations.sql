-- +goose Up
CREATE TABLE automations (
    id       TEXT PRIMARY KEY,
    repo_key TEXT NOT NULL REFERENCES repositories (name_key),
    document TEXT NOT NULL
);
CREATE INDEX automations_by_repo ON automations (repo_key);

-- Outgoing webhooks. The address is sealed with the secret, because Slack's is one.
CREATE TABLE endpoints (
    id       TEXT PRIMARY KEY,
    document TEXT NOT NULL,
    sealed   TEXT NOT NULL,
    outcome  TEXT NOT NULL
);
