package store_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
)

func FuzzSearchIsNeverAQuery(f *testing.F) {
	seeds := []string{`"a" OR b* NOT c:d`, "#12 {words}:(x) ^y", "a' | !b:* \\", "é\u0301 漢字 \x00\xff", "price"}
	for _, seed := range seeds {
		f.Add(seed)
	}
	s := storetest.SQLite(f)
	_, err := s.SaveRepository(f.Context(), store.Repository{Name: draft().Repo})
	require.NoError(f, err)
	wanted := draft()
	wanted.ID = uuid.NewString()
	wanted.Title = "Fix the price"
	_, err = s.CreateTask(f.Context(), wanted)
	require.NoError(f, err)
	hasWord := regexp.MustCompile(`[\pL\pN]`)
	f.Fuzz(func(t *testing.T, text string) {
		found := func(filter store.TaskFilter) int {
			tasks, err := s.Tasks(t.Context(), filter)
			require.NoError(t, err)
			return len(tasks)
		}
		require.Zero(t, found(store.TaskFilter{Search: "absent " + text + " price"}), "no text widens a search")
		require.Zero(t, found(store.TaskFilter{Search: "price", Agent: "absent" + text}))
		if !hasWord.MatchString(text) {
			require.Equal(t, 1, found(store.TaskFilter{Search: strings.Join([]string{text, "price", text}, " ")}),
				"punctuation is ignored")
		}
	})
}
