package harbor_test

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
	"github.com/fanseal/fanseal/sweep/plan"
)

type files = inputtest.Files

const plain = "suite: {format: harbor, path: tasks}\n"

// task returns a task's files. More replaces some, and removes those that it gives as "-".
func task(name, config string, more ...files) files {
	own := files{
		"task.toml": config, "instruction.md": "Do it.", "environment/Dockerfile": "FROM base\n",
		"tests/test.sh": "THE TESTS", "solution/solve.sh": "THE SOLUTION",
	}
	for _, other := range more {
		maps.Copy(own, other)
	}
	all := files{}
	for file, content := range own {
		if content != "-" {
			all["tasks/"+name+"/"+file] = content
		}
	}
	return all
}

func write(t *testing.T, text string, more ...files) string {
	t.Helper()
	return inputtest.Write(t, append(more, files{"sweep.yaml": text})...)
}

func load(t *testing.T, folder string) *sweep.Sweep {
	t.Helper()
	s, err := sweep.Load(filepath.Join(folder, "sweep.yaml"))
	need.NoError(t, err)
	stored, err := json.Marshal([]any{s.Plan, slices.Collect(maps.Values(s.Plan.Sources))})
	if err != nil || strings.Contains(string(stored), folder) {
		t.Errorf("the plan holds this machine's path %s (%v)", folder, err)
	}
	return s
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func requests(t *testing.T, p *plan.Plan, trial int) (all []*record.Request) {
	t.Helper()
	for call := range p.Calls(trial, record.StageProgram) {
		request, err := p.Request(trial, record.StageProgram, call, "")
		need.NoError(t, err)
		all = append(all, request)
	}
	return all
}

// delivered lists the files that a trial's calls write, in order.
func delivered(t *testing.T, p *plan.Plan, trial int) (paths []string) {
	t.Helper()
	for _, request := range requests(t, p, trial) {
		for _, file := range request.Files {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

func names(p *plan.Plan) (all []string) {
	for _, entry := range p.Entries {
		all = append(all, entry.Name)
	}
	return all
}

func TestTasksAreFoundAtAnyDepth(t *testing.T) {
	folder := write(t, plain, task("a", "", files{"environment/inner/task.toml": ""}), task("set/b", ""), task(".cache/c", ""), task("../elsewhere", ""))
	need.NoError(t, os.Symlink("../elsewhere", filepath.Join(folder, "tasks/linked")))
	need.NoError(t, os.Symlink(".", filepath.Join(folder, "tasks/loop")))
	p := load(t, folder).Plan
	equal(t, "trials", names(p), []string{"a solution #0", "linked solution #0", "set/b solution #0"})
	equal(t, "rules", []any{p.Scoring.Pass, p.Agree.Compare, p.Task.System}, []any{"passed", plan.CompareMetrics, true})

	p = load(t, write(t, "suite: {format: harbor, path: tasks/set/b/}", task("set/b", ""))).Plan
	equal(t, "one task", names(p), []string{"b solution #0"})
}

func TestASandboxIsAsTheTaskAsks(t *testing.T) {
	t.Setenv("TOKEN", "a secret")
	const context = ".fanseal/context.tar"
	usual := record.Sandbox{Context: context, BuildMS: 600_000, MemoryBytes: 2 << 30, Network: true}
	for config, change := range map[string]func(*record.Sandbox){
		"unknown = 1\ngpus = 0\nmcp_servers = []":       func(*record.Sandbox) {},
		"cpus = 0.5\nmemory_mb = 1_024":                 func(s *record.Sandbox) { s.MilliCPUs, s.MemoryBytes = 500, 1<<30 },
		"cpus = '2'\nmemory = '1.5g'":                   func(s *record.Sandbox) { s.MilliCPUs, s.MemoryBytes = 2000, 1536<<20 },
		"workdir = '/srv'\nbuild_timeout_sec = 1.5":     func(s *record.Sandbox) { s.Workdir, s.BuildMS = "/srv", 1500 },
		"docker_image = 'lab/task:1'":                   func(s *record.Sandbox) { s.Image, s.Context = "lab/task:1", "" },
		"env = {B = '${TOKEN:-none}', A = 'x${TOKEN}'}": func(s *record.Sandbox) { s.Env = []string{"A=x${TOKEN}", "B=none"} },

		"allow_internet = false":                                        func(s *record.Sandbox) { s.Network = false },
		"allow_internet = false\nnetwork_mode = 'public'":               func(*record.Sandbox) {},
		"network_mode = 'allowlist'":                                    func(s *record.Sandbox) { s.Network = false },
		"[agent]\nnetwork_mode = 'no-network'":                          func(s *record.Sandbox) { s.Network = false },
		"network_mode = 'no-network'\n[agent]\nnetwork_mode = 'public'": func(s *record.Sandbox) { s.Network = false },
	} {
		want := usual
		change(&want)
		problem := load(t, write(t, plain, task("a", "[environment]\n"+config))).Plan.Problem(0)
		equal(t, config+problem.Unsupported, problem.Sandboxes(), []*record.Sandbox{&want})
	}

	built := load(t, write(t, "suite: {format: harbor, path: tasks, build: true}\nlimits: {memory: 1GiB}",
		task("a", "environment.docker_image = 'lab/a'"),
		task("b", "environment.docker_image = 'lab/b'", files{"environment/Dockerfile": "-", "environment/data/x": "x"}))).Plan
	capital := load(t, write(t, "suite: {format: harbor, path: tasks, build: True}", task("a", "environment.docker_image = 'lab/a'"))).Plan
	equal(t, "with True", *capital.Problem(0).Sandboxes()[0], usual)
	usual.MemoryBytes = 1 << 30
	equal(t, "with build", *built.Problem(0).Sandboxes()[0], usual)
	equal(t, "with nothing to build", []string{built.Problem(1).Sandboxes()[0].Image, delivered(t, built, 1)[0]}, []string{"lab/b", "data/x"})
}

func TestEachPhaseHasItsOwnUserTimeAndVariables(t *testing.T) {
	p := load(t, write(t, plain+"samples: {oracle: solution, agent: attempts}", task("a", `
agent = {timeout_sec = 7, user = 1000}
verifier = {timeout_sec = 30.0, user = "judge", env = {KEY = "v"}}
solution.env.HINT = "h"`), files{"attempts/a/1.jsonl": `{"run": "a"}` + "\n" + `{"write": "b", "content": "c"}`})).Plan
	for trial, env := range [][]string{{"DEBIAN_FRONTEND=noninteractive", "HINT=h"}, {"DEBIAN_FRONTEND=noninteractive"}} {
		var got []any
		var total int64
		for _, r := range requests(t, p, trial) {
			if total += r.TimeoutMS; r.User != "root" {
				got = append(got, r.User, r.TimeoutMS, len(r.Steps), r.Env)
			}
		}
		equal(t, "calls", got, []any{"1000", int64(7000), trial + 1, env, "1000", int64(120_000), 1, []string(nil), "judge", int64(32_000), 1, []string{"KEY=v"}})
		if session := p.TimeLimitOf(trial, record.StageProgram); session.Milliseconds() < total {
			t.Errorf("the session may end after %s, before its calls do", session)
		}
	}
	equal(t, "the solution's files", delivered(t, p, 0), []string{".fanseal/context.tar", "/solution/solve.sh", "/tests/test.sh"})
	equal(t, "an attempt's files", delivered(t, p, 1), []string{".fanseal/context.tar", "/logs/agent/input-0", "/tests/test.sh"})
}

func TestWhereASeparateVerifierComesFrom(t *testing.T) {
	const separate = "artifacts = ['/app/out', {source = 'data/'}]\nverifier.environment_mode = 'separate'\n"
	p := load(t, write(t, plain,
		task("a", separate),
		task("b", separate, files{"tests/Dockerfile": "FROM judge"}),
		task("c", "verifier.environment = {docker_image = 'judge', allow_internet = false}", files{"tests/test.sh": "-"}),
	)).Plan
	const context, solution = ".fanseal/context.tar", "/solution/solve.sh"
	equal(t, "the task's image", delivered(t, p, 0), []string{context, solution, context, "/tests/test.sh"})
	equal(t, "artifacts", p.Problem(0).Sandboxes()[1].Carry, []string{"/logs/artifacts", "/app/out", "/data"})
	equal(t, "the tests' Dockerfile", delivered(t, p, 1), []string{context, solution, context})
	equal(t, "its context", slices.Sorted(maps.Keys(untar(t, requests(t, p, 1)[4]))), []string{"Dockerfile", "test.sh"})
	equal(t, "its own image", *p.Problem(2).Sandboxes()[1], record.Sandbox{Image: "judge", BuildMS: 600_000, MemoryBytes: 2 << 30, Carry: []string{"/logs/artifacts"}})
}

func untar(t *testing.T, request *record.Request) map[string]tar.Header {
	t.Helper()
	all, r := map[string]tar.Header{}, tar.NewReader(strings.NewReader(string(request.Files[0].Content)))
	for {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return all
		}
		need.NoError(t, err)
		all[header.Name] = *header
	}
}

func TestAContextHoldsOnlyTheTasksOwnFiles(t *testing.T) {
	build := func(mode os.FileMode, when time.Time) *plan.Plan {
		folder := write(t, plain, files{"outside": "a secret"}, task("a", "", files{
			"environment/.dockerignore": "*.env\nDocker*\ncache\n!cache/keep", "environment/keys.env": "a secret",
			"environment/cache/keep": "", "environment/cache/junk": "", "environment/run": strings.Repeat("x", 5<<20),
			"tests/.harborignore": "# notes\n*.md\n!keep.md\n/top", "tests/top": "", "tests/in/top": "", "tests/in/a.md": "", "tests/keep.md": "",
		}))
		run := filepath.Join(folder, "tasks/a/environment/run")
		need.NoError(t, errors.Join(os.Chmod(run, mode), os.Chtimes(run, when, when), os.Symlink("../../../outside", run+"-link"),
			os.Symlink("../environment/run", filepath.Join(folder, "tasks/a/tests/linked"))))
		return load(t, folder).Plan
	}
	p := build(0o700, time.Now())
	first := requests(t, p, 0)[0]
	headers := untar(t, first)
	equal(t, "files", slices.Sorted(maps.Keys(headers)), []string{".dockerignore", "Dockerfile", "cache/keep", "run", "run-link"})
	equal(t, "mode and link", []any{headers["run"].Mode, headers["run-link"].Linkname}, []any{int64(0o755), "../../../outside"})
	equal(t, "pieces", len(p.Problem(0).Before[0].Files[0].Parts), 2)
	equal(t, "tests", delivered(t, p, 0)[2:], []string{"/tests/in/top", "/tests/keep.md", "/tests/linked", "/tests/test.sh"})
	equal(t, "on another machine", requests(t, build(0o775, time.Unix(1e9, 0)), 0)[0].Digest(), first.Digest())
}

func TestATaskThatCannotRunSaysWhyAndStopsNoOther(t *testing.T) {
	t.Setenv("TOKEN", "a secret")
	for reason, bad := range map[string]files{
		"several steps":                     task("bad", "[[steps]]\nname = 'one'"),
		"a GPU":                             task("bad", "verifier.environment.gpus = 1"),
		"a TPU":                             task("bad", "environment.tpu = {type = 'v4'}"),
		`the system "Windows"`:              task("bad", "environment.os = 'Windows'"),
		"MCP servers":                       task("bad", "[[environment.mcp_servers]]\nname = 'm'"),
		"needs Docker Compose":              task("bad", "", files{"environment/docker-compose.yaml": ""}),
		"one container":                     task("bad", "[[verifier.collect]]\ncommand = 'x'\nservice = 'db'"),
		`the variable "TOKEN"`:              task("bad", "verifier.env.KEY = '${TOKEN}'"),
		"task.toml:2: ":                     task("bad", "\n[agent"),
		"task.toml:2: this value is of":     task("bad", "[environment]\nworkdir = 3"),
		`"-1" is not a number`:              task("bad", "agent.timeout_sec = -1"),
		`memory is "LOTS"`:                  task("bad", "environment.memory = 'lots'"),
		"more memory than the limit":        task("bad", "environment.memory_mb = 1e9"),
		`network_mode is "none"`:            task("bad", "agent.network_mode = 'none'"),
		`environment_mode is "own"`:         task("bad", "verifier.environment_mode = 'own'"),
		"an artifact needs a path":          task("bad", "artifacts = ['../x']\nverifier.environment_mode = 'separate'"),
		"holds a zero byte":                 task("bad", `environment.env.A = "\u0000"`),
		"larger than the limit of 128KiB":   task("bad", strings.Repeat("#", 128<<10+1)),
		"no tests/test.sh":                  task("bad", "", files{"tests/test.sh": "-", "tests/other.sh": ""}),
		"no instruction.md":                 task("bad", "", files{"instruction.md": "-"}),
		"neither environment/Dockerfile":    task("bad", "", files{"environment/Dockerfile": "-"}),
		"harbor task migrate -i OLD -o NEW": {"tasks/bad/task.yaml": ""},
	} {
		p := load(t, write(t, plain, bad, task("good", ""))).Plan
		if got := p.Problem(0).Unsupported; !strings.Contains(got, reason) || p.Problem(1).Unsupported != "" {
			t.Errorf("the reasons are %q and %q, want %q and none", got, p.Problem(1).Unsupported, reason)
		}
	}
	for reason, spoil := range map[string]func(name string) error{
		"links that stay inside it": func(name string) error { return os.Symlink("../../../sweep.yaml", name) },
		"tests/x/x/x":               func(name string) error { return os.Symlink(".", name) },
		"limit of 128MiB":           func(name string) error { return errors.Join(os.WriteFile(name, nil, 0o600), os.Truncate(name, 1<<30)) },
	} {
		folder := write(t, plain, task("a", ""))
		need.NoError(t, spoil(filepath.Join(folder, "tasks/a/tests/x")))
		inputtest.WantLine(t, load(t, folder).Plan.Problem(0).Unsupported, reason)
	}
}

func TestAnUnreadableAttemptFailsAlone(t *testing.T) {
	s := load(t, write(t, plain+"samples: {agent: attempts}", task("a", ""),
		files{"attempts/a/1.jsonl": "\n{'run'", "attempts/a/2.sh": "true\r\n", "attempts/a/3.JSONL": "", "attempts/a/notes.txt": ""}))
	inputtest.WantLine(t, strings.Join(s.Notices, " "), "cannot be read", "a/1.jsonl:2", "a/2.sh has Windows line ends", "notes.txt is no sample")
	inputtest.WantLine(t, requests(t, s.Plan, 0)[0].Steps[0], "a/1.jsonl:2", "exit 1")
	var shapes [][2]any
	for _, entry := range s.Plan.Entries {
		shapes = append(shapes, [2]any{entry.First != nil, len(entry.Calls)})
	}
	equal(t, "entries", shapes, [][2]any{{true, 0}, {false, 3}, {false, 0}})
}

func TestMistakesInTheSweep(t *testing.T) {
	more := files{"old/a/task.yaml": "", "typo/sort-lsit/1.sh": "", "flat/1.sh": "", "none/notes.txt": ""}
	for text, want := range map[string][]string{
		"suite: {format: harbor, path: old}":               {"sweep.yaml:1", "harbor task migrate"},
		"suite: {format: harbor, path: task}":              {"sweep.yaml:1", `did you mean "tasks"`},
		"suite: {format: harbor, path: sweep.yaml}":        {"sweep.yaml:1", "is a file"},
		"suite: {format: harbor, path: none}":              {"sweep.yaml:1", "no problems"},
		"suite: {format: harbor, path: tasks, build: all}": {"sweep.yaml:1", "true or false"},
		plain + "samples: {a: typo}":                       {"sweep.yaml:2", `no task "sort-lsit"`, `did you mean "sort-list"`},
		plain + "samples: {a: flat}":                       {"sweep.yaml:2", "flat/1.sh", "TASK/NAME.sh"},
		plain + "samples: {a: none}":                       {"sweep.yaml:2", "no attempts"},
		plain + "samples: {a: flat/1.sh}":                  {"sweep.yaml:2", "is a file"},
		plain + "samples: {a: absent}":                     {"sweep.yaml:2", "absent", "does not exist"},
	} {
		_, err := sweep.Load(filepath.Join(write(t, text, task("sort-list", ""), more), "sweep.yaml"))
		inputtest.WantError(t, err, want...)
	}
}

func TestIdentityFollowsTheFilesThatRun(t *testing.T) {
	identity := func(change files) record.Digest {
		digest, err := load(t, write(t, plain, task("a", "", change))).Plan.Identity()
		need.NoError(t, err)
		return digest
	}
	first := identity(nil)
	equal(t, "with a README", identity(files{"README.md": "x"}), first)
	for _, name := range []string{"task.toml", "instruction.md", "environment/data", "tests/data", "solution/data"} {
		if identity(files{name: "# changed"}) == first {
			t.Errorf("a change to %s leaves the identity as it was", name)
		}
	}
}
