// Package grade turns runs into verdicts and standings. It does no I/O, and
// the harness, the verifier and the report all use it, so they cannot differ.
//
// A [Tally] takes attempts in any order and keeps a few dozen bytes a trial.
package grade

import "github.com/fanseal/fanseal/record"

// A Verdict is what became of a trial. It is the first of those below that applies.
type Verdict string

const (
	// Disagreed means that some copies succeeded and some failed, or that the successes differ.
	Disagreed Verdict = "disagreed"
	// Incomplete means that a copy is missing, through no fault of the program.
	Incomplete Verdict = "incomplete"
	// Failed means that every copy failed, or that the metrics are unusable.
	Failed Verdict = "failed"
	// Agreed means that every copy gave the same usable answer, by the plan's rule.
	Agreed Verdict = "agreed"
	// Unchecked takes the place of Agreed in a draft, whose one copy nothing has checked.
	Unchecked Verdict = "unchecked"
)

// Scores reports whether a trial with this verdict has a score.
func (v Verdict) Scores() bool { return v == Agreed || v == Unchecked }

// A Cause says why a trial has a verdict other than [Agreed].
type Cause string

// The causes of [Disagreed].
const (
	CauseLimit            Cause = "limit"
	CauseNondeterministic Cause = "nondeterministic"
	CauseEngine           Cause = "engine"
	CauseRoom             Cause = "room"
	CauseUnknown          Cause = "unknown"
)

// The causes of [Incomplete].
const (
	CauseRoomFault Cause = "room_fault"
	CauseBudget    Cause = "budget"
	CauseCancelled Cause = "cancelled"
	CausePending   Cause = "pending"
	// CauseUnsupported is a suite's trial that too few of the rooms can run. Unlike the others, it does not keep a batch from its seal.
	CauseUnsupported Cause = "unsupported"
)

// The causes of [Failed].
const (
	CauseTimeout     Cause = "timeout"
	CauseMemory      Cause = "memory"
	CauseOutputLimit Cause = "output_limit"
	CauseCrash       Cause = "crash"
	CauseExit        Cause = "exit"
	CauseBadOutput   Cause = "bad_output"
	CauseChecker     Cause = "checker"
)

// Causes lists those of [Failed] or of [Disagreed], the verdicts that another run cannot improve. It is nil for any other.
func (v Verdict) Causes() []Cause {
	return map[Verdict][]Cause{
		Failed:    {CauseTimeout, CauseMemory, CauseOutputLimit, CauseCrash, CauseExit, CauseBadOutput, CauseChecker},
		Disagreed: {CauseLimit, CauseNondeterministic, CauseEngine, CauseRoom, CauseUnknown},
	}[v]
}

// An Outcome is a trial's verdict and score.
type Outcome struct {
	Verdict Verdict
	Cause   Cause
	// Stage is the stage that decided the verdict.
	Stage record.Stage
	// Suspect names the one room that differs from the others in a mismatch, if there is one.
	Suspect string
	// Score is set if the verdict scores. Of copies that differ within the tolerance, it is the worse.
	Score
	// CrossEngine is set when an agreed trial's program ran on more than one engine.
	CrossEngine bool
	// Approximate is set when an agreed trial's copies share their metrics, by the plan's rule, but not every byte.
	Approximate bool
}

// Counts says how many trials have each verdict.
type Counts struct {
	Trials      int `json:"trials"`
	Agreed      int `json:"agreed"`
	Failed      int `json:"failed"`
	Disagreed   int `json:"disagreed"`
	Incomplete  int `json:"incomplete"`
	CrossEngine int `json:"cross_engine"`
	// Approximate counts some of the agreed trials. Unchecked is a verdict of its own.
	Approximate int `json:"approximate"`
	Unchecked   int `json:"unchecked"`
}

func (c *Counts) add(o Outcome, n int) {
	switch o.Verdict {
	case Agreed:
		c.Agreed += n
	case Unchecked:
		c.Unchecked += n
	case Failed:
		c.Failed += n
	case Disagreed:
		c.Disagreed += n
	case Incomplete:
		c.Incomplete += n
	}
	if o.Approximate {
		c.Approximate += n
	}
	if o.CrossEngine {
		c.CrossEngine += n
	}
}

// failures is a set of endings, one bit for each in failureOrder. The first that is set is the cause.
type failures uint8

var failureOrder = []record.Ending{
	record.EndTimeout, record.EndMemory, record.EndOutputLimit, record.EndCrash, record.EndExit,
}

// limitFailures are the time, memory and output limits.
const limitFailures failures = 0b111

func (f *failures) add(ending record.Ending) {
	for i, known := range failureOrder {
		if ending == known {
			*f |= 1 << i
		}
	}
}

func (f failures) cause() Cause {
	for i, ending := range failureOrder {
		if f&(1<<i) != 0 {
			return Cause(ending)
		}
	}
	return ""
}
