-- +goose Up

-- Each event, comment and review on GitHub that has been dealt with.
CREATE TABLE triggers (
    repo_key    TEXT NOT NULL,
    number      INTEGER NOT NULL,
    trigger_key TEXT NOT NULL,
    -- The reaction or reply that GitHub has yet to get, or NULL.
    receipt     TEXT,
    PRIMARY KEY (repo_key, number, trigger_key)
);

CREATE TABLE poll_cursors (
    repo_key TEXT PRIMARY KEY,
    document TEXT NOT NULL
);
