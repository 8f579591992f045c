-- +goose Up
-- Which repository on GitHub each name stands for. A repository that is enabled from above can be here without being
-- in "repositories". An ID means something only on its own GitHub host.
CREATE TABLE github_repositories (
    repo_key   TEXT PRIMARY KEY,
    github_url TEXT NOT NULL,
    github_id  {{int64}} NOT NULL,
    UNIQUE (github_url, github_id)
);

-- The names that repositories have had, and that no other has taken since.
CREATE TABLE former_names (
    former_key TEXT PRIMARY KEY,
    repo_key   TEXT NOT NULL
);
