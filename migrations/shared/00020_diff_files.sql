-- +goose Up
-- The files of a task's diffs that a person has marked as viewed. A version is a hash of a file's path and its change.
CREATE TABLE viewed_files (
    task_id TEXT NOT NULL REFERENCES tasks (id),
    user_id {{int64}} NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    version TEXT NOT NULL,
    PRIMARY KEY (task_id, user_id, version)
);

-- What the default branch's linguist-generated attribute says of a task's files, as a JSON object by path.
CREATE TABLE generated_files (
    task_id TEXT PRIMARY KEY REFERENCES tasks (id),
    paths   TEXT NOT NULL
);
