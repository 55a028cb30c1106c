package scoreboard

import (
	"fmt"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/sweep/plan"
)

// finding says in one sentence what the batch found.
func finding(b *bundle.Bundle, standings []grade.Standing) string {
	p, counts := b.Plan, b.Tally.Counts()
	switch {
	case p.Mode == plan.ModeLive:
		return fmt.Sprintf("An agent made %s in %s; a live bundle never scores.", counted(b.Runs, "signed call"), counted(b.Trials(), "session"))
	case b.Stopped:
		return "A control gave the wrong result, so the batch was stopped and its scores mean nothing."
	case counts.Incomplete > 0:
		return fmt.Sprintf("The batch is unfinished: %s of %s have a verdict.", count(counts.Trials-counts.Incomplete), counted(counts.Trials, "trial"))
	case counts.Failed == counts.Trials:
		return capital(share(counts.Failed, counts.Trials, "trial")) + " failed."
	case !scores(p) && counts.Disagreed > 0:
		return capital(share(counts.Disagreed, counts.Trials, "trial")) + " gave different results in different rooms."
	case !scores(p):
		return capital(share(counts.Agreed, counts.Trials, "trial")) + " gave the same bytes in every room that ran them."
	case counts.Agreed == 0:
		return "No trial agreed, so nothing scored."
	}
	return scoredFinding(p, standings)
}

func scoredFinding(p *plan.Plan, standings []grade.Standing) string {
	best, each := standings[0], p.TrialsEach()
	perfect, tied := 0, 0
	for _, s := range standings {
		if s.Passed == each {
			perfect++
		}
		if s.Passed == best.Passed && s.Scored == best.Scored && s.Metric == best.Metric {
			tied++
		}
	}
	name, with := newNamer(p).candidate(best.Candidate), ""
	if best.HasMetric {
		with = fmt.Sprintf(", with %s of %s", metricTitle(p), number(best.Metric))
	}
	leader := name + " ranks first"
	if tied > 1 {
		leader = count(tied) + " tie for first"
	}
	switch candidates := len(standings); {
	case candidates == 1 && hasPass(p):
		return fmt.Sprintf("The one candidate passed %s%s.", share(best.Passed, each, "trial"), with)
	case candidates == 1:
		return fmt.Sprintf("The one candidate scored in %s%s.", share(best.Scored, each, "trial"), with)
	case !hasPass(p):
		return fmt.Sprintf("Of %s, %s%s.", counted(candidates, "candidate"), leader, with)
	case best.Passed == 0 && with == "":
		return fmt.Sprintf("None of the %s passed a trial.", counted(candidates, "candidate"))
	case best.Passed == 0:
		return fmt.Sprintf("None of the %s passed a trial; %s%s.", counted(candidates, "candidate"), leader, with)
	case perfect == 0:
		return fmt.Sprintf("None of the %s passed every trial; %s, passing %s of %s.", counted(candidates, "candidate"), leader, count(best.Passed), count(each))
	}
	passed := capital(share(perfect, len(standings), "candidate")) + " passed"
	if each > 1 {
		passed += " every trial"
	}
	if tied == perfect && tied > 1 {
		return passed + with + "."
	}
	return passed + "; " + leader + with + "."
}

// unfinished says why a batch has no seal, or returns "" if it has one.
func unfinished(b *bundle.Bundle) string {
	switch {
	case b.Sealed:
		return ""
	case b.Paused == grade.CauseBudget:
		return "It paused at its budget."
	case b.Paused == grade.CauseCancelled:
		return "It was cancelled."
	case b.Paused == grade.CauseRoomFault:
		return "It paused when too few rooms were working."
	}
	return "It is still running, its harness died, or the bundle was cut."
}

var causeMeanings = map[grade.Cause]string{
	grade.CauseLimit:            "It finished in one room and hit a limit in another.",
	grade.CauseNondeterministic: "A room gave a different answer when it ran the trial again.",
	grade.CauseEngine:           "Each room repeats its own answer, and the answers split by engine.",
	grade.CauseRoom:             "Rooms with the same engine repeat different answers.",
	grade.CauseUnknown:          "Triage did not run the trial again in every room.",
	grade.CauseRoomFault:        "Too few rooms were working.",
	grade.CauseBudget:           "The budget ran out first.",
	grade.CauseCancelled:        "The batch was stopped first.",
	grade.CausePending:          "A copy has not run yet.",
	grade.CauseTimeout:          "It ran past the time limit.",
	grade.CauseMemory:           "It ran out of memory.",
	grade.CauseOutputLimit:      "It printed more than the output limit.",
	grade.CauseCrash:            "It took its sandbox down three times.",
	grade.CauseExit:             "It threw an error, did not build, or exited with a status other than 0.",
	grade.CauseBadOutput:        "It finished, but its metrics or its submission are unusable.",
	grade.CauseChecker:          "The checker failed on its submission.",
}
