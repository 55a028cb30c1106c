package roomsfile_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/fanseal/fanseal/cmd/internal/roomsfile"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/sweep"
)

// A format is a kind of file, with its parser and its schema.
type format struct {
	schemaFile string
	schema     *jsonschema.Schema
	load       func(path string) error
	// scratch is a file among those that the samples name.
	scratch string
}

func newFormat(t *testing.T, schemaFile string, load func(string) error) format {
	t.Helper()
	f := format{schemaFile: schemaFile, load: load}
	var err error
	if f.schema, err = jsonschema.NewCompiler().Compile(f.schemaFile); err != nil {
		t.Fatal(err)
	}
	f.scratch = filepath.Join(inputtest.Write(t, inputtest.Files{
		"trial.js": "", "check.py": "", "plant.js": "", "answers.json": "1", "start/a": "", "attempts/a.jsonl": "",
		"subs/a.js": "", "rows.csv": "a\n1\n", "labels.jsonl": `{"name": "a.js", "model": "m"}`,
	}), "scratch.yaml")
	return f
}

func sweeps(t *testing.T) format {
	return newFormat(t, "../../../schemas/sweep.schema.json", func(path string) error {
		_, err := sweep.Load(path)
		return err
	})
}

func rooms(t *testing.T) format {
	return newFormat(t, "../../../schemas/rooms.schema.json", func(path string) error {
		_, err := roomsfile.Load(path, wired)
		return err
	})
}

func must[T any](t *testing.T) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func tree(t *testing.T, path string) *input.Node {
	t.Helper()
	root, _, err := input.Load(path)
	return must[*input.Node](t)(root, err)
}

func (f format) judgeFile(t *testing.T, path string) (parser, schema error) {
	t.Helper()
	text := must[string](t)(tree(t, path).JSON())
	return f.load(path), f.schema.Validate(must[any](t)(jsonschema.UnmarshalJSON(strings.NewReader(text))))
}

