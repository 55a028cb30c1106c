package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
	"github.com/fanseal/fanseal/sweep/plan"
)

// prepare runs what a suite's reader must run before its plan is signed.
func (o *options) prepare(ctx context.Context, job *cli.Job, mode string) error {
	if !o.sweep.NeedsPreparing() {
		return nil
	}
	p := job.Plan
	if mode == "dry-run" && !o.digests && o.reuse == "" {
		job.Console.Notice("a batch first runs the suite's own code, which may set some problems aside; these counts take it that none is")
		for i := range p.Suite.Problems {
			if problem := &p.Suite.Problems[i]; problem.Unsupported == sweep.Unprepared {
				problem.Unsupported = ""
			}
		}
		return nil
	}
	rooms, err := o.openToPrepare(ctx, job)
	if err == nil {
		defer rooms.Close()
		err = o.sweep.Prepare(ctx, func(ctx context.Context, recipes []plan.Recipe) ([]sweep.Answer, error) {
			return answerAll(ctx, p, rooms.Workers[0], recipes)
		})
	}
	if ctx.Err() != nil {
		return cli.Incomplete.Errorf("interrupted before anything was stored")
	}
	return err
}

// openToPrepare opens the first of the batch's free rooms that will do, or else a local one.
func (o *options) openToPrepare(ctx context.Context, job *cli.Job) (*cli.Rooms, error) {
	known, needs := wiring.Providers(), job.Plan.Needs(record.StageProgram)
	configs, err := known.ChooseRooms("", []string{"local-1"}, job.Plan)
	if err == nil && o.rooms != "" {
		var own []providers.Config
		own, err = known.ChooseRooms(o.rooms, job.Terms.Rooms, job.Plan)
		configs = append(slices.DeleteFunc(own, func(c providers.Config) bool { return c.USDPerSecond > 0 }), configs...)
	}
	if err != nil {
		return nil, err
	}
	var reasons []string
	for _, config := range configs {
		if cli.IsLocal(config) {
			config.Languages = []record.Language{needs.Language}
		}
		rooms := known.Open(ctx, job.Console, []providers.Config{config})
		if len(rooms.For(needs)) > 0 {
			return rooms, nil
		}
		if len(rooms.SatOut) > 0 {
			reasons = append(reasons, config.Name+": "+rooms.SatOut[0].Reason)
		} else {
			reasons = append(reasons, config.Name+": "+rooms.About[0].Lacks(needs))
		}
		rooms.Close()
	}
	return nil, fmt.Errorf("the suite's own code runs before the batch, in a free room that this command opens, and none will do\n%s", strings.Join(reasons, "\n"))
}

func answerAll(ctx context.Context, p *plan.Plan, worker *pool.Worker, recipes []plan.Recipe) ([]sweep.Answer, error) {
	answers := make([]sweep.Answer, len(recipes))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(worker.Offer().Slots, 1))
	for i := range recipes {
		group.Go(func() (err error) {
			answers[i], err = answerOne(ctx, p, worker, recipes[i])
			return err
		})
	}
	return answers, group.Wait()
}

// answerOne tries again after a room's fault. Only a sandbox that goes down every time is held against the program.
func answerOne(ctx context.Context, p *plan.Plan, worker *pool.Worker, recipe plan.Recipe) (sweep.Answer, error) {
	const tries = 3
	task := &pool.Task{Needs: p.Needs(record.StageProgram), Limits: p.Limits, Recipes: []plan.Recipe{recipe}}
	task.Limits.TimeMS = recipe.TimeoutMS
	var last *pool.Report
	crashes := 0
	for range tries {
		switch err := cli.RunOnce(ctx, worker, task, p.Sources, func(report *pool.Report) { last = report }); {
		case err != nil:
			return sweep.Answer{}, err
		case last.Failure == nil && last.Ending == record.EndOK:
			return sweep.Answer{Stdout: last.Result.Last().Stdout}, nil
		case last.Failure == nil:
			return sweep.Answer{Failure: cli.HowItEnded(p, last.Ending, last.Result)}, nil
		case last.Failure.Kind == providers.Crashed:
			crashes++
		}
	}
	if crashes == tries {
		return sweep.Answer{Failure: cli.HowItEnded(p, record.EndCrash, nil)}, nil
	}
	return sweep.Answer{}, cli.Incomplete.Errorf("the room %s could not run the suite's own code: %s\nnothing was stored; run the command again",
		worker.Offer().Room.Name, last.Failure.Message)
}
