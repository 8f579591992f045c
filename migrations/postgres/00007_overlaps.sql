-- +goose Up
-- The files that each task's newest commit changes. is_open is false once the task is over.
CREATE TABLE task_files (
    task_id  TEXT NOT NULL REFERENCES tasks (id),
    path     TEXT NOT NULL,
    repo_key TEXT NOT NULL,
    is_open  BOOLEAN NOT NULL,
    PRIMARY KEY (task_id, path)
);
CREATE INDEX task_files_by_path ON task_files (repo_key, path, is_open, task_id);
