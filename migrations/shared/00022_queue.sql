-- +goose Up
-- word_parts holds the parts of identifiers and of text without spaces, which neither database can split by itself.
-- It is NULL until the store has filled it in.
ALTER TABLE tasks ADD COLUMN word_parts TEXT;
CREATE INDEX tasks_without_word_parts ON tasks (serial) WHERE word_parts IS NULL;

{{if sqlite}}
DROP VIEW task_texts;
CREATE VIEW task_texts AS SELECT
    serial,
    concat_ws(' ', document ->> 'title', head_ref, document ->> 'prompt', word_parts) AS words,
    concat_ws(' ', NULLIF(issue, 0), NULLIF(pull_request, 0), NULLIF(report_issue, 0)) AS numbers,
    concat_ws(' ', lane, repo_key, agent, owners) AS filters
FROM tasks;

-- +goose StatementBegin
CREATE TRIGGER index_task_text AFTER UPDATE OF word_parts ON tasks
WHEN old.word_parts IS NOT NULL OR new.word_parts <> '' BEGIN
    DELETE FROM task_words WHERE rowid = new.serial;
    INSERT INTO task_words (rowid, words, numbers, filters) SELECT * FROM task_texts WHERE serial = new.serial;
END;
-- +goose StatementEnd
{{end}}

{{if postgres}}
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION task_words(t tasks) RETURNS TSVECTOR LANGUAGE SQL STABLE AS $$
    SELECT to_tsvector('simple', regexp_replace(
               left(concat_ws(' ', d ->> 'title', t.head_ref, d ->> 'prompt'), 100000), '[[:punct:]$+<=>^`|~]', ' ', 'g'))
        || to_tsvector('simple', COALESCE(t.word_parts, ''))
        || setweight(to_tsvector('simple', concat_ws(' ', NULLIF(t.issue, 0), NULLIF(t.pull_request, 0), NULLIF(t.report_issue, 0))), 'A')
    FROM task_json(t.document) AS d
$$;
-- +goose StatementEnd
CREATE TRIGGER index_task_text BEFORE UPDATE OF word_parts ON tasks FOR EACH ROW
WHEN (old.word_parts IS NOT NULL OR new.word_parts <> '') EXECUTE FUNCTION index_task();
{{end}}

-- The people that the queue's filter offers, named as in the column "owners".
INSERT INTO task_facets
SELECT repo_key, 'person', '#' || creator_id FROM tasks
UNION
SELECT repo_key, 'person', name FROM (
    SELECT repo_key, {{if sqlite}}substr(owners, 2, instr(substr(owners, 2), ' ') - 1){{else}}split_part(owners, ' ', 2){{end}} AS name
    FROM tasks
) AS first_owners WHERE name NOT LIKE '%/%';

-- is_revert marks a task that takes another's merged work back, and reverted that other task once this is merged.
ALTER TABLE outcomes ADD COLUMN is_revert BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE outcomes ADD COLUMN reverted BOOLEAN NOT NULL DEFAULT FALSE;

CREATE TEMPORARY TABLE past_reverts AS
SELECT id, phase, {{if sqlite}}document{{else}}task_json(document){{end}} ->> 'reverts' AS original
FROM tasks WHERE document LIKE '%"reverts":%';
DELETE FROM past_reverts WHERE original IS NULL;
UPDATE outcomes SET is_revert = TRUE WHERE task_id IN (SELECT id FROM past_reverts);

-- A revert counts if it was merged, and was not reverted itself.
DELETE FROM past_reverts WHERE phase <> 'merged';
DELETE FROM past_reverts WHERE id IN (SELECT original FROM past_reverts);
UPDATE outcomes SET reverted = TRUE WHERE task_id IN (SELECT original FROM past_reverts);
UPDATE tasks
SET document = '{"reverted_by":"' || (SELECT MIN(r.id) FROM past_reverts r WHERE original = tasks.id) || '",' || substr(document, 2)
WHERE id IN (SELECT original FROM past_reverts);
DROP TABLE past_reverts;
