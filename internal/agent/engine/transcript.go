package engine

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/secret"
)

const (
	// maxTurnBytes is the most that one turn stores. Any more is left for the next.
	maxTurnBytes  = 32 << 20
	maxWriteBytes = 4 << 20
	maxFiles      = 200

	flushGrace = time.Second
	flushPoll  = 20 * time.Millisecond
)

// transcript keeps the files from which an engine resumes its conversation. They are lines of JSON and only grow, so
// each turn stores only their new lines.
type transcript struct {
	sandbox Sandbox
	cfg     *agent.Config
	// dir is the engine's state directory. folder is the part of it to keep, or empty if Handoff knows of none.
	dir, folder string
	session     string
	// grace is how long save waits for the engine to write.
	grace time.Duration
	// read is how many bytes of each file have been read.
	read map[string]int
	// awaited is the ID of the latest call, until the files have its result. mentions counts it in the saved lines.
	awaited  string
	mentions int
}

// restore empties the state directory, and then writes the engine's configuration and the transcript's parts there.
func (t *transcript) restore(ctx context.Context, parts []event.TranscriptPart, config map[string]string) error {
	files := map[string][]byte{}
	for _, part := range parts {
		data, err := t.cfg.LoadAttachment(ctx, part.Attachment)
		if err != nil {
			return err
		}
		if part.Replaces {
			delete(files, part.Path)
		}
		files[part.Path] = append(files[part.Path], data...)
	}
	for name, text := range config {
		files[name] = []byte(text)
	}
	if _, err := t.sandbox.Script(ctx, `rm -rf -- "$1" && mkdir -p -- "$1"`, nil, t.dir); err != nil {
		return err
	}
	t.read = map[string]int{}
	for name, data := range files {
		t.read[name] = len(data)
		for chunk := range slices.Chunk(data, maxWriteBytes) {
			const script = `mkdir -p -- "${1%/*}" && cat >> "$1"`
			if _, err := t.sandbox.Script(ctx, script, chunk, t.dir+"/"+name); err != nil {
				return err
			}
		}
	}
	return nil
}

// save stores the lines that the files have gained, with secrets masked. lastCall is the ID of the turn's last call.
func (t *transcript) save(ctx context.Context, lastCall string) (event.Transcript, error) {
	added := event.Transcript{Session: t.session}
	if t.folder == "" {
		return added, nil
	}
	if lastCall != "" {
		t.awaited = lastCall
		t.mentions = 0
	}
	gained, err := t.readUpToResult(ctx)
	if err != nil {
		return added, err
	}
	added.Behind = t.awaited != ""
	for name, lines := range gained {
		var masked []byte
		for line := range bytes.Lines(lines) {
			masked = append(masked, bytes.TrimSpace(secret.MaskJSON(line, t.cfg.Redact))...)
			masked = append(masked, '\n')
		}
		id, err := t.cfg.SaveAttachment(ctx, "application/jsonl", masked)
		if err != nil {
			return added, err
		}
		isWhole := t.read[name] == len(lines)
		added.Parts = append(added.Parts, event.TranscriptPart{Path: name, Attachment: id, Replaces: isWhole})
	}
	return added, nil
}

// readUpToResult returns each file's new lines. An engine writes them a little late, so it waits a while for the
// awaited ID to appear twice: in the call and in its result.
func (t *transcript) readUpToResult(ctx context.Context) (map[string][]byte, error) {
	gained := map[string][]byte{}
	for began := time.Now(); ; time.Sleep(flushPoll) {
		if err := t.readNewLines(ctx, gained); err != nil {
			return nil, err
		}
		mentions := t.mentions
		for _, lines := range gained {
			mentions += bytes.Count(lines, []byte(`"`+t.awaited+`"`))
		}
		if mentions > 1 {
			t.awaited = ""
		}
		if t.awaited == "" || time.Since(began) > t.grace {
			t.mentions = mentions
			return gained, nil
		}
	}
}

// readNewLines adds to gained the whole lines of each file that have not been read.
func (t *transcript) readNewLines(ctx context.Context, gained map[string][]byte) error {
	const list = `cd -- "$1" && find "$2" -type f -name '*.jsonl' -printf '%s %p\0' 2>/dev/null; true`
	listed, err := t.sandbox.Script(ctx, list, nil, t.dir, t.folder)
	if err != nil {
		return err
	}
	remaining := maxTurnBytes
	for _, lines := range gained {
		remaining -= len(lines)
	}
	entries := strings.Split(string(listed), "\x00")
	for _, entry := range entries[:min(len(entries), maxFiles)] {
		number, name, _ := strings.Cut(entry, " ")
		size, _ := strconv.Atoi(number)
		if !filepath.IsLocal(name) || size == t.read[name] || remaining <= 0 {
			continue
		}
		if size < t.read[name] { // The file was written anew.
			t.read[name] = 0
			delete(gained, name)
		}
		const read = `tail -c "+$2" -- "$1" | head -c "$3"`
		data, err := t.sandbox.Script(
			ctx,
			read,
			nil,
			t.dir+"/"+name,
			strconv.Itoa(t.read[name]+1),
			strconv.Itoa(remaining),
		)
		if err != nil {
			return err
		}
		lines := data[:bytes.LastIndexByte(data, '\n')+1]
		if len(lines) > 0 {
			gained[name] = append(gained[name], lines...)
			t.read[name] += len(lines)
			remaining -= len(lines)
		}
	}
	return nil
}