func (f format) judge(t *testing.T, text string) (parser, schema error) {
	t.Helper()
	if err := os.WriteFile(f.scratch, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return f.judgeFile(t, f.scratch)
}

func (f format) want(t *testing.T, accepted bool, form string, samples ...string) {
	t.Helper()
	for _, sample := range samples {
		text := fmt.Sprintf(form, sample)
		if parser, schema := f.judge(t, text); (parser == nil) != accepted || (schema == nil) != accepted {
			t.Errorf("%s\nthe parser: %v\nthe schema: %v", text, parser, schema)
		}
	}
}

// choices collects, by path, each closed set of keys and each enum of a schema.
func choices(node *input.Node, path string, found map[string][]string) map[string][]string {
	if closed := node.Get("additionalProperties"); closed != nil && closed.Text == "false" {
		for _, property := range node.Get("properties").Items {
			found[path] = append(found[path], property.Key)
		}
	}
	if enum := node.Get("enum"); enum != nil {
		for _, word := range enum.Items {
			found[path] = append(found[path], word.Text)
		}
	}
	for _, item := range node.Items {
		next := path
		if node.Key == "properties" || node.Key == "$defs" {
			next += "/" + item.Key
		}
		choices(item, next, found)
	}
	return found
}

// sameChoices puts a stray word in each place, and compares what the parser
// offers instead with what the schema allows.
func (f format) sameChoices(t *testing.T, start string, probes map[string]string) {
	allowed := choices(tree(t, f.schemaFile), "", map[string][]string{})
	if got, want := slices.Sorted(maps.Keys(probes)), slices.Sorted(maps.Keys(allowed)); !slices.Equal(got, want) {
		t.Fatalf("the probes are for %q, and the schema has %q", got, want)
	}
	for path, probe := range probes {
		err, _ := f.judge(t, start+probe)
		_, offered, _ := strings.Cut(fmt.Sprint(err), "choose from ")
		offered, _, _ = strings.Cut(offered, "\n")
		if want := strings.Join(allowed[path], ", "); offered != want {
			t.Errorf("at %q the schema has %s; the parser says: %v", path, want, err)
		}
	}
}

func TestSweepKeysAreTheParsers(t *testing.T) {
	sweeps(t).sameChoices(t, "pass: ok\n", map[string]string{
		"":                 "zzzz: 1",
		"/candidates":      "program: trial.js\ncandidates: {zzzz: 1}",
		"/search":          "search: {zzzz: 1}",
		"/search/method":   "search: {method: zzzz}",
		"/search/halving":  "search: {halving: {zzzz: 1}}",
		"/search/confirm":  "search: {confirm: {zzzz: 1}}",
		"/metric":          "metric: {zzzz: 1}",
		"/metric/goal":     "metric: {goal: zzzz}",
		"/metric/reduce":   "metric: {reduce: zzzz}",
		"/agree":           "agree: {zzzz: 1}",
		"/agree/differ_by": "agree: {differ_by: zzzz}",
		"/agree/compare":   "agree: {compare: zzzz}",
		"/min_isolation":   "min_isolation: zzzz",
		"/math":            "math: zzzz",
		"/fresh":           "program: trial.js\nfresh: zzzz",
		"/limits":          "limits: {zzzz: 1}",
		"/budget":          "budget: {zzzz: 1}",
		"/controls":        "program: trial.js\ncontrols: {zzzz: 1}",
		"/task":            "task: {zzzz: 1}",
		"/suite":           "suite: {format: harbor, zzzz: 1}",
		"/suite/format":    "suite: {format: zzzz}",
		"/axis":            "program: trial.js\nparameters: {a: {zzzz: 1}}",
	})
}

func TestRoomsKeysAreTheParsers(t *testing.T) {
	rooms(t).sameChoices(t, "", map[string]string{
		"":              "zzzz: 1",
		"/room":         "rooms: [{zzzz: 1}]",
		"/provider":     "rooms: [{provider: zzzz}]",
		"/language":     "rooms: [{languages: zzzz}]",
		"/room/network": "rooms: [{network: zzzz}]",
	})
}

func TestSweepSamples(t *testing.T) {
	f := sweeps(t)
	const withProgram, withAttempts = "program: trial.js\n%s", "candidates: {files: attempts}\n%s"
	f.want(t, true, withProgram,
		"name: 2026", "$schema: sweep.schema.json", "base: .", "seeds: 5", "seeds: [3, -1]", "metric: steps", "math: native", "encoding: shift_jis", "min_isolation: vm",
		"parameters: {a: 1, b: [x, [1]], c: {value: {d: 1}}, e: {values: [1]}, f: null}",
		"parameters: {a: {range: [0, 1, 0.5]}, b: {linspace: [0, 1, 3]}, c: {logspace: [1, 10, 2]}}",
		"scenarios: {a: [1]}", "scenarios: [{a: 1}]", "scenarios: rows.csv", "candidates: rows.csv", "candidates: [{a: 1}]",
		"candidates: {files: [subs/*.js], labels: labels.jsonl}", "metric: {name: a, goal: minimize, reduce: median}",
		"agree: {copies: all, differ_by: provider}", "agree: {copies: 3}\nrooms: [a, b.1, c_d]", "budget: {usd: 0.5}",
		"limits: {time: 1m30s, memory: 1.5 GiB, output: 4096}", "files: plant.js\nchecker: check.py\nchecker_files: [answers.json]",
		"pass: ok\ncontrols: {must_pass: subs/a.js, must_fail: [plant.js]}")
	f.want(t, false, withProgram,
		"name: [a]", "encoding: [a]", "base: [a]", "seeds: 0", "seeds: 1.5", "seeds: [a]", "seeds: []", "pass: {}", "metric: {goal: minimize}", "parameters: [{a: 1}]",
		"parameters: {a: []}", "parameters: {a: {}}", "parameters: {a: {value: 1, values: [1]}}", "parameters: {a: {range: [0, 1]}}",
		"parameters: {a: {range: [0, 1, 0]}}", "parameters: {a: {linspace: [0, 1, 0.5]}}", "parameters: {a: {logspace: [1, x, 2]}}",
		"scenarios: [1]", "scenarios: []", "scenarios: trial.js", "candidates: {labels: labels.jsonl}", "candidates: {files: []}",
		"agree: {copies: 0}", "agree: {copies: 65}", "agree: 2", "rooms: [a b, c]", "rooms: [a, a]", "budget: 5", "budget: {}", "budget: {usd: -1}",
		"limits: {time: 10}", "limits: {memory: lots}", "limits: {output: 0}", "checker: rows.csv", "checker_files: [answers.json]",
		"controls: {must_pass: plant.js}", "pass: ok\ncontrols: {}", "task: {}")
	const withSearch = "program: trial.js\nmetric: m\nseeds: 4\nparameters: {a: {uniform: [0, 1]}}\nsearch: %s"
	f.want(t, true, withSearch, "{}", "{method: random, candidates: 3, seed: 1}", "{halving: {first: 2, keep: 0.5}, confirm: {top: 2, seeds: 3}}")
	f.want(t, false, withSearch, "halton", "{candidates: 0}", "{seed: -1}", "{halving: {keep: 1}}", "{halving: {first: 0}}", "{confirm: {top: 0}}", "{confirm: 5}")
	const withAxis = "program: trial.js\nsearch: {}\nparameters: {a: {uniform: [0, 1]}, b: %s}"
	f.want(t, true, withAxis, "{log_uniform: [1e-3, 1]}", "{int_uniform: [-1, 1]}", "{parameters: {c: [1]}}", "{c: 1, d: {uniform: [0, 1]}}", "{c: {d: 1, e: 2}}")
	f.want(t, false, withAxis, "{uniform: [0]}", "{log_uniform: [0, 1]}", "{int_uniform: [0, 1.5]}", "{parameters: {}}", "{c: [1]}", "{min: 0, max: 1}", "{c: 1, d: []}")
	const withWandb = "program: check.py\nparameters: {a: {min: 1, max: 3}}\n%s"
	f.want(t, true, withWandb, "method: random\nrun_cap: 2\ncommand: [python, '${program}']\nmetric: {name: a, target: 1, impute: best, impute_while_running: best}",
		"method: grid\nearly_terminate: {}\nentity: a\nproject: a\ndescription: a\napiVersion: a\nkind: a\ncontroller: {}\nscheduler: {}\njob: a\nimage_uri: a\nmetrics: []")
	f.want(t, false, withWandb, "", "method: halton", "method: grid\nrun_cap: 0", "method: grid\nzzzz: 1")
	f.want(t, false, withProgram, "entity: a", "run_cap: 1", "metric: {name: a, target: 1}")
	f.want(t, true, withAttempts, "task: {}",
		"checker: check.py\ntask: {image: alpine, workdir: /app, files: start, setup: [make], outputs: a.txt, session_time: 1h}")
	f.want(t, false, withAttempts, "task: start", "task: {workdir: app}", "task: {setup: [[a]]}", "task: {session_time: 5}", "task: {}\nfiles: start")
	f.want(t, true, "command: %s", "python3 check.py", "[echo, 1, true]", "env\nenv: {A: 1, b_2: ''}", "env\noutputs: [a, '**/*.npy']",
		"env\nagree: {copies: 1}", "env\nagree: {compare: metrics, rtol: 1e-9, atol: 2}")
	f.want(t, false, "command: %s", "[]", "' '", "[echo, [1]]", "env\nprogram: trial.js", "env\ntask: {}", "env\nenv: {1A: 1}", "env\nenv: {A: [1]}",
		"env\noutputs: /a", "env\noutputs: ['a?']", "env\nagree: {rtol: 1}", "env\nagree: {atol: -1}", "env\nagree: {compare: bytes, atol: 1}")
	f.want(t, true, "%s", "candidates: {files: subs}")
	f.want(t, false, "%s", "{}", "[]", "candidates: rows.csv", "program: rows.csv")
}

func TestRoomsSamples(t *testing.T) {
	f := rooms(t)
	f.want(t, true, "rooms: [%s]", "goja, wasm", "{name: a, provider: goja}", "{provider: docker}", "{name: docker, command: [qjs], engine: quickjs}")
	f.want(t, false, "rooms: [%s]", "", "gvisor", "{}", "{name: gvisor}", "{name: a b, provider: docker}", "{name: docker, command: qjs}",
		"{name: docker, engine: v8}", "{name: docker, concurrency: 0}", "{name: docker, tier: vm}", "{name: e2b, api_key: x}",
		"{name: e2b, endpoint: 'https://a:b@e2b.example'}", "{name: docker, cpus: 0}", "{name: docker, languages: []}")
}

func TestBothKnowWhichKeysAProviderTakes(t *testing.T) {
	f := rooms(t)
	known := choices(tree(t, f.schemaFile), "", map[string][]string{})
	values := map[string]string{"command": "qjs, engine: quickjs", "languages": "python", "memory": "1GiB", "disk": "1GiB", "network": "all", "endpoint": "localhost"}
	for _, key := range slices.DeleteFunc(known["/room"], func(key string) bool { return key == "name" || key == "provider" || key == "engine" }) {
		takers := 0
		for _, provider := range known["/provider"] {
			for _, room := range []string{"name: ", "name: mine, provider: "} {
				text := fmt.Sprintf("rooms: [{%s%s, %s: %s}]", room, provider, key, cmp.Or(values[key], "1"))
				parser, schema := f.judge(t, text)
				if (parser == nil) != (schema == nil) {
					t.Errorf("%s\nthe parser: %v\nthe schema: %v", text, parser, schema)
				}
				if parser == nil {
					takers++
				}
			}
		}
		if takers == 0 {
			t.Errorf("no provider takes %s", key)
		}
	}
}

func TestExamples(t *testing.T) {
	for pattern, f := range map[string]format{"../../../examples/*/sweep.yaml": sweeps(t), "../../../examples/*/rooms*.yaml": rooms(t)} {
		for _, path := range must[[]string](t)(filepath.Glob(pattern)) {
			parser, schema := f.judgeFile(t, path)
			if strings.HasSuffix(filepath.ToSlash(path), "/optuna/sweep.yaml") {
				_, parser = sweep.LoadDriven(path)
			}
			// An example's module is compiled by the test that runs it.
			unbuilt := parser != nil && strings.Contains(parser.Error(), ".wasm: file does not exist")
			if parser != nil && !unbuilt || schema != nil {
				t.Errorf("%s\nthe parser: %v\nthe schema: %v", path, parser, schema)
			}
		}
	}
}

func TestManualNamesEveryKeyAndItsSamplesValidate(t *testing.T) {
	f, manual := sweeps(t), string(must[[]byte](t)(os.ReadFile("../../../docs/sweep-file.md")))
	for path, words := range choices(tree(t, f.schemaFile), "", map[string][]string{}) {
		for _, word := range words {
			if !regexp.MustCompile("[`{ .]" + regexp.QuoteMeta(word) + "[`:.]").MatchString(manual) {
				t.Errorf("the manual lacks %s/%s", path, word)
			}
		}
	}
	samples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(manual, -1)
	if len(samples) == 0 {
		t.Fatal("the manual has no samples")
	}
	for _, sample := range samples {
		if _, err := f.judge(t, sample[1]); err != nil {
			t.Errorf("%s\n%v", sample[1], err)
		}
	}
}
