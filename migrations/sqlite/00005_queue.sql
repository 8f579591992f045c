-- +goose Up
-- "serial" counts tasks as they are created. It is the key of the search index, since a rowid may change.
ALTER TABLE tasks ADD COLUMN serial INTEGER;
ALTER TABLE tasks ADD COLUMN agent TEXT NOT NULL DEFAULT '';
ALTER TABLE tasks ADD COLUMN lane TEXT NOT NULL DEFAULT '';
ALTER TABLE tasks ADD COLUMN place INTEGER NOT NULL DEFAULT 0;
-- Whose the task is, with a space on both sides of each: "#" and a creator ID, a CODEOWNERS name, or a team.
ALTER TABLE tasks ADD COLUMN owners TEXT NOT NULL DEFAULT '';

UPDATE tasks SET
    serial = rowid,
    agent = COALESCE(document ->> 'agent', ''),
    owners = ' #' || creator_id || ' ',
    lane = CASE
        WHEN phase = 'needs_human' THEN 'needs-human'
        WHEN phase = 'waiting_for_user' THEN 'waiting'
        WHEN phase = 'in_review' THEN 'review'
        WHEN phase = 'stopped' THEN 'stopped'
        WHEN phase IN ('merged', 'closed') THEN 'finished'
        ELSE 'running' END,
    place = COALESCE(ROUND(unixepoch(document ->> 'phase_since', 'subsec') * 1000), updated_at);
UPDATE tasks SET place = CASE
    WHEN lane = 'running' THEN -created_at
    WHEN lane IN ('stopped', 'finished') THEN -place
    WHEN document ->> '$.escalation.shared' THEN place - 86400000
    ELSE place END;

-- Each count is of the lines that start a certain way.
UPDATE tasks SET document = json_set(document, '$.size', json_object(
    'files', (length(patch) - length(replace(patch, char(10) || 'diff --git ', ''))) / 12,
    'additions', (length(patch) - length(replace(patch, char(10) || '+', ''))) / 2 - named,
    'deletions', (length(patch) - length(replace(patch, char(10) || '-', ''))) / 2 - named,
    'truncated', json(CASE WHEN truncated THEN 'true' ELSE 'false' END)))
FROM (SELECT *, (length(patch) - length(replace(patch, char(10) || '+++ ', ''))) / 5 AS named
      FROM (SELECT task_id, truncated, char(10) || CAST(patch AS TEXT) AS patch FROM diffs))
WHERE task_id = id AND lane <> 'finished';

-- These hold every column that the queue filters by, so that a row is read only to be shown.
CREATE INDEX tasks_in_queue ON tasks (lane, place, serial, repo_key, agent, owners);
CREATE INDEX tasks_by_serial ON tasks (serial, lane, place, repo_key, agent, owners);
DROP INDEX tasks_by_update;
DROP INDEX tasks_by_repo;
CREATE INDEX tasks_by_update ON tasks (updated_at, lane, repo_key, agent, owners);
CREATE INDEX tasks_by_repo ON tasks (repo_key, updated_at, lane, agent, owners);

-- The agents and teams that the queue's filters offer.
CREATE TABLE task_facets (
    repo_key TEXT NOT NULL,
    kind     TEXT NOT NULL,
    name     TEXT NOT NULL,
    PRIMARY KEY (repo_key, kind, name)
);
INSERT INTO task_facets SELECT DISTINCT repo_key, 'agent', agent FROM tasks WHERE agent <> '';

-- "filters" lets the index skip tasks that a search's filters would refuse.
CREATE VIRTUAL TABLE task_words USING fts5(words, numbers, filters, content = '', contentless_delete = 1, tokenize = 'unicode61 remove_diacritics 0');
CREATE VIEW task_texts AS SELECT
    serial,
    concat_ws(' ', document ->> 'title', head_ref, document ->> 'prompt') AS words,
    concat_ws(' ', NULLIF(issue, 0), NULLIF(pull_request, 0), NULLIF(report_issue, 0)) AS numbers,
    concat_ws(' ', lane, repo_key, agent, owners) AS filters
FROM tasks;
INSERT INTO task_words (rowid, words, numbers, filters) SELECT * FROM task_texts;

-- +goose StatementBegin
CREATE TRIGGER index_new_task AFTER INSERT ON tasks BEGIN
    UPDATE tasks SET serial = (SELECT COALESCE(MAX(serial), 0) + 1 FROM tasks) WHERE rowid = new.rowid;
    INSERT INTO task_words (rowid, words, numbers, filters) SELECT * FROM task_texts WHERE serial = (SELECT MAX(serial) FROM tasks);
END;
-- +goose StatementEnd

-- A task's title, prompt and branch never change.
-- +goose StatementBegin
CREATE TRIGGER index_task_again AFTER UPDATE OF issue, pull_request, report_issue, lane, owners ON tasks
WHEN (old.issue, old.pull_request, old.report_issue, old.lane, old.owners) <> (new.issue, new.pull_request, new.report_issue, new.lane, new.owners) BEGIN
    DELETE FROM task_words WHERE rowid = new.serial;
    INSERT INTO task_words (rowid, words, numbers, filters) SELECT * FROM task_texts WHERE serial = new.serial;
END;
-- +goose StatementEnd
