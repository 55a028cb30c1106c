package child

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/engine"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// A buggyEngine prints its script, and then panics.
type buggyEngine struct{ engine.Engine }

func (buggyEngine) Identity() string   { return "buggy" }
func (buggyEngine) BoundsMemory() bool { return true }

func (buggyEngine) Run(job engine.Job) (engine.Outcome, error) {
	fmt.Fprint(job.Stdout, job.Code)
	panic("a bug")
}

func TestMain(m *testing.M) {
	ServeIfChild(map[string]Loader{"buggy": func(Setup) (engine.Engine, error) { return buggyEngine{}, nil }})
	os.Exit(m.Run())
}

func TestAnEnginesPanicIsTheProgramsResult(t *testing.T) {
	room, err := Open(t.Context(), providers.Provider{Name: "buggy", Engine: "buggy", Languages: []record.Language{record.JavaScript}}, Setup{}, providers.Config{})
	need.NoError(t, err)
	defer func() { need.NoError(t, room.Close()) }()
	job := providers.Job{
		Request:  &record.Request{Kind: record.KindJavaScript, TimeoutMS: 60_000, Code: "before"},
		Language: record.JavaScript, Limits: providers.Limits{MemoryBytes: 64 << 20, OutputBytes: 1 << 10},
	}
	for range 2 {
		answer, err := room.Run(t.Context(), job)
		out := answer.Result.Output
		if err != nil || out.ExitCode != 1 || out.Stdout != "before" || !strings.Contains(string(out.Stderr), "the engine failed") || !strings.HasSuffix(answer.Instance, "/1") {
			t.Errorf("want exit code 1 from a fresh child, got %+v and %v", answer, err)
		}
	}
}
