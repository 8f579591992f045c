package task

import "encoding/json"

// plainTask is Task without its methods, so that encoding it does not call MarshalJSON again.
type plainTask Task

// storedTask is a task as the database and backups have it. That format spells each state as flags.
type storedTask struct {
	*plainTask

	// Mode.
	PlanFirst  bool `json:"plan_first,omitempty"`
	TestsSetup bool `json:"tests_setup,omitempty"`
	Baseline   bool `json:"baseline,omitempty"`
	// Origin.
	FromBackup bool `json:"from_backup,omitempty"`
	Adopted    bool `json:"adopted,omitempty"`
	Guest      bool `json:"guest,omitempty"`
	// BaseMerge.
	WantsMerge bool `json:"wants_merge,omitempty"`
	Merging    bool `json:"merging,omitempty"`
	// Markers.
	Unresolved bool `json:"unresolved,omitempty"`
	Reminded   bool `json:"reminded,omitempty"`
}

// MarshalJSON writes the stored format.
func (t Task) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedTask{
		plainTask:  (*plainTask)(&t),
		PlanFirst:  t.PlanFirst(),
		TestsSetup: t.TestsSetup(),
		Baseline:   t.IsBaseline(),
		FromBackup: t.Origin == RestoredBranch,
		Adopted:    t.Adopted(),
		Guest:      t.Guest(),
		WantsMerge: t.BaseMerge == MergeWanted,
		Merging:    t.Merging(),
		Unresolved: t.Unresolved(),
		Reminded:   t.Markers == MarkersReported,
	})
}

// UnmarshalJSON reads the stored format. Where several flags of one state are set, the first case below wins.
func (t *Task) UnmarshalJSON(data []byte) error {
	*t = Task{}
	stored := storedTask{plainTask: (*plainTask)(t)}
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	switch {
	case stored.Baseline:
		t.Mode = ModeBaseline
	case stored.TestsSetup:
		t.Mode = ModeTestSetup
	case stored.PlanFirst:
		t.Mode = ModePlanFirst
	}
	switch {
	case stored.Guest:
		t.Origin = AdoptedPullRequest
	case stored.Adopted:
		t.Origin = AdoptedBranch
	case stored.FromBackup:
		t.Origin = RestoredBranch
	}
	switch {
	case stored.Merging:
		t.BaseMerge = MergeUncommitted
	case stored.WantsMerge:
		t.BaseMerge = MergeWanted
	}
	switch {
	case stored.Unresolved && stored.Reminded:
		t.Markers = MarkersReported
	case stored.Unresolved:
		t.Markers = MarkersLeft
	}
	return nil
}
