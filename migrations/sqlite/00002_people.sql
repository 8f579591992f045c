-- +goose Up
-- An account's ID means something only on its own GitHub host.
ALTER TABLE users ADD COLUMN github_url TEXT NOT NULL DEFAULT '';
ALTER TABLE users ADD COLUMN github_id INTEGER NOT NULL DEFAULT 0;
ALTER TABLE users ADD COLUMN login TEXT NOT NULL DEFAULT '';
CREATE UNIQUE INDEX users_on_github ON users (github_url, github_id) WHERE github_id <> 0;

ALTER TABLE tokens ADD COLUMN name TEXT NOT NULL DEFAULT '';
ALTER TABLE tokens ADD COLUMN issued_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tokens ADD COLUMN used_at INTEGER NOT NULL DEFAULT 0;
CREATE INDEX tokens_by_user ON tokens (user_id);

-- Roles on plain git repositories. GitHub holds those on its own.
CREATE TABLE grants (
    user_id  INTEGER NOT NULL REFERENCES users (id),
    repo_key TEXT NOT NULL REFERENCES repositories (name_key),
    role     INTEGER NOT NULL,
    PRIMARY KEY (user_id, repo_key)
);

-- Positive IDs are GitHub's, and only tasks from issues had one.
UPDATE tasks SET creator_id = -creator_id WHERE issue = 0;
