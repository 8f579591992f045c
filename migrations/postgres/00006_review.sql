-- +goose Up
-- What lets the App act on GitHub as a person who signed in.
CREATE TABLE github_tokens (
    user_id BIGINT PRIMARY KEY REFERENCES users (id) ON DELETE CASCADE,
    sealed  TEXT NOT NULL
);

-- The state of a task's files that a person saw last, and the one before that.
CREATE TABLE sights (
    task_id      TEXT NOT NULL REFERENCES tasks (id),
    user_id      BIGINT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    tree         TEXT NOT NULL,
    base         TEXT NOT NULL,
    earlier_tree TEXT NOT NULL,
    earlier_base TEXT NOT NULL,
    PRIMARY KEY (task_id, user_id)
);

CREATE TABLE draft_comments (
    task_id  TEXT NOT NULL REFERENCES tasks (id),
    user_id  BIGINT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    id       TEXT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (task_id, user_id, id)
);
