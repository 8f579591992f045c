package eval

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/task"
)

// Intervals and comparisons both have a confidence of 95%.
const zScore, significance = 1.96, 0.05

// Score is how one contestant did. Only Void and Spend count the attempts that were not judged.
type Score struct {
	Contestant
	Solved, Attempted, Void int
	Spend                   task.Spend
	// Low and High bound the solved rate.
	Low, High float64
	// Time is the median of the agent's working time.
	Time time.Duration
	// Leads marks the highest solved rate. WithinNoise means that chance could explain the gap to that contestant.
	Leads, WithinNoise bool

	judged task.Spend
	// solved has each judged case.
	solved map[string]bool
}

// Rate is the share of judged attempts that solved their case.
func (s Score) Rate() float64 { return float64(s.Solved) / float64(max(s.Attempted, 1)) }

// PerSolved returns what the judged attempts cost for each solved case, or false if none was solved.
func (s Score) PerSolved() (task.Spend, bool) {
	each := s.judged
	each.Cost /= task.Money(max(s.Solved, 1))
	return each, s.Solved > 0
}

// Scores returns a score for each contestant, in their order.
func (r Run) Scores() []Score {
	scores := make([]Score, len(r.Contestants))
	leader := 0
	for i := range scores {
		scores[i] = r.score(i)
		if scores[i].beats(scores[leader]) {
			leader = i
		}
	}
	if len(scores) < 2 || scores[leader].Solved == 0 {
		return scores
	}
	scores[leader].Leads = true
	for i, score := range scores {
		scores[i].WithinNoise = i != leader && score.Attempted > 0 && chanceOfGap(scores[leader], score) >= significance
	}
	return scores
}

// beats breaks a tie by cost, where that is known.
func (s Score) beats(other Score) bool {
	mine, _ := s.PerSolved()
	theirs, _ := other.PerSolved()
	return cmp.Or(cmp.Compare(other.Rate(), s.Rate()), cmp.Compare(min(mine.Unpriced, 1), min(theirs.Unpriced, 1)),
		cmp.Compare(mine.Cost, theirs.Cost)) < 0
}

func (r Run) score(contestant int) Score {
	s := Score{Contestant: r.Contestants[contestant], solved: map[string]bool{}}
	var times []time.Duration
	for _, attempt := range r.Attempts {
		if attempt.Contestant != contestant {
			continue
		}
		s.Spend = s.Spend.Plus(attempt.Spend)
		switch attempt.Result {
		case task.TrialVoid:
			s.Void++
		case task.TrialPassed:
			s.Solved++
			fallthrough
		case task.TrialFailed:
			s.Attempted++
			s.judged = s.judged.Plus(attempt.Spend)
			s.solved[attempt.Commit] = attempt.Result == task.TrialPassed
			times = append(times, attempt.Worked)
		}
	}
	s.Low, s.High = wilson(s.Solved, s.Attempted)
	if n := len(times); n > 0 {
		slices.Sort(times)
		s.Time = (times[(n-1)/2] + times[n/2]) / 2
	}
	return s
}

// wilson returns the Wilson score interval, which stays honest for few cases and for rates of 0 and 1.
func wilson(solved, attempted int) (low, high float64) {
	if attempted == 0 {
		return 0, 1
	}
	const squared = zScore * zScore
	n := float64(attempted)
	k := float64(solved)
	middle := (k + squared/2) / (n + squared)
	margin := zScore / (n + squared) * math.Sqrt(k*(n-k)/n+squared/4)
	return max(middle-margin, 0), min(middle+margin, 1)
}

// chanceOfGap is the two-sided sign test on the cases that only one of two contestants solved. Pairing by case finds a
// real difference with fewer cases than comparing the intervals does.
func chanceOfGap(a, b Score) float64 {
	var onlyA, onlyB int
	for commit, byA := range a.solved {
		switch byB, isJudged := b.solved[commit]; {
		case !isJudged:
		case byA && !byB:
			onlyA++
		case byB && !byA:
			onlyB++
		}
	}
	n := onlyA + onlyB
	term := math.Pow(0.5, float64(n))
	tail := 0.0
	for k := range min(onlyA, onlyB) + 1 {
		tail += term
		term *= float64(n-k) / float64(k+1)
	}
	return min(2*tail, 1)
}

// Caveats returns what a reader must know to trust the scores, as sentences.
func (r Run) Caveats() []string {
	var caveats []string
	scores := r.Scores()
	leader := slices.IndexFunc(scores, func(s Score) bool { return s.Leads })
	void := 0
	for _, s := range scores {
		void += s.Void
		if s.WithinNoise {
			caveats = append(caveats,
				"The difference between “"+scores[leader].String()+"” and “"+s.String()+"” is within noise.")
		}
	}
	if void > 0 {
		caveats = append(caveats,
			"The rates leave out "+task.Count(void, "attempt")+" that a fault, a budget or a person ended.")
	}
	if slices.ContainsFunc(r.Contestants, func(c Contestant) bool { return c.Instructions != "" || c.Agent != "" }) {
		caveats = append(caveats, "Agent profiles and a branch's instructions are newer than the cases, "+
			"and may describe their answers.")
	}
	return append(caveats, "If this history is public, a model may have seen the real changes in its training.")
}
