package analysis

import (
	"cmp"
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
)

// A CauseCount is how many trials have one verdict for one cause. The JSON export writes it as it is.
type CauseCount struct {
	Verdict grade.Verdict `json:"verdict"`
	Cause   grade.Cause   `json:"cause"`
	Trials  int           `json:"trials"`
	// First is the first such trial in plan order.
	First int `json:"first_trial"`
}

// Causes are sorted by verdict, and then commonest first.
type Causes []CauseCount

// CountCauses counts the trials that do not score.
func CountCauses(b *bundle.Bundle) Causes {
	counts := Causes{}
	for trial := range b.Plan.Graded {
		outcome := b.Tally.Outcome(trial)
		if outcome.Verdict.Scores() {
			continue
		}
		at := slices.IndexFunc(counts, func(c CauseCount) bool { return c.Verdict == outcome.Verdict && c.Cause == outcome.Cause })
		if at < 0 {
			at, counts = len(counts), append(counts, CauseCount{Verdict: outcome.Verdict, Cause: outcome.Cause, First: trial})
		}
		counts[at].Trials++
	}
	slices.SortFunc(counts, func(a, b CauseCount) int {
		return cmp.Or(cmp.Compare(a.Verdict, b.Verdict), cmp.Compare(b.Trials, a.Trials), cmp.Compare(a.First, b.First))
	})
	return counts
}

// Of returns the causes of one verdict.
func (cs Causes) Of(verdict grade.Verdict) Causes {
	return slices.DeleteFunc(slices.Clone(cs), func(c CauseCount) bool { return c.Verdict != verdict })
}

// Trials adds up the counts.
func (cs Causes) Trials() (n int) {
	for _, c := range cs {
		n += c.Trials
	}
	return n
}

// CauseMeanings explains each cause in a sentence.
var CauseMeanings = map[grade.Cause]string{
	grade.CauseLimit:            "It finished in one room and hit a limit in another.",
	grade.CauseNondeterministic: "A room gave a different answer when it ran the trial again.",
	grade.CauseEngine:           "Each room repeats its own answer, and the answers split by engine.",
	grade.CauseRoom:             "Rooms with the same engine repeat different answers.",
	grade.CauseUnknown:          "Triage did not run the trial again in every room.",
	grade.CauseRoomFault:        "Too few rooms were working.",
	grade.CauseBudget:           "The budget ran out first.",
	grade.CauseCancelled:        "The batch was stopped first.",
	grade.CausePending:          "A copy has not run yet.",
	grade.CauseUnsupported:      "Too few of the rooms can run it.",
	grade.CauseTimeout:          "It ran past the time limit.",
	grade.CauseMemory:           "It ran out of memory.",
	grade.CauseOutputLimit:      "What it printed, or the files that it left, went over the output limit.",
	grade.CauseCrash:            "It kept taking its sandbox down.",
	grade.CauseExit:             "It threw an error, did not build, or exited with a status other than 0.",
	grade.CauseBadOutput:        "It finished, but its metrics or its submission are unusable.",
	grade.CauseChecker:          "The checker failed on its submission.",
}
