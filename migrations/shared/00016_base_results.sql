-- +goose Up
-- What a repository's checks said of a base commit, which tasks share until it expires.
CREATE TABLE base_results (
    repo_key   TEXT NOT NULL,
    inputs     TEXT NOT NULL,
    expires_at {{int64}} NOT NULL,
    document   TEXT NOT NULL,
    PRIMARY KEY (repo_key, inputs)
);
