package e2e

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

const (
	usualCases = 20
	evalsPage  = "/settings/repos/" + repoName + "/evals"
)

// finishedEval returns a run of two models on another repository.
func (n *installation) finishedEval() apiEval {
	if n.eval.ID != "" {
		return n.eval
	}
	cases := usualCases * n.size
	n.enable(testsCheck)
	for i := range cases {
		n.commitToMain(fmt.Sprint("Answer ", i), map[string]string{
			"answer.sh":            fmt.Sprintln("echo", i),
			"tests/answer_test.sh": fmt.Sprintln(`test "$(sh answer.sh)" =`, i),
		})
	}
	n.addScriptedModel(
		"counter",
		Bash(`echo "echo $(($(sh answer.sh) + 1))" > next && mv next answer.sh`),
		Say("Done."),
	)
	n.addScriptedModel("idle", Say("Done."))
	n.eval = n.evaluate("--last", fmt.Sprint(cases), "--model", "counter", "--model", "idle")
	require.Len(n.t, n.eval.Attempts, 2*cases)
	return n.eval
}

// readsEval returns a feature that loads a path, in which {run} and {attempt} stand for the finished run's IDs.
func readsEval(path, wanted string) func(*installation, func(func())) {
	return func(n *installation, timed func(func())) {
		run := n.finishedEval()
		ids := strings.NewReplacer("{run}", run.ID, "{attempt}", run.Attempts[0].TaskID)
		adminReads(ids.Replace(path), wanted)(n, timed)
	}
}

// showEval has the command print the finished run.
func (n *installation) showEval(timed func(func())) {
	id := n.finishedEval().ID
	timed(func() { require.Len(n.t, n.evaluate("--resume", id).Results, 2) })
}
