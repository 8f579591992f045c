-- +goose Up
-- The encrypted token with which an OpenID Connect provider is asked about a person again. It may work only once, so
-- whoever uses it keeps others out until renewing_until.
ALTER TABLE users ADD COLUMN refresh_token TEXT NOT NULL DEFAULT '';
ALTER TABLE users ADD COLUMN renewing_until {{int64}} NOT NULL DEFAULT 0;

-- What a restore has brought back, and an admin has yet to confirm.
ALTER TABLE users ADD COLUMN is_held BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE tokens ADD COLUMN is_held BOOLEAN NOT NULL DEFAULT FALSE;
