package memory

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/secret"
)

func TestAFactIsOneVisibleLineWithoutSecrets(t *testing.T) {
	mask := secret.Masker("hunter2-is-long")
	fact, err := CleanFact("\uFEFF Prices are\r\nin\u200b cents.\x00 ", mask)
	require.NoError(t, err)
	assert.Equal(t, "Prices are in cents.", fact)

	token := "ghp_" + "R8mK2xQ9vL4nT7wZ1bY6cD3fH5jP0sA2eG9u"
	for _, text := range []string{"Use hunter2-is-long.", "Use hunter2\u200b-is-long.", "Push with " + token} {
		_, err := CleanFact(text, mask)
		assert.ErrorContains(t, err, "secret", text)
	}
	for _, text := range []string{" \u200b", strings.Repeat("é", MaxFactLength+1)} {
		_, err := CleanFact(text, mask)
		assert.ErrorContains(t, err, "1 to 500")
	}
}

func TestAFactIsKeptOnce(t *testing.T) {
	var list List
	propose := func(id, task, fact string) bool {
		isNew, err := list.Propose(Memory{ID: id, TaskID: task, Fact: fact})
		require.NoError(t, err)
		return isNew
	}
	assert.True(t, propose("a", "t1", "Use cents."))
	assert.True(t, propose("b", "t1", "use  CENTS"))
	assert.True(t, propose("c", "t2", "Use cents."))
	require.Len(t, list, 2, "either task may be the one that is merged")

	own, err := list.Add(Memory{ID: "d", Fact: "Use cents", Author: "Ada"})
	require.NoError(t, err)
	again, err := list.Add(Memory{ID: "e", Fact: "Use cents", Author: "Ada"})
	require.NoError(t, err)
	assert.Equal(t, own, again)
	assert.False(t, propose("f", "t3", "Use cents."))

	list.Activate("a", time.Now())
	list.Activate("c", time.Now())
	require.Len(t, list, 1)
	assert.Equal(t, Active, list[0].State)
	assert.False(t, list[0].Expires(), "it is still a writer's fact")
}

func TestProposalsAndFactsAreLimited(t *testing.T) {
	var list List
	for i := range maxProposals {
		_, err := list.Propose(Memory{ID: fmt.Sprint(i), TaskID: "t", Fact: fmt.Sprint("Fact ", i)})
		require.NoError(t, err)
	}
	_, err := list.Propose(Memory{ID: "x", TaskID: "t", Fact: "More"})
	assert.ErrorContains(t, err, "up to 10")

	list = make(List, maxMemories)
	_, err = list.Add(Memory{ID: "x", Fact: "More"})
	assert.ErrorContains(t, err, "the limit")
}

func TestACheckDoesNotUndoAnEdit(t *testing.T) {
	read := Memory{ID: "a", Fact: "Old", State: Active}
	list := List{{ID: "a", Fact: "New", State: Active}}
	list.Record([]Checked{{read, Memory{ID: "a", Fact: "Old", State: Stale}}})
	assert.Equal(t, List{{ID: "a", Fact: "New", State: Active}}, list)
}

func TestRecallPutsRelevantFactsAndLessonsFirstWithinTheBudget(t *testing.T) {
	var list List
	for i := range 500 {
		fact := fmt.Sprintf("The service number%d has its own tests, which need a database.", i)
		list = append(list, Memory{ID: fmt.Sprint(i), Fact: fact, State: Active})
	}
	gone := []Citation{{Path: "gone.go", Line: 1, Count: 1}}
	list = append(list,
		Memory{ID: "own", Fact: "Keep commits small.", State: Active, Author: "Ada"},
		Memory{ID: "lesson", Fact: "Never log addresses.", State: Active, FromReview: true},
		Memory{ID: "relevant", Fact: "Invoices are immutable.", State: Active},
		Memory{ID: "proposed", Fact: "An invoice has a number.", State: Proposed},
		Memory{ID: "changed", Fact: "Rounding is upwards.", State: Active, Citations: gone},
		Memory{ID: "listed", Fact: "Fix causes.", State: Active},
	)
	request := Request{Text: "Fix the rounding of an invoice, with tests", Instructions: "- Fix causes. (see `a`)\r\n"}
	chosen, checks := list.Recall(request, checkerOf(nil))

	var ids []string
	size := 0
	for _, m := range chosen {
		ids = append(ids, m.ID)
		size += m.size()
	}
	assert.Equal(t, []string{"relevant", "lesson", "own", "0"}, ids[:4])
	assert.NotContains(t, ids, "changed")
	assert.InDelta(t, BudgetBytes-50, size, 50)
	assert.Len(t, checks, len(chosen)+1, "facts that do not fit are not checked")
}

func TestAddToListsEachFactOnce(t *testing.T) {
	cents := Memory{Fact: "Use cents.", Citations: []Citation{{Path: "a.go"}, {Path: "a.go", Line: 9}}}
	first := List{cents}.AddTo("# Shop\r\nBe brief.")
	assert.Equal(
		t,
		"# Shop\r\nBe brief.\r\n\r\n## Learned from earlier work\r\n\r\n- Use cents. (see `a.go`)\r\n",
		first,
	)
	assert.Equal(t, first, List{cents}.AddTo(first))

	second := List{cents, {Fact: "Use"}}.AddTo(first + "\r\n## Other\r\n")
	assert.Contains(t, second, "work\r\n\r\n- Use\r\n- Use cents. (see `a.go`)\r\n\r\n## Other")
}
