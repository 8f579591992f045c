package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

// feature is one row of the benchmark. Its use function exercises the feature once, and passes the part that a person
// waits for to timed.
type feature struct {
	name string
	use  func(n *installation, timed func(func()))
}

// Features that add tasks or commits come last, so that they do not change what the others measure.
var features = []feature{
	{"queue", reads("/", "Number the pages")},
	{"queue-search", reads("/?q=topic7", "topic7")},
	{"task-list", reads("/api/agents/tasks", "Number the pages")},
	{"task-search", reads("/api/agents/tasks?q=topic7", "topic7")},
	{"task-page", reads("/tasks/{id}", "page0.go")},
	{"events", reads("/api/agents/tasks/{id}/events", "page0.go")},
	{"diff", reads("/api/agents/tasks/{id}/diff", "page0.go")},
	{"files-page", reads("/tasks/{id}/files", "page0.go")},
	{"files-list", reads("/api/agents/tasks/{id}/files", "page0.go")},
	{"memory-page", adminReads("/settings/repos/"+featureRepo+"/memory", "Price 19 is")},
	{"memories", reads("/api/repos/"+featureRepo+"/memories", "Price 19 is")},
	{"record-page", reads("/tasks/{id}/record", "bash")},
	{"record-by-commit", reads("/api/agents/repos/"+featureRepo+"/commits/{commit}", "{id}")},
	{"insights-page", reads("/insights", featureRepo)},
	{"new-task-page", reads("/tasks/new", featureRepo)},
	{"people-page", adminReads("/settings/people", "Person 19")},
	{"engines-page", adminReads("/settings/engines", "Engines")},
	{"audit-page", adminReads("/settings/audit", "published.push")},
	{"audit-export", adminReads("/api/audit/export", "published.push")},
	{"audit-verify", func(n *installation, timed func(func())) {
		timed(func() { n.requireContains(n.runCommand(nil, "audit", "verify").stdout, "The audit log is whole") })
	}},
	{"backup", func(n *installation, timed func(func())) {
		timed(func() { n.mustRunCommand("backup", filepath.Join(n.t.TempDir(), "backup")) })
	}},
	{"restore", (*installation).restore},
	{"check-webhook", func(n *installation, timed func(func())) {
		request := n.delivery(featureRepo, "check_run",
			object{"check_run": object{"head_sha": n.longTask.HeadSHA, "pull_requests": []object{{"number": 1}}}})
		timed(func() { require.NoError(n.t, sendWebhook(http.DefaultClient, request)) })
	}},
	{"cli-task-list", runs("Number the pages", "task", "list")},
	{"cli-check", runs("helper4", "check")},
	{"cli-run", func(n *installation, timed func(func())) {
		viewFile := func(i int) Step { return Call("view", Args{"path": fmt.Sprintf("src/%d/file%d.go", i/50, i)}) }
		n.model.Script("Read on", n.turns(viewFile)...)
		runs("Done.", "run", "-p", "Read on", "-s", "--no-ask-user")(n, timed)
	}},
	{"rewind-preview", func(n *installation, timed func(func())) {
		timed(func() {
			n.requireContains(n.postRewind(n.longTask.ID, "rewind", object{
				"before_turn": 2, "dry_run": true,
			}).Diff, "page19.go")
		})
	}},
	{"rewind", (*installation).rewind},
	{"send-comments", (*installation).sendComments},
	{"threads", reads("/api/agents/tasks/{id}/threads", "Rename this")},
	{"files-with-threads", reads("/tasks/{id}/files", "Rename this")},
	{"follow-up", (*installation).followUp},
	{"update-branch", (*installation).updateBranch},
	{"close-and-reopen", func(n *installation, timed func(func())) {
		timed(func() {
			n.act(n.longTask.ID, "close", nil)
			n.act(n.longTask.ID, "reopen", nil)
			n.waitIdle(n.longTask.ID, "in_review")
		})
	}},
	{"cli-attach", (*installation).attach},
	{"delete", func(n *installation, timed func(func())) {
		id := n.waitIdle(n.submitSmall(), "in_review").ID
		timed(func() { n.must(http.MethodDelete, "/api/agents/tasks/"+id, nil, nil) })
	}},
	{"submit", func(n *installation, timed func(func())) {
		var id string
		timed(func() { id = n.submitSmall() })
		n.waitIdle(id, "in_review")
	}},
	{"submit-to-review", func(n *installation, timed func(func())) {
		timed(func() { n.waitIdle(n.submitSmall(), "in_review") })
	}},
	{"approve-and-merge", (*installation).approveAndMerge},
	{"files-split", (*installation).showSplit},
	{"eval-cases-page", readsEval(evalsPage, "Answer 19")},
	{"eval-page", readsEval(evalsPage+"?run={run}", "counter")},
	{"eval-attempt-page", readsEval(evalsPage+"?run={run}&attempt={attempt}", "answer.sh")},
	{"eval", readsEval(evalsPath+"/{run}", "counter")},
	{"cli-eval", (*installation).showEval},
}

// BenchmarkFeatures gives the median time of each feature, at the usual size and with ten times as much of everything.
func BenchmarkFeatures(b *testing.B) {
	for _, size := range []int{1, 10} {
		b.Run(fmt.Sprint("x", size), func(b *testing.B) {
			n := newInstallation(b, size)
			for _, f := range features {
				b.Run(f.name, func(each *testing.B) {
					n.t = each
					n.checkout.t = each
					var samples []time.Duration
					for each.Loop() {
						f.use(n, func(part func()) {
							began := time.Now()
							part()
							samples = append(samples, time.Since(began))
						})
					}
					report(each, figures{"ms": percentile(samples, 50), "fastest-ms": percentile(samples, 0)})
				})
			}
		})
	}
}

// fill replaces {id} and {commit} with the long task's ID and head commit.
func (n *installation) fill(text string) string {
	return strings.NewReplacer("{id}", n.longTask.ID, "{commit}", n.longTask.HeadSHA).Replace(text)
}

func (n *installation) requireContains(answer, wanted string) {
	require.True(n.t, strings.Contains(answer, n.fill(wanted)), "%q is not in %.3000s", wanted, answer)
}

// reads returns a feature that loads a path as an ordinary member.
func reads(path, wanted string) func(*installation, func(func())) {
	return func(n *installation, timed func(func())) {
		timed(func() { n.requireContains(n.member.get(n.fill(path)), wanted) })
	}
}

func adminReads(path, wanted string) func(*installation, func(func())) {
	return func(n *installation, timed func(func())) {
		timed(func() { n.requireContains(n.admin.get(path), wanted) })
	}
}

// runs returns a feature that runs a handoff command in the checkout.
func runs(wanted string, args ...string) func(*installation, func(func())) {
	return func(n *installation, timed func(func())) {
		timed(func() { n.requireContains(n.checkout.succeeds(args...), wanted) })
	}
}
