package providers_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/embedded"
	"github.com/fanseal/fanseal/providers/goja"
	"github.com/fanseal/fanseal/record"
)

func TestMain(m *testing.M) {
	embedded.ServeIfChild()
	os.Exit(m.Run())
}

// A program that hits a limit is an answer. A job that the room cannot take is an error.
func Example() {
	ctx := context.Background()
	room, err := goja.Open(ctx, providers.Config{Name: "goja", Concurrency: 1})
	if err != nil {
		fmt.Println(err)
		return
	}
	job := providers.Job{
		Request:  &record.Request{Protocol: record.Protocol, Kind: record.KindJavaScript, Code: "for (;;);", TimeoutMS: 100},
		Language: record.JavaScript, Limits: providers.Limits{MemoryBytes: 64 << 20, OutputBytes: 1 << 10},
	}
	answer, err := room.Run(ctx, job)
	fmt.Println(answer.Ending, err)

	job.Request.MinIsolation = record.Kernel
	_, err = room.Run(ctx, job)
	fmt.Println(providers.AsFault(err).Kind, room.Close())
	// Output:
	// timeout <nil>
	// refused <nil>
}

// A fullRoom is busy until a given time.
type fullRoom struct{ until time.Time }

func (fullRoom) Close() error { return nil }

func (fullRoom) Traits() record.Traits {
	return record.Traits{Engines: map[record.Language]record.Engine{record.JavaScript: "v8"}}
}

func (r fullRoom) Run(context.Context, providers.Job) (providers.Answer, error) {
	if time.Now().Before(r.until) {
		return providers.Answer{}, &providers.FaultError{Kind: providers.Busy, RetryAfter: 7 * time.Second, Err: errors.New("full")}
	}
	return providers.Answer{Ending: record.EndOK, Result: record.Result{Output: record.Output{Stdout: "42\n"}}}, nil
}

func TestSmokeWaitsForAFullProviderButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		if err := providers.Smoke(t.Context(), fullRoom{start.Add(10 * time.Second)}); err != nil || time.Since(start) != 14*time.Second {
			t.Errorf("got %v after %s, want success after two waits", err, time.Since(start))
		}
		if err := providers.Smoke(t.Context(), fullRoom{start.Add(time.Hour)}); err == nil || providers.AsFault(err).Kind != providers.Busy {
			t.Errorf("got %v, want the busy fault", err)
		}
	})
}
