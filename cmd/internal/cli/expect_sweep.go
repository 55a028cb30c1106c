package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/plandiff"
	"github.com/fanseal/fanseal/sweep/plan"
)

// IsSweepFile reports whether -expect takes a file for a sweep. A list of digests may have any name, and may be a pipe.
func IsSweepFile(ctx context.Context, path string) bool {
	if !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
		return false
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return err != nil
	}
	// The reading ends at the first line that no list has, and no sweep begins with a digest.
	list, _ := loadExpectation(ctx, path)
	return len(list.lines) == 0
}

// An ExpectedSweep is a reader's own copy of a sweep, with what enqueue was given beside it.
type ExpectedSweep struct {
	File      string
	Overrides []string
	Driven    bool
	// Providers open a room, if the sweep's suite has code that must run to make its plan.
	Providers Providers
}

func (e *ExpectedSweep) plan(ctx context.Context, console *Console, format int) (*plan.Plan, error) {
	s, err := LoadSweep(format, e.Driven, e.File, e.Overrides)
	if err == nil && s.NeedsPreparing() {
		err = e.Providers.Prepare(ctx, console, s, "", nil)
	}
	if err != nil {
		return nil, err
	}
	return s.Plan, nil
}

// check says how a bundle's plan differs from the sweep's. Its error is for a sweep that cannot be read.
func (e *ExpectedSweep) check(ctx context.Context, console *Console, b *bundle.Bundle) (differs, err error) {
	switch {
	case b.Plan.Mode == plan.ModeLive:
		return errors.New("-expect: the bundle holds live sessions, whose calls no sweep plans"), nil
	case b.Plan.IsDriven() && !e.Driven:
		return errors.New("-expect: an outside program chose this study's candidates; if you expect that, add -drive"), nil
	case !b.Plan.IsDriven() && e.Driven:
		return errors.New("-expect: no outside program drove this batch; leave out -drive"), nil
	}
	expected, err := e.plan(ctx, console, b.Format())
	if err != nil {
		return nil, err
	}
	found, err := plandiff.Unexpected(b.Plan, expected)
	if len(found) > 0 {
		differs = fmt.Errorf("-expect: it is not a batch of %s:\n  %s", e.File, strings.Join(found, "\n  "))
	}
	return differs, err
}

func (e *ExpectedSweep) String() string {
	text := "its plan is that of " + CommandLine(append([]string{e.File}, e.Overrides...)...) + ": programs, axes, limits, agreement, search and scoring"
	if e.Driven {
		text += "; nothing says which candidates the outside program should have asked for"
	}
	return text
}

// expectError is for a file of -expect that could not be used. It knows one that [WritePlan] made.
func expectError(path string, err error) error {
	const maxPlanBytes = 80 << 20
	var p struct{ Mode, Scoring json.RawMessage }
	if text, readErr := input.ReadFile(path, path, maxPlanBytes); readErr == nil && json.Unmarshal(text, &p) == nil && p.Mode != nil && p.Scoring != nil {
		return fmt.Errorf("-expect: %s is a plan, which is for python -m fanseal.verify --expect; give report the sweep itself", path)
	}
	return fmt.Errorf("-expect: %w", err)
}

// WritePlan prints a plan without its sources, as python -m fanseal.verify --expect reads it.
func WritePlan(w io.Writer, p *plan.Plan) error {
	text, err := json.Marshal(p)
	_, writeErr := w.Write(append(text, '\n'))
	return cmp.Or(err, writeErr)
}
