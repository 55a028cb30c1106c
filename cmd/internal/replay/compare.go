package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// An answer is how one call ended. As in grading, any two failures count as the same.
type answer struct {
	ending record.Ending
	result *record.Result
}

func (s *storedStage) same(a, b answer) bool {
	if a.ending != record.EndOK || b.ending != record.EndOK {
		return (a.ending == record.EndOK) == (b.ending == record.EndOK)
	}
	return grade.Same(s.rule, a.result, b.result)
}

func (a answer) String() string {
	text := string(a.ending)
	if a.result != nil {
		text += fmt.Sprintf(", stdout %.400q", a.result.Last().Stdout)
		for _, file := range a.result.Artifacts {
			if file.Digest.IsZero() {
				text += fmt.Sprintf(", %s %.200q", file.Path, file.Content)
			} else {
				text += fmt.Sprintf(", %s (%d bytes, sha256 %s)", file.Path, file.Size, file.Digest.Short())
			}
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
	var differing []answer
	for _, stored := range slices.Backward(s.copies) {
		if s.firstDifference(stored.calls, calls) >= 0 {
			differing = stored.calls
		} else if !slices.Contains(matching, stored.room) {
			matching = append(matching, stored.room)
		}
	}
	slices.Reverse(matching)
	out.Outcome, out.Replayed = Same, calls[len(calls)-1].String()
	out.Remark = "the same as the stored copy from " + strings.Join(matching, ", ")
	if s.rule.Compare == plan.CompareMetrics {
		out.Remark = "its metrics agree with those of the stored copy from " + strings.Join(matching, ", ")
	}
	// As in grading, it must agree with every copy, and not only with one.
	if stored := differing; stored != nil && (len(matching) == 0 || !s.disputed && s.rule.Compare == plan.CompareMetrics) {
		at := s.firstDifference(stored, calls)
		out.Outcome, out.Remark = Different, "not the same as any stored copy"
		if s.live {
			out.Remark = fmt.Sprintf("call %d is not the same as the stored one", at+1)
		} else if a, b := stored[len(stored)-1], calls[len(calls)-1]; a.ending == record.EndOK && b.ending == record.EndOK {
			out.Remark = cmp.Or(s.where(a.result, b.result), out.Remark)
		}
		out.Stored, out.Replayed = stored[min(at, len(stored)-1)].String(), calls[min(at, len(calls)-1)].String()
	}
	if s.disputed {
		out.Outcome = Disputed
	}
}

// where names the metric or the output in which a replayed success differs. It returns "" for any other difference.
func (s *storedStage) where(stored, replayed *record.Result) string {
	if s.rule.Compare == plan.CompareMetrics {
		gap := grade.Gaps(s.rule, stored.Last().Stdout, replayed.Last().Stdout, 1)[0]
		return fmt.Sprintf("the metric %.80q is %.80s, and %.80s in the bundle", gap.Path, gap.B, gap.A)
	}
	for _, file := range replayed.Artifacts {
		if !file.Digest.IsZero() && !slices.ContainsFunc(stored.Artifacts, func(f record.File) bool { return f.Path == file.Path && f.Digest == file.Digest }) {
			return fmt.Sprintf("the output %.80q is not the same as the stored one", file.Path)
		}
	}
	return ""
}

func (s *storedStage) anyFailed() bool {
	return slices.ContainsFunc(s.copies, func(c storedCopy) bool { return c.calls[len(c.calls)-1].ending != record.EndOK })
}

// firstDifference returns the call at which two copies count as different, or -1.
func (s *storedStage) firstDifference(stored, replayed []answer) int {
	if !s.live {
		if s.same(stored[len(stored)-1], replayed[len(replayed)-1]) {
			return -1
		}
		return max(len(stored), len(replayed))
	}
	for i, call := range stored {
		if i == len(replayed) || !s.same(call, replayed[i]) {
			return i
		}
	}
	return -1
}
