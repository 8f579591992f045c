package contract

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
)

const matrixWorkflow = `name: contract
on: push
jobs:
  contract:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        command: [exit 1, sleep 200]
    steps:
      - run: ${{ matrix.command }}`

const needsWorkflow = `name: contract
on: push
jobs:
  contract-first:
    runs-on: ubuntu-latest
    steps:
      - run: sleep 30
  contract-second:
    needs: contract-first
    runs-on: ubuntu-latest
    steps:
      - run: exit 0`

// pushWorkflow pushes a workflow on a new branch, and returns the commit.
func (s scratch) pushWorkflow(text string) string {
	_, sha := s.branchFrom(s.base, ".github/workflows/contract.yml", text)
	return sha
}

// awaitChecks waits until the suite's own checks on a commit are as wanted, and returns them by name.
func (s scratch) awaitChecks(sha, what string, wanted func([]github.Check) bool) (checks []github.Check) {
	s.eventually(what, func() bool {
		report, err := s.client.Checks(s.Context(), s.name, s.base, sha)
		require.NoError(s, err)
		checks = slices.DeleteFunc(report.All(), func(c github.Check) bool {
			return !strings.Contains(c.Name, "contract")
		})
		slices.SortFunc(checks, func(a, b github.Check) int { return strings.Compare(a.Name, b.Name) })
		return len(checks) > 0 && wanted(checks)
	})
	return checks
}

func haveEnded(checks []github.Check) bool {
	return !slices.ContainsFunc(checks, func(c github.Check) bool {
		return c.State == github.CheckPending || c.InActiveRun()
	})
}

func outcomes(checks []github.Check) map[string]string {
	byName := map[string]string{}
	for _, check := range checks {
		byName[check.Name] = check.Outcome
	}
	return byName
}

func failingMatrix(s scratch) {
	want := map[string]string{"contract (exit 1)": "failure", "contract (sleep 200)": "cancelled"}
	sha := s.pushWorkflow(matrixWorkflow)
	first := s.awaitChecks(sha, "the matrix to end", haveEnded)
	require.Equal(s, want, outcomes(first))
	assert.True(s, first[0].SharesRunWith(first[1]))

	require.NoError(s, s.client.Rerun(s.Context(), s.name, first[1]))
	second := s.awaitChecks(sha, "the rerun to end", func(checks []github.Check) bool {
		return haveEnded(checks) && checks[0].RunID != first[0].RunID
	})
	require.Len(s, second, 2, "the new attempt replaces the old")
	assert.Equal(s, want, outcomes(second))
	assert.NotEqual(s, first[1].RunID, second[1].RunID)
}

func jobWithNeeds(s scratch) {
	sha := s.pushWorkflow(needsWorkflow)
	early := s.awaitChecks(sha, "the first job to start", func(checks []github.Check) bool {
		return outcomes(checks)["contract-first"] == "in_progress"
	})
	require.Len(s, early, 1)
	refusal := s.client.Rerun(s.Context(), s.name, early[0])
	require.Error(s, refusal, "an active run cannot be rerun")
	assert.Equal(s, fault.Transient, fault.Of(refusal).Kind)

	// If the checks ever seemed to have passed between the jobs, the second would be missing here.
	passed := s.awaitChecks(sha, "no check to be pending", func(checks []github.Check) bool {
		return !slices.ContainsFunc(checks, func(c github.Check) bool { return c.State == github.CheckPending })
	})
	assert.Equal(s, map[string]string{"contract-first": "success", "contract-second": "success"}, outcomes(passed))
}

func brokenWorkflow(s scratch) {
	checks := s.awaitChecks(s.pushWorkflow("on: push\njobs: ["), "the run to end", haveEnded)
	require.Len(s, checks, 1)
	assert.True(s, checks[0].CouldNotStart())
}
