package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
	"github.com/fanseal/fanseal/sweep/plan"
)

// LoadSweep reads a sweep by the rules of its bundle's format, which is 0 if there is no bundle yet.
func LoadSweep(format int, driven bool, file string, overrides []string) (*sweep.Sweep, error) {
	switch {
	case format == 1:
		s, err := sweep.LoadFormat1(file, overrides...)
		if err != nil {
			return nil, fmt.Errorf("%w\nthe bundle is of format 1, so the sweep is read by that format's rules", err)
		}
		return s, nil
	case driven:
		return sweep.LoadDriven(file, overrides...)
	}
	return sweep.Load(file, overrides...)
}

// Prepare runs a suite's own code, where its plan needs that. roomsFile and names are the batch's, and may be empty.
func (known Providers) Prepare(ctx context.Context, console *Console, s *sweep.Sweep, roomsFile string, names []string) error {
	rooms, err := known.openToPrepare(ctx, console, s.Plan, roomsFile, names)
	if err == nil {
		defer rooms.Close()
		err = s.Prepare(ctx, func(ctx context.Context, recipes []plan.Recipe) ([]sweep.Answer, error) {
			return answerAll(ctx, s.Plan, rooms.Workers[0], recipes)
		})
	}
	if ctx.Err() != nil {
		return Incomplete.Errorf("interrupted before anything was stored")
	}
	return err
}

// openToPrepare opens the first of the batch's free rooms that will do, or else a local one.
func (known Providers) openToPrepare(ctx context.Context, console *Console, p *plan.Plan, roomsFile string, names []string) (*Rooms, error) {
	needs := p.Needs(record.StageProgram)
	configs, err := known.ChooseRooms("", []string{"local-1"}, p)
	if err == nil && roomsFile != "" {
		var own []providers.Config
		own, err = known.ChooseRooms(roomsFile, names, p)
		configs = append(slices.DeleteFunc(own, IsPaid), configs...)
	}
	if err != nil {
		return nil, err
	}
	var reasons []string
	for _, config := range configs {
		if IsLocal(config) {
			config.Languages = []record.Language{needs.Language}
		}
		rooms := known.Open(ctx, console, []providers.Config{config})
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
		switch err := RunOnce(ctx, worker, task, p.Sources, func(report *pool.Report) { last = report }); {
		case err != nil:
			return sweep.Answer{}, err
		case last.Failure == nil && last.Ending == record.EndOK:
			return sweep.Answer{Stdout: last.Result.Last().Stdout}, nil
		case last.Failure == nil:
			return sweep.Answer{Failure: HowItEnded(p, last.Ending, last.Result)}, nil
		case last.Failure.Kind == providers.Crashed:
			crashes++
		}
	}
	if crashes == tries {
		return sweep.Answer{Failure: HowItEnded(p, record.EndCrash, nil)}, nil
	}
	return sweep.Answer{}, Incomplete.Errorf("the room %s could not run the suite's own code: %s\nnothing was stored; run the command again",
		worker.Offer().Room.Name, last.Failure.Message)
}
