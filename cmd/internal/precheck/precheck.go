// Package precheck asks a batch's rooms, before it begins, whether they lack something that every trial needs.
// It objects only when it is sure: a check that fails, or one room that may have the thing, lets the batch go on.
package precheck

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A question is a small job for a room. objection reads what it printed, and returns nil if the room lacks nothing.
type question struct {
	template  plan.Template
	objection func(stdout string, room *record.Room) error
}

var limits = plan.Limits{TimeMS: (20 * time.Second).Milliseconds(), MemoryBytes: 256 << 20, OutputBytes: 64 << 10}

// Check returns an error if no room can start one of the plan's stages. It runs none of the user's code, and no paid sandbox.
func Check(ctx context.Context, p *plan.Plan, rooms *cli.Rooms) error {
	if p.Scoring.Version == plan.ScoringVersion {
		return nil // a format 1 batch is resumed as it began
	}
	for _, name := range p.Stages() {
		stage := p.Program
		if name == record.StageChecker {
			stage = p.Checker
		}
		if stage == nil || slices.ContainsFunc(stage.Template.Env, changesSearch) {
			continue
		}
		needs := p.Needs(name)
		for _, q := range []*question{aboutCommand(p, stage), aboutImports(p, stage)} {
			if err := q.ask(ctx, rooms.For(needs), needs, p.Sources); err != nil {
				return err
			}
		}
	}
	return nil
}

// changesSearch reports whether a variable may change where programs, libraries or modules are found.
func changesSearch(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{"PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE"}, name)
}

// ask returns the first room's objection, if every room has one. q may be nil.
func (q *question) ask(ctx context.Context, workers []*pool.Worker, needs record.Needs, sources plan.Sources) (first error) {
	if q == nil || slices.ContainsFunc(workers, func(w *pool.Worker) bool { return w.Offer().Room.USDPerSecond > 0 }) {
		return nil
	}
	task := &pool.Task{Needs: needs, Limits: limits, Recipes: []plan.Recipe{{Template: q.template, TimeoutMS: limits.TimeMS}}}
	for _, worker := range workers {
		var objection error
		room := worker.Offer().Room
		// After an error there is no objection.
		_ = cli.RunOnce(ctx, worker, task, sources, func(report *pool.Report) {
			if report.Result != nil && report.Ending == record.EndOK {
				objection = q.objection(string(report.Result.Last().Stdout), &room)
			}
		})
		if objection == nil {
			return nil
		} else if first == nil {
			first = objection
		}
	}
	return first
}
