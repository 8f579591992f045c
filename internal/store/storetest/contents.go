package storetest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
)

type object = map[string]any

// Contents reads everything that a database must keep through an upgrade, as decoded JSON. Each old database in
// testdata is stored with its Contents as of that version, so the keys must never change.
func Contents(t testing.TB, s *store.Store) (contents any) {
	t.Helper()
	ctx := t.Context()
	must := func(value any, err error) any {
		t.Helper()
		require.NoError(t, err)
		return value
	}
	settings := object{}
	values := object{}
	people := object{}
	tasks := object{}
	for _, name := range []string{"address", "github", "model", "catalogue", "prices", "budgets"} {
		var value any
		must(nil, s.Setting(ctx, name, &value))
		if value != nil {
			settings[name] = value
		}
	}
	for _, v := range must(s.AllValues(ctx)).([]store.Value) {
		values[string(v.Scope)+" "+v.Name] = object{"text": v.Text, "secret": v.Secret}
	}
	for _, u := range must(s.Users(ctx)).([]store.User) {
		people[fmt.Sprint(u.ID)] = object{
			"name":   u.Name,
			"email":  u.Email,
			"admin":  u.IsAdmin,
			"grants": must(s.Grants(ctx, u.ID)),
		}
	}
	all, err := s.Tasks(ctx, store.TaskFilter{})
	must(nil, err)
	for _, one := range all {
		var packs []string
		for pack, err := range s.Packs(ctx, one.ID) {
			packs = append(packs, fmt.Sprintf("%x", must(sha256.Sum256(pack), err)))
		}
		tasks[one.ID] = object{
			"task":   one,
			"events": must(s.Events(ctx, one.ID, 0, -1)),
			"packs":  packs,
			"tree":   must(s.LastCheckpoint(ctx, one.ID)).(store.Checkpoint).Tree,
			"diff":   string(must(s.Diff(ctx, one.ID)).(store.Diff).Patch),
			"drafts": must(s.DraftComments(ctx, one.ID, 1)),
		}
	}
	repositories := must(s.Repositories(ctx)).([]store.Repository)
	read := object{
		"settings":     settings,
		"values":       values,
		"people":       people,
		"tasks":        tasks,
		"repositories": repositories,
		"policies":     must(s.Policies(ctx)),
	}
	for _, repo := range repositories {
		read["automations of "+repo.Name] = must(s.Automations(ctx, repo.Name))
	}
	entries := object{}
	for entry, err := range s.AuditEntries(ctx, store.AuditFilter{}) {
		entries[fmt.Sprint(entry.Seq)] = must(entry, err)
	}
	read["audit"] = entries
	must(nil, json.Unmarshal(must(json.Marshal(read)).([]byte), &contents))
	return contents
}
