-- +goose Up
-- What Handoff remembers about each repository. proposed_by is the task's ID while the fact is only a proposal, and
-- empty afterwards. A fact that expires is forgotten some time after used_at.
CREATE TABLE memories (
    id          TEXT PRIMARY KEY,
    repo_key    TEXT NOT NULL REFERENCES repositories (name_key) ON DELETE CASCADE,
    proposed_by TEXT NOT NULL,
    expires     BOOLEAN NOT NULL,
    used_at     {{int64}} NOT NULL,
    document    TEXT NOT NULL
);
CREATE INDEX memories_by_repo ON memories (repo_key, proposed_by);
