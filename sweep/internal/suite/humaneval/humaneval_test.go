package humaneval_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	start    = "suite: {format: humaneval, path: suite}\nsamples: {a: samples}\n"
	problems = `{"task_id": "p", "prompt": "def f():\n", "entry_point": "f", "canonical_solution": " return OWN", "test": "EXPECTED"}
{"task_id": 7, "prompt": "def g():\n", "entry_point": "g", "test": "ELSEWHERE"}
`
	samples = `{"task_id": "7", "solution": "WHOLE", "completion": "ignored"}
{"task_id": "p", "completion": " return MINE # NaN \" Infinity", "solution": null, "logprobs": [NaN, -Infinity, 1e999]}

{"task_id": "p", "completion": "OTHER"}
{"task_id": "p", "completion": "OTHER"}
`
)

func load(tb testing.TB, changed inputtest.Files) (*sweep.Sweep, error) {
	files := inputtest.Files{"sweep.yaml": start, "suite": problems, "samples": samples}
	maps.Copy(files, changed)
	return sweep.Load(filepath.Join(inputtest.Write(tb, files), "sweep.yaml"))
}

func mustLoad(t *testing.T, changed inputtest.Files) *sweep.Sweep {
	t.Helper()
	s, err := load(t, changed)
	need.NoError(t, err)
	return s
}

func zipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func programs(p *plan.Plan) (all []string) {
	for _, entry := range p.Entries {
		all = append(all, entry.Name+": "+string(p.Sources[entry.Digest]))
	}
	return all
}

func identity(t *testing.T, s *sweep.Sweep) record.Digest {
	t.Helper()
	digest, err := s.Plan.Identity()
	need.NoError(t, err)
	return digest
}

// answers stands in for a room.
func answers(all ...sweep.Answer) sweep.Runner {
	return func(context.Context, []plan.Recipe) ([]sweep.Answer, error) { return all, nil }
}

