-- +goose Up
-- The answer to each form that was sent lately, so that sending it again does nothing twice. answer is empty while
-- the first request is being served. It is encrypted with a key that only the sender's browser can supply.
CREATE TABLE receipts (
    id         TEXT PRIMARY KEY,
    expires_at {{int64}} NOT NULL,
    answer     TEXT NOT NULL
);
