//go:build unix

package e2e_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
)

func (u user) wantOnPage(location string, texts ...string) {
	u.TB.Helper()
	u.Run("report", location, "-o", "site").Want(0)
	for _, text := range texts {
		if !strings.Contains(u.Read("site/index.html"), text) {
			u.TB.Errorf("the page lacks %q", text)
		}
	}
}

func TestTheReportNamesLocalesAndDates(t *testing.T) {
	u := newUser(t)
	u.Write("t/a.js", "const n = 1234567.891;\nconsole.log(n.toLocaleString(\"en-US\"))")
	u.Write("t/b.js", `console.log(["a", "B", "é", "Z"].sort((a, b) => a.localeCompare(b)).join())`)
	u.Write("t/c.js", "const date = new Date(0);\nconsole.log(String(date))")
	u.Write("t/d.js", `console.log(new Intl.NumberFormat("en").format(12345))`)
	hints := []string{"a.js:2 uses toLocaleString", "b.js:1 uses localeCompare", "c.js:1 uses Date", "d.js:1 uses Intl"}
	u.Run("enqueue", u.Write("sweep.yaml", "candidates: {files: t}"), "-room", "quickjs,goja", "-bundle", "out").Want(1, hints[:3]...)
	for trial, hint := range hints {
		u.Run("report", "out", "-show", bundletest.Numbers(4)[trial]).Want(0, hint)
	}
	u.wantOnPage("out", hints...)
}

func TestEveryHeadlineSaysWhichEndWins(t *testing.T) {
	u := newUser(t)
	for end, metric := range map[string]string{"highest": "cost", "lowest": "{name: cost, goal: minimize}"} {
		says := end + " cost is best"
		u.Run("enqueue", u.sweep(`console.log(JSON.stringify({ cost: params.n }))`, "parameters: {n: [7, 9]}", "metric: "+metric), "-bundle", end).Want(0, says)
		u.Run("report", end, "-format", "markdown").Want(0, says)
		u.wantOnPage(end, says)
	}
}

func TestEveryFormatHasTheGroups(t *testing.T) {
	u := newUser(t)
	for name, metrics := range map[string]string{"a": `true,"cost":1`, "b": `true,"cost":4`, "c": `false,"cost":9`, "d": `true,"cost":2`} {
		u.Write("t/"+name+".js", `console.log('{"ok":`+metrics+`}')`)
	}
	u.Write("labels.csv", "name,prompt,model\na.js,terse,small\nb.js,terse,large\nc.js,full,small\n")
	u.Write("sweep.yaml", "candidates: {files: t, labels: labels.csv}\npass: ok\nmetric: {name: cost, goal: minimize}")
	u.Run("enqueue", "sweep.yaml", "-bundle", "out").Want(0)
	const small = `{"label":"model","value":"small","candidates":2,"passed_all":1,"trials":2,"passed":1,"scored":2,"metric":5,"best_rank":1}`
	for flag, want := range map[string][]string{
		"-format=json":     {`"groups":[` + "\n" + `  {"label":"model","value":null,`, small + "]"},
		"-format=jsonl":    {`"group":` + small},
		"-format=csv":      {",incomplete,group,group_candidates,", "1,a.js,terse,small,1,1,1,1,0,0,small,2,1,2,1,2,5,1,"},
		"-format=markdown": {"### By model", "small: 2 candidates, 1 of 2 trials passed, cost 5 for the median candidate"},
		"-format=junit":    {`.small" name="name=&#34;c.js&#34;"`},
		"-baseline=out":    {"By model:", "large: 1 candidate, 1 of 1 trial passed"},
	} {
		u.Run("report", "out", "-group", "model", flag).Want(0, want...)
		plain := u.Run("report", "out", flag).Want(0).Stdout
		if mistaken := u.Run("report", "out", "-group", "maker", flag).Want(0, "warning", "prompt and model"); mistaken.Stdout != plain {
			t.Errorf("with an unknown label, %s printed %q", flag, mistaken.Stdout)
		}
		if strings.Contains(plain, want[0]) {
			t.Errorf("%s has groups that nobody asked for:\n%s", flag, plain)
		}
	}
}

// rerun runs the command that ends a report, as a stranger in another folder.
func (u user) rerun(printed string) clitest.Result {
	u.TB.Helper()
	_, rest, _ := strings.Cut(printed, "To run it again:\n")
	command, _, _ := strings.Cut(rest, "\n")
	stranger := *u.User
	stranger.Dir, stranger.Env = u.TB.TempDir(), append(slices.Clone(u.Env), "XDG_CONFIG_HOME="+u.TB.TempDir())
	return stranger.Run("/bin/sh", "-c", command)
}

func TestThePrintedCommandRerunsATrial(t *testing.T) {
	for name, room := range map[string]func(testing.TB) providers.Config{
		"embedded":   func(testing.TB) providers.Config { return providers.Config{Provider: "goja"} },
		"bubblewrap": testbed.Bubblewrap,
		"gvisor":     func(tb testing.TB) providers.Config { return testbed.Docker(tb, testbed.GVisor) },
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			config := room(t)
			u.sweep(`console.error("a clue"); throw new Error("the cause")`)
			u.Run("enqueue", "-keygen", "other.key").Want(0)
			rooms := u.rooms([]string{"quickjs"}, renamed(config, "mine"))
			failed := u.Run("enqueue", "sweep.yaml", "-rooms", rooms, "-key", "other.key", "-bundle", "my bundle").Want(1)
			shown := u.Run("report", "my bundle", "-show", "0").Want(0).Stdout
			if !strings.Contains(failed.Stdout, shown) {
				t.Errorf("enqueue printed\n%s\nand report\n%s", failed.Stdout, shown)
			}
			u.must(os.Remove(u.Path("rooms.json")))
			how := "mine is made here with " + config.Provider
			if config.Provider == "docker" {
				u.Env = append(u.Env, "DOCKER_HOST="+config.Endpoint)
				how += ", from the image " + config.Image + " under " + config.Runtime
			}
			u.rerun(shown).Want(0, how, "in mine: the same", "in quickjs: the same", "  | a clue\n", "the cause")
			// An audit runs only in the reader's own rooms.
			u.Run("report", "my bundle", "-replay", "-room", "mine").Want(2, "-rooms FILE")
		})
	}
}

func TestAFleetsCloudRoomIsRerunHere(t *testing.T) {
	u := newUser(t)
	testbed.Bubblewrap(t)
	loaded, err := sweep.LoadFormat1(u.sweep(`console.error("a clue")`))
	u.must(err)
	rooms := []record.Room{bundletest.Room("east", "v8"), bundletest.Room("west", "v8")}
	rooms[0].Provider, rooms[1].Provider = "e2b", "agentsandbox"
	_, dir := bundletest.Write(t, bundletest.Batch{Plan: loaded.Plan, Rooms: rooms})
	u.rerun(u.Run("report", dir, "-show", "0").Want(0).Stdout).Want(0, "bubblewrap stands in", "replayed 1 run: 1 the same", "| a clue")
}
