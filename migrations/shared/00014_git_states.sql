-- +goose Up
-- The newest state of each agent's git repository: its refs, index, stash and configuration. It is encrypted, because
-- it may hold what was never meant to be published.
CREATE TABLE git_states (
    task_id TEXT PRIMARY KEY REFERENCES tasks (id) ON DELETE CASCADE,
    rewound BOOLEAN NOT NULL,
    sealed  TEXT NOT NULL
);
