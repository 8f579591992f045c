-- +goose Up
-- The threads of comments on a task's lines. unpublished means that the pull request lacks some part of a thread.
CREATE TABLE review_threads (
    task_id     TEXT NOT NULL REFERENCES tasks (id),
    number      {{int64}} NOT NULL,
    unpublished BOOLEAN NOT NULL,
    document    TEXT NOT NULL,
    PRIMARY KEY (task_id, number)
);

-- It held which files each person had last opened. A task now records the commit that each person last reviewed.
DROP TABLE sights;
