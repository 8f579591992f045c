-- +goose Up
-- The content of the Git LFS files that a task has made, in parts so that no file is ever in memory whole.
-- oid is the file's SHA-256, and size the length of all of its parts.
CREATE TABLE large_file_parts (
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    oid     TEXT NOT NULL,
    part    {{int64}} NOT NULL,
    size    {{int64}} NOT NULL,
    content {{bytes}} NOT NULL,
    PRIMARY KEY (task_id, oid, part)
);
