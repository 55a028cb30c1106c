package terminal

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

// Advice writes where the first mismatches differ, what would end them, and the outputs that matched no file.
func Advice(ctx context.Context, w io.Writer, b *bundle.Bundle) error {
	const mostRead, mostNamed = 200, 3
	var numbers []int
	total := b.Tally.Counts().Disagreed + b.Tally.ControlCounts().Disagreed
	for trial := 0; len(numbers) < min(total, mostRead); trial++ {
		if b.Tally.Outcome(trial).Verdict == grade.Disagreed {
			numbers = append(numbers, trial)
		}
	}
	mismatches, err := analysis.ReadTrials(ctx, b, numbers, 0, 0)
	if err != nil {
		return err
	}
	unmatched, err := unmatchedOutputs(ctx, b)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	if b.Plan.Suite != nil {
		for _, t := range mismatches[:min(len(mismatches), mostNamed)] {
			fmt.Fprintf(out, "Trial %d, %s, disagreed: %s\n", t.Number, plain.Line(b.Plan.Entries[t.Number].Name, 200), t.Reason())
		}
		return cmp.Or(adviseOnSuite(ctx, out, b), out.Flush())
	}
	// Trials that differ in the same places are much alike, so the first stands for them.
	named := map[string]bool{"": true}
	for _, t := range mismatches {
		if places := placesOf(t); !named[places] && len(named) <= mostNamed {
			named[places] = true
			fmt.Fprintf(out, "In trial %d %s.\n", t.Number, strings.Join(t.Clauses(), "; "))
		}
	}
	for _, tip := range analysis.Tips(mismatches, total) {
		if fmt.Fprintln(out, tip.Text); tip.Line != "" {
			fmt.Fprintf(out, "  %s\n", tip.Line)
		}
	}
	for _, pattern := range unmatched {
		fmt.Fprintf(out, "outputs: \"%s\" matched no file in any run. A pattern starts at the folder in which the program runs, and * stays within one name; ** crosses folders.\n", human.Short(pattern))
	}
	return out.Flush()
}

func placesOf(t *analysis.Trial) (places string) {
	for _, d := range t.Differences {
		if places += d.In; d.Gaps != nil {
			places += d.Gaps[0].Path
		}
	}
	return places
}

// unmatchedOutputs returns the patterns for which no run left a file, if any run succeeded. It stops reading once all have matched.
func unmatchedOutputs(ctx context.Context, b *bundle.Bundle) ([]string, error) {
	if b.Plan.Program == nil || len(b.Plan.Program.Template.Outputs) == 0 {
		return nil, nil
	}
	patterns, succeeded := slices.Clone(b.Plan.Program.Template.Outputs), false
	allMatched := errors.New("every pattern has matched")
	err := b.Scan(ctx, nil, func(run *bundle.Run) error {
		if run.Stage != record.StageProgram || run.Ending != record.EndOK {
			return nil
		}
		succeeded = true
		patterns = slices.DeleteFunc(patterns, func(pattern string) bool {
			request := record.Request{Outputs: []string{pattern}}
			return slices.ContainsFunc(run.Answer.Artifacts, func(file record.File) bool { return request.Keeps(file.Path) })
		})
		if len(patterns) == 0 {
			return allMatched
		}
		return nil
	})
	switch {
	case err != nil && !errors.Is(err, allMatched):
		return nil, err
	case !succeeded:
		return nil, nil
	}
	return patterns, nil
}

// Differences says in a line, for each of the trials that it can, where the copies differ and what would end that.
func Differences(ctx context.Context, b *bundle.Bundle, numbers []int) (map[int]string, error) {
	trials, err := analysis.ReadTrials(ctx, b, numbers, 0, 0)
	if err != nil {
		return nil, err
	}
	lines := map[int]string{}
	for _, t := range trials {
		if clauses := human.NonEmpty(append(t.Clauses(), t.Remedy())...); len(clauses) > 0 {
			lines[t.Number] = strings.Join(clauses, "; ")
		}
	}
	return lines, nil
}
