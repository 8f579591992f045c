-- +goose Up
-- The changes in a repository's history that were tried as cases, the rejected ones too.
CREATE TABLE eval_cases (
    repo_key   TEXT NOT NULL REFERENCES repositories (name_key) ON DELETE CASCADE,
    commit_sha TEXT NOT NULL,
    document   TEXT NOT NULL,
    PRIMARY KEY (repo_key, commit_sha)
);

-- A run's document has its attempts' results, which outlive their tasks.
CREATE TABLE eval_runs (
    id         TEXT PRIMARY KEY,
    repo_key   TEXT NOT NULL REFERENCES repositories (name_key) ON DELETE CASCADE,
    created_at {{int64}} NOT NULL,
    document   TEXT NOT NULL
);
CREATE INDEX eval_runs_by_repo ON eval_runs (repo_key, created_at);
