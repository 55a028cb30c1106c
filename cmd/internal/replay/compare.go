package replay

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// An answer is how one call ended. As in grading, any two failures count as the same.
type answer struct {
	ending record.Ending
	result *record.Result
}

func (a answer) same(b answer) bool {
	if a.ending != record.EndOK || b.ending != record.EndOK {
		return (a.ending == record.EndOK) == (b.ending == record.EndOK)
	}
	return a.result.Compared() == b.result.Compared()
}

func (a answer) String() string {
	text := string(a.ending)
	if a.result != nil {
		text += fmt.Sprintf(", stdout %.400q", a.result.Last().Stdout)
		for _, file := range a.result.Artifacts {
			text += fmt.Sprintf(", %s %.200q", file.Path, file.Content)
		}
	}
	return text
}

// compare fills in how a room's reports compare with the stored copies.
func (s *storedStage) compare(reports []*pool.Report, out *Comparison) {
	var calls []answer
	for _, report := range reports {
		switch {
		case report.Failure == nil:
			out.Stderr += string(report.Result.Last().Stderr)
			calls = append(calls, answer{report.Ending, report.Result})
		case report.Expired:
			calls = append(calls, answer{ending: record.EndTimeout})
		case report.Failure.Kind == providers.Crashed && s.anyFailed():
			// A crash can bear out a stored failure. It may be this machine's doing, so it contradicts nothing.
			out.Stderr += report.Failure.Message
			calls = append(calls, answer{ending: record.EndCrash})
		default:
			out.Outcome, out.Remark = Unanswered, report.Failure.Message
			return
		}
	}
	var matching []string
	for _, stored := range s.copies {
		if s.firstDifference(stored.calls, calls) < 0 && !slices.Contains(matching, stored.room) {
			matching = append(matching, stored.room)
		}
	}
	out.Outcome, out.Replayed = Same, calls[len(calls)-1].String()
	out.Remark = "the same as the stored copy from " + strings.Join(matching, ", ")
	if len(matching) == 0 {
		stored := s.copies[0].calls
		at := s.firstDifference(stored, calls)
		out.Outcome, out.Remark = Different, "not the same as any stored copy"
		if s.live {
			out.Remark = fmt.Sprintf("call %d is not the same as the stored one", at+1)
		}
		out.Stored, out.Replayed = stored[min(at, len(stored)-1)].String(), calls[min(at, len(calls)-1)].String()
	}
	if s.disputed {
		out.Outcome = Disputed
	}
}

func (s *storedStage) anyFailed() bool {
	return slices.ContainsFunc(s.copies, func(c storedCopy) bool { return c.calls[len(c.calls)-1].ending != record.EndOK })
}

// firstDifference returns the call at which two copies count as different, or -1.
func (s *storedStage) firstDifference(stored, replayed []answer) int {
	if !s.live {
		if stored[len(stored)-1].same(replayed[len(replayed)-1]) {
			return -1
		}
		return max(len(stored), len(replayed))
	}
	for i, call := range stored {
		if i == len(replayed) || !call.same(replayed[i]) {
			return i
		}
	}
	return -1
}
