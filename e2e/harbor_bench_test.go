//go:build unix

package e2e_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

// BenchmarkHarborRewards runs each task's solution and an empty attempt under runc and gVisor, and
// wants the rewards that Harbor's agents oracle and nop got. A trial without any must have none here.
func BenchmarkHarborRewards(b *testing.B) {
	tasks, jobs := os.Getenv("FANSEAL_BENCH_HARBOR_TASKS"), os.Getenv("FANSEAL_BENCH_HARBOR_JOBS")
	if tasks == "" || jobs == "" {
		b.Skip("set FANSEAL_BENCH_HARBOR_TASKS to a folder of tasks, and FANSEAL_BENCH_HARBOR_JOBS to the jobs that harbor ran on them")
	}
	u := newUser(b)
	rooms := u.rooms(nil, testbed.Docker(b, testbed.Runc), testbed.Docker(b, testbed.GVisor))
	u.must(os.Symlink(tasks, u.Path("tasks")))
	results, err := filepath.Glob(filepath.Join(jobs, "*", "*", "result.json"))
	u.must(err)
	want := map[string]map[string]float64{}
	for _, name := range results {
		var result struct {
			Task     struct{ Path string }                `json:"task_id"`
			Agent    struct{ Name string }                `json:"agent_info"`
			Verifier struct{ Rewards map[string]float64 } `json:"verifier_result"`
		}
		text, err := os.ReadFile(name)
		u.must(err)
		u.must(json.Unmarshal(text, &result))
		task := filepath.Base(result.Task.Path)
		want[task+" "+result.Agent.Name+" #0"] = result.Verifier.Rewards
		u.Write("empty/"+task+"/1.sh", "")
	}
	u.Write("sweep.yaml", "suite: {format: harbor, path: tasks}\nsamples: {oracle: solution, nop: empty}\n")
	u.Run("enqueue", "sweep.yaml", "-rooms", rooms, "-bundle", "out")
	var equal, solved float64
	for _, trial := range u.Trials("out") {
		name, got := trial.Params.Text("name"), map[string]float64{}
		for key, text := range trial.Metrics {
			if reward := 0.0; json.Unmarshal(text, &reward) == nil {
				got[key] = reward
			}
		}
		if rewards, ran := want[name]; !ran || !maps.Equal(got, rewards) {
			b.Errorf("%s: the rewards are %v (%s %s), and Harbor's %v", name, got, trial.Verdict, trial.Cause, rewards)
		} else if len(got) > 0 {
			equal++
		}
		if trial.Metrics.Text("passed") == "true" {
			solved++
		}
	}
	b.ReportMetric(equal, "equal")
	b.ReportMetric(solved, "passed")
}
