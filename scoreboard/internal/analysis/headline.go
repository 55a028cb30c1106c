package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Headline says what the batch found, and which end of its metric wins.
func (r *Ranking) Headline() string {
	b, text := r.Bundle, r.finding()
	if !HasMetric(b.Plan) || b.Stopped || b.Plan.Suite != nil || Scoring(b.Tally.Counts()) == 0 {
		return text
	}
	return fmt.Sprintf("%s The %s %s is best.", text, BestEnd(b.Plan.Scoring.Metric.Goal), MetricTitle(b.Plan))
}

// Scoring counts the trials that score.
func Scoring(counts grade.Counts) int { return counts.Agreed + counts.Unchecked }

func (r *Ranking) finding() string {
	b, p, counts := r.Bundle, r.Plan, r.Tally.Counts()
	waiting := counts.Incomplete - r.Tally.Unsupported()
	switch {
	case p.Mode == plan.ModeLive:
		return fmt.Sprintf("An agent made %s in %s; a live bundle never scores.", human.Count(b.Runs, "signed call"), human.Count(b.Trials(), "session"))
	case b.Stopped:
		return "A control gave the wrong result, so the batch was stopped and its scores mean nothing."
	case waiting > 0:
		return fmt.Sprintf("The batch is unfinished: %s of %s have a verdict.", human.Int(counts.Trials-waiting), human.Count(counts.Trials, "trial"))
	case TestsRooms(p):
		return roomsHeadline(b)
	case p.Suite != nil:
		return r.Leaderboard.headline()
	case counts.Trials == 0:
		return "No candidate has been asked for."
	case !b.Sealed && !p.IsDriven() && len(b.Tally.Promoted()) > 0:
		return fmt.Sprintf("The study is unfinished: it has had %s.", human.Count(p.Rounds(), "round"))
	case counts.Failed == counts.Trials:
		return human.Capitalize(human.Share(counts.Failed, counts.Trials, "trial")) + " failed."
	case !Scores(p) && counts.Disagreed > 0:
		return human.Capitalize(human.Share(counts.Disagreed, counts.Trials, "trial")) + " gave different results in different rooms."
	case !Scores(p) && p.Agree.Draft():
		return human.Capitalize(human.Share(counts.Unchecked, counts.Trials, "trial")) + " succeeded, unchecked."
	case !Scores(p):
		return human.Capitalize(human.Share(counts.Agreed, counts.Trials, "trial")) + " gave " + Shared(p) + " in every room that ran them."
	case Scoring(counts) == 0:
		return "No trial " + ScoredWord(p) + ", so nothing scored."
	}
	return strings.Join(human.NonEmpty(r.rankedHeadline(), r.noise()), " ")
}

// roomsHeadline is the headline of a finished suite that tests the rooms.
func roomsHeadline(b *bundle.Bundle) string {
	counts, passed := b.Tally.Counts(), 0
	for trial := range b.Plan.Graded {
		if Passes(b.Tally.Outcome(trial)) {
			passed++
		}
	}
	text := human.Capitalize(human.Share(passed, counts.Trials, "trial")) + " passed"
	if !b.Plan.Agree.Draft() {
		text += " in every room that ran them"
	}
	var rest []string
	add := func(n int, format string) {
		if n > 0 {
			rest = append(rest, fmt.Sprintf(format, human.Int(n)))
		}
	}
	add(counts.Disagreed, "%s differed by room")
	add(counts.Trials-passed-counts.Disagreed-counts.Incomplete, "%s failed")
	add(counts.Incomplete, "%s ran in too few rooms")
	if rest == nil {
		return text + "."
	}
	return text + ". Of the rest, " + human.List(rest) + "."
}

// rankedHeadline is the headline of a finished batch in which something scored.
func (r *Ranking) rankedHeadline() string {
	p, standings := r.Plan, r.Standings
	best, reach := standings[0], p.Reach(standings[0].Candidate)
	each, kind := reach.Trials, "candidate"
	if reach.Promotions > 0 {
		// Those that were dropped met fewer seeds, and cannot be set beside the others.
		standings = slices.DeleteFunc(slices.Clone(standings), func(s grade.Standing) bool { return p.Reach(s.Candidate).Promotions < reach.Promotions })
		kind = "finalist"
	}
	perfect := 0
	for _, s := range standings {
		if s.Passed == each {
			perfect++
		}
	}
	name, with := NewNamer(p).Candidate(best.Candidate), ""
	if best.HasMetric {
		with = fmt.Sprintf(", with %s of %s", MetricTitle(p), human.Number(best.Metric))
	}
	leader := name + " ranks first"
	switch {
	case r.Others > 0:
		leader = name + " is tied with " + human.Count(r.Others, "other")
	case r.Seeds > 1 && len(standings) > 1:
		leader = name + " is clearly first"
	}
	switch candidates := len(standings); {
	case candidates == 1 && reach.Promotions > 0:
		return fmt.Sprintf("Of %s, %s%s.", human.Count(p.Candidates(), "candidate"), leader, with)
	case candidates == 1 && HasPass(p):
		return fmt.Sprintf("The one candidate passed %s%s.", human.Share(best.Passed, each, "trial"), with)
	case candidates == 1:
		return fmt.Sprintf("The one candidate scored in %s%s.", human.Share(best.Scored, each, "trial"), with)
	case !HasPass(p):
		return fmt.Sprintf("Of %s, %s%s.", human.Count(candidates, kind), leader, with)
	case best.Passed == 0 && with == "":
		return fmt.Sprintf("None of the %s passed a trial.", human.Count(candidates, kind))
	case best.Passed == 0:
		return fmt.Sprintf("None of the %s passed a trial; %s%s.", human.Count(candidates, kind), leader, with)
	case perfect == 0:
		return fmt.Sprintf("None of the %s passed every trial; %s, passing %s of %s.", human.Count(candidates, kind), leader, human.Int(best.Passed), human.Int(each))
	}
	passed := human.Capitalize(human.Share(perfect, len(standings), kind)) + " passed"
	if each > 1 {
		passed += " every trial"
	}
	if r.Equal+1 == perfect && r.Equal == r.Others && perfect > 1 {
		return passed + with + ", so the first is tied with " + human.Count(r.Others, "other") + "."
	}
	return passed + "; " + leader + with + "."
}

// noise says what the seeds leave open, or returns "".
func (r *Ranking) noise() string {
	switch rival := NewNamer(r.Plan).Candidate(r.Rival.Candidate); {
	case r.Seeds == 1:
		return "With one seed, noise was not measured."
	case r.Others == 0:
		return ""
	case r.Equal == r.Others:
		return "Their scores are equal."
	case r.SeedsNeeded == 0:
		return "More seeds are unlikely to tell it from " + rival + "."
	default:
		return "About " + human.Int(twoDigits(r.SeedsNeeded)) + " seeds would tell it from " + rival + ", if its lead is real."
	}
}

// twoDigits rounds a rough count up.
func twoDigits(n int) int {
	unit := 1
	for n > 100*unit {
		unit *= 10
	}
	return (n + unit - 1) / unit * unit
}

// WhyUnsealed says why a batch has no seal, or returns "" if it has one.
func WhyUnsealed(b *bundle.Bundle) string {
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

// UsedRooms names the rooms that ran anything.
func UsedRooms(b *bundle.Bundle) []string {
	var names []string
	for i, room := range b.Tally.Rooms() {
		if b.Usage[i].Runs > 0 {
			names = append(names, human.Short(room.Name))
		}
	}
	return names
}
