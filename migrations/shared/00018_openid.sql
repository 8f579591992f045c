-- +goose Up
-- For someone who signs in with OpenID Connect: who they are at which provider, and the groups that it last named.
ALTER TABLE users ADD COLUMN issuer TEXT NOT NULL DEFAULT '';
ALTER TABLE users ADD COLUMN subject TEXT NOT NULL DEFAULT '';
ALTER TABLE users ADD COLUMN group_names TEXT NOT NULL DEFAULT '';
ALTER TABLE users ADD COLUMN confirmed_at {{int64}} NOT NULL DEFAULT 0;
CREATE UNIQUE INDEX users_by_subject ON users (issuer, subject) WHERE subject <> '';
