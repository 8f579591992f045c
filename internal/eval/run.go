package eval

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/task"
)

// State is a run's step.
type State string

// The states.
const (
	Mining State = "mining"
	// Ready means that the run has its cases, and spends nothing until a person starts it.
	Ready    State = "ready"
	Running  State = "running"
	Finished State = "finished"
	Stopped  State = "stopped"
)

// IsOver reports whether the run will start no more tasks.
func (s State) IsOver() bool { return s == Finished || s == Stopped }

// Contestant is one way to run the agent.
type Contestant struct {
	Model  string `json:"model"`
	Effort string `json:"effort,omitempty"`
	Agent  string `json:"agent,omitempty"`
	Engine string `json:"engine,omitempty"`
	// Instructions is a branch. If it is empty, each case has the instructions of its own time.
	Instructions string `json:"instructions,omitempty"`
}

func (c Contestant) String() string {
	parts := []string{c.Model}
	for _, part := range [][2]string{
		{"engine", c.Engine}, {"effort", c.Effort}, {"agent", c.Agent}, {"instructions of", c.Instructions},
	} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	return strings.Join(parts, ", ")
}

// Run is one comparison of contestants on a repository's newest cases.
type Run struct {
	ID        string      `json:"id"`
	Repo      string      `json:"-"`
	Requester task.Person `json:"requester"`
	CreatedAt time.Time   `json:"created_at"`
	State     State       `json:"state"`
	// Reason says why the run ended early.
	Reason string `json:"reason,omitempty"`

	// Wanted is the number of cases to look for.
	Wanted      int          `json:"wanted"`
	Budget      task.Money   `json:"budget"`
	Contestants []Contestant `json:"contestants"`
	Checks      []task.Check `json:"checks"`
	// Pins are the rules as they were when mining began. Branches has the commit of each contestant's Instructions.
	Pins     []task.Pin        `json:"pins,omitempty"`
	Branches map[string]string `json:"branches,omitempty"`

	// Changes are the commits that were looked at, the newest first. Untried are those that may follow.
	Changes  []Change  `json:"changes,omitempty"`
	Untried  []Change  `json:"untried,omitempty"`
	Attempts []Attempt `json:"attempts,omitempty"`
}

// Change is a commit of the default branch, as a run has found it.
type Change struct {
	Commit string `json:"commit"`
	Parent string `json:"parent"`
	// Miner is the ID of the task that is trying the change.
	Miner     string `json:"miner,omitempty"`
	Rejection string `json:"rejection,omitempty"`
}

// Attempt is one contestant's task on one case. Its Result is empty until the task has ended.
type Attempt struct {
	Commit string `json:"commit"`
	// Contestant is an index into the run's.
	Contestant int              `json:"contestant"`
	TaskID     string           `json:"task_id,omitempty"`
	Result     task.TrialResult `json:"result,omitempty"`
	Reason     string           `json:"reason,omitempty"`
	Spend      task.Spend       `json:"spend,omitzero"`
	Worked     time.Duration    `json:"worked,omitempty"`
}

// IsRunning reports whether the attempt has a task that has not ended.
func (a Attempt) IsRunning() bool { return a.TaskID != "" && a.Result == "" }

// Cases returns the commits of the changes that make cases, the newest first.
func (r Run) Cases() (commits []string) {
	for _, change := range r.Changes {
		if change.Miner == "" && change.Rejection == "" {
			commits = append(commits, change.Commit)
		}
	}
	return commits
}

// OpenTasks returns the IDs of the tasks that the run waits for.
func (r Run) OpenTasks() (ids []string) {
	for _, change := range r.Changes {
		if change.Miner != "" {
			ids = append(ids, change.Miner)
		}
	}
	for _, attempt := range r.Attempts {
		if attempt.IsRunning() {
			ids = append(ids, attempt.TaskID)
		}
	}
	return ids
}

// Rejection counts the changes that were left out for one reason.
type Rejection struct {
	Reason  string `json:"reason"`
	Changes int    `json:"changes"`
}

// Rejections returns the reasons for which changes were left out, the most common first.
func (r Run) Rejections() []Rejection {
	rejections := []Rejection{}
	for _, change := range r.Changes {
		i := slices.IndexFunc(rejections, func(known Rejection) bool { return known.Reason == change.Rejection })
		if i >= 0 {
			rejections[i].Changes++
		} else if change.Rejection != "" {
			rejections = append(rejections, Rejection{change.Rejection, 1})
		}
	}
	slices.SortStableFunc(rejections, func(a, b Rejection) int { return cmp.Compare(b.Changes, a.Changes) })
	return rejections
}

// Start plans the attempts. They go case by case, so that a run which ends early has still compared like with like.
func (r *Run) Start() {
	r.State = Running
	for _, commit := range r.Cases() {
		for contestant := range r.Contestants {
			r.Attempts = append(r.Attempts, Attempt{Commit: commit, Contestant: contestant})
		}
	}
}

// Record copies what an attempt's task has come to so far.
func (a *Attempt) Record(t task.Task) {
	a.Spend = t.Usage.Spend
	a.Worked = t.Trial.Worked
	a.Result = t.Trial.Result
	if a.Result != "" {
		a.Reason = t.Reason
	}
}

// Spent adds up the attempts' model calls.
func (r Run) Spent() (spent task.Spend) {
	for _, attempt := range r.Attempts {
		spent = spent.Plus(attempt.Spend)
	}
	return spent
}

// OverBudget returns a sentence if the run has spent its budget, and otherwise "".
func (r Run) OverBudget() string {
	if r.Spent().Cost < r.Budget {
		return ""
	}
	return "The eval has spent its budget of " + r.Budget.String() + "."
}

// EndMining leaves the run waiting for a person, or finishes it if it has no case.
func (r *Run) EndMining() {
	r.Untried = nil
	r.State = Ready
	if len(r.Cases()) == 0 {
		r.State = Finished
		r.Reason = "No change in the default branch's recent history makes a case."
	}
}

// LeaveOut applies to a run that has not started which cases people have dropped, or taken back.
func (r *Run) LeaveOut(cases map[string]Case) {
	if r.State != Ready {
		return
	}
	checks := ChecksID(r.Checks)
	for i, change := range r.Changes {
		switch known := cases[change.Commit]; {
		case known.Dropped && change.Rejection == "":
			r.Changes[i].Rejection = Dropped
		case !known.Dropped && change.Rejection == Dropped && known.Checks == checks:
			r.Changes[i].Rejection = known.Rejection
		}
	}
}
