package replay_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/cmd/internal/replay"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// A crashingRoom prints 42, but first crashes on a trial so many times.
type crashingRoom struct{ crashes int }

func (*crashingRoom) Traits() record.Traits {
	return record.Traits{Provider: "crashing", Isolation: record.Process, Engines: map[record.Language]record.Engine{record.JavaScript: "goja"}}
}

func (*crashingRoom) Close() error { return nil }

func (r *crashingRoom) Run(_ context.Context, job providers.Job) (providers.Answer, error) {
	if strings.Contains(string(job.Request.Code), `\"seed\":`) && r.crashes > 0 {
		r.crashes--
		return providers.Answer{}, &providers.FaultError{Kind: providers.Crashed, Ran: true, Err: errors.New("it went down")}
	}
	return providers.Answer{Result: record.Result{Kind: job.Request.Kind, Output: record.Output{Stdout: "42\n"}}, Ending: record.EndOK}, nil
}

func TestACrashOfTheAuditorsRoomIsNoDifference(t *testing.T) {
	success, crash := bundletest.Answer{Stdout: "42\n"}, bundletest.Answer{Unanswered: record.StatusCrashed, Ending: record.EndCrash}
	for _, c := range []struct {
		stored  bundletest.Answer
		crashes int
		want    replay.Outcome
	}{{success, 2, replay.Same}, {success, 3, replay.Unanswered}, {crash, 1, replay.Same}, {crash, 0, replay.Different}} {
		p := bundletest.Plan("replay")
		p.Seeds = bundletest.Numbers(1)
		b, _ := bundletest.Write(t, bundletest.Batch{Plan: p, Answer: func(bundletest.Ask) bundletest.Answer { return c.stored }})
		open := func(context.Context, providers.Config) (providers.Room, error) { return &crashingRoom{c.crashes}, nil }
		worker, err := pool.OpenWorker(t.Context(), open, providers.Config{Name: "mine"})
		need.NoError(t, err)
		var got []replay.Comparison
		need.NoError(t, replay.Run(t.Context(), b, replay.Options{Workers: []*pool.Worker{worker}}, func(c replay.Comparison) { got = append(got, c) }))
		if len(got) != 1 || got[0].Outcome != c.want {
			t.Errorf("%d crashes against %+v give %+v, want the outcome %d", c.crashes, c.stored, got, c.want)
		} else if blamed := strings.Contains(got[0].Remark, "packages"); blamed != (c.want == replay.Different) {
			t.Errorf("a room unlike the bundle's gives the remark %q", got[0].Remark)
		}
	}
}