func TestSamplesInEveryForm(t *testing.T) {
	want := []string{"p a #0: def f():\n return MINE # NaN \" Infinity", "p a #1: def f():\nOTHER", "p a #2: def f():\nOTHER", "7 a #0: WHOLE"}
	forms := inputtest.Resaved(samples)
	forms["as written"], forms["gzipped"], forms["appended to"] = samples, zipped(samples), zipped(samples[:90])+zipped(samples[90:])
	for form, text := range forms {
		if got := programs(mustLoad(t, inputtest.Files{"samples": text, "suite": zipped(problems)}).Plan); !slices.Equal(got, want) {
			t.Errorf("%s: the samples are %q", form, got)
		}
	}
	chosen := mustLoad(t, inputtest.Files{"sweep.yaml": "suite: {format: humaneval, path: suite, exclude: [7]}\nsamples: {own: solution, a: samples}"})
	if got := programs(chosen.Plan); !slices.Equal(got, append([]string{"p own #0: def f():\n return OWN"}, want[:3]...)) {
		t.Errorf("with a problem excluded, the samples are %q", got)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	const good = `{"task_id": "p", "completion": ""}` + "\n"
	for _, c := range []struct{ file, text, want string }{
		{"samples", good + `{"task_id": "q", "completion": ""}`, `samples:2: suite has no problem with the task_id "q"; its own are like "p"`},
		{"samples", zipped(good + good + `{"task_id": "p", "comp`), "samples:3: this is not JSON"},
		{"samples", good + `{"completion": ""}`, "samples:2: this line has no task_id"},
		{"samples", good + `{"task_id": "p", "generation": ""}`, "samples:2: this sample has no code"},
		{"samples", good + `{"task_id": "p", "completion": ["a", "b"]}`, "as one string"},
		{"samples", good + `"pass"`, "samples:2: this line is not a JSON object"},
		{"samples", "\n", "samples: it is empty"},
		{"samples", zipped(good)[:20], "samples: it cannot be unpacked"},
		{"samples", strings.Repeat(zipped(strings.Repeat(" ", 1<<20)), 257), "samples: unpacked, it is over the limit of 256"},
		{"suite", good, "suite:1: this problem has no prompt"},
		{"suite", problems + strings.SplitAfter(problems, "\n")[0], `suite:3: the task_id "p" is on line 1 already`},
		{"suite", strings.Replace(problems, `"g"`, `"g()"`, 1), "the name of a function"},
		{"sweep.yaml", strings.Replace(start, "a: samples", "a: absent", 1), "sweep.yaml:2:"},
	} {
		_, err := load(t, inputtest.Files{c.file: c.text})
		inputtest.WantError(t, err, c.want)
	}
}

func TestEachStageGetsOnlyItsOwn(t *testing.T) {
	s := mustLoad(t, nil)
	before := identity(t, s)
	for _, problem := range s.Plan.Suite.Problems {
		if problem.Unsupported != sweep.Unprepared {
			t.Errorf("%s could score before the plan is prepared", problem.Name)
		}
	}
	trouble := errors.New("the room is gone")
	if err := s.Prepare(t.Context(), func(context.Context, []plan.Recipe) ([]sweep.Answer, error) { return nil, trouble }); !errors.Is(err, trouble) || !s.NeedsPreparing() {
		t.Fatalf("a room's trouble gave %v", err)
	}
	need.NoError(t, s.Prepare(t.Context(), answers(sweep.Answer{Stdout: `{"inputs": ["INPUT"]}`}, sweep.Answer{Failure: "ran out of time"})))
	if all := s.Plan.Suite.Problems; all[0].Unsupported != "" || !strings.HasSuffix(all[1].Unsupported, "ran out of time") || s.NeedsPreparing() {
		t.Errorf("the problems are %+v", all)
	}
	if identity(t, s) != before {
		t.Error("preparing changed the plan's identity")
	}
	for stage, want := range map[record.Stage][]string{record.StageProgram: {"INPUT", "MINE"}, record.StageChecker: {"INPUT", "OWN", "EXPECTED"}} {
		request, err := s.Plan.Request(0, stage, 0, "")
		need.NoError(t, err)
		for _, word := range []string{"INPUT", "MINE", "OWN", "EXPECTED", "OTHER", "WHOLE", "ELSEWHERE", "entrant"} {
			if has := strings.Contains(fmt.Sprint(*request), word); has != slices.Contains(want, word) {
				t.Errorf("whether the %s is given %s: %t", stage, word, has)
			}
		}
	}
}

func TestIdentityFollowsWhatIsGraded(t *testing.T) {
	usual := identity(t, mustLoad(t, nil))
	for _, c := range []struct {
		file, text string
		same       bool
	}{
		{"suite", zipped(problems), true},
		{"samples", strings.Replace(samples, "1e999", "1", 1), true},
		{"samples", strings.Replace(samples, "MINE", "1", 1), false},
		{"suite", strings.Replace(problems, "EXPECTED", "1", 1), false},
		{"suite", strings.Replace(problems, "OWN", "1", 1), false},
		{"suite", strings.Replace(problems, `"g"`, `"h"`, 1), false},
		{"sweep.yaml", start + "limits: {time: 3s}\nagree: {compare: metrics}", true},
		{"sweep.yaml", start + "limits: {time: 10s}", false},
		{"sweep.yaml", start + "limits: {memory: 256MiB}", false},
		{"sweep.yaml", start + "limits: {output: 1MiB}", false},
		{"sweep.yaml", start + "agree: {compare: bytes}", false},
	} {
		if same := identity(t, mustLoad(t, inputtest.Files{c.file: c.text})) == usual; same != c.same {
			t.Errorf("whether the identity is the same with %q: %t", c.text, same)
		}
	}
}

func FuzzSuiteAndSamples(f *testing.F) {
	f.Add(problems, samples, `{"inputs": ["[[],[],[]]"]}`)
	f.Add(zipped(problems), zipped(samples), `{"set_aside": "\u001b[0m\n"}`)
	f.Fuzz(func(t *testing.T, problems, samples, recorded string) {
		s, err := load(t, inputtest.Files{"suite": problems, "samples": samples})
		if err != nil {
			for line := range strings.SplitSeq(err.Error(), "\n") {
				inputtest.WantLine(t, line)
			}
			return
		}
		all := slices.Repeat([]sweep.Answer{{Stdout: record.Bytes(recorded)}}, len(s.Plan.Suite.Problems))
		need.NoError(t, s.Prepare(t.Context(), answers(all...)))
		for trial := range s.Plan.Entries {
			if reason := s.Plan.Problem(trial).Unsupported; reason != "" {
				inputtest.WantLine(t, reason)
			}
			_, err := s.Plan.Request(trial, record.StageProgram, 0, "")
			need.NoError(t, err)
		}
	})
}
