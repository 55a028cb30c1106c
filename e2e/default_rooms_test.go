//go:build unix

package e2e_test

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/docker/docker/client"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

func TestTheDefaultRoomsFitThePlan(t *testing.T) {
	u := newUser(t)
	u.writeAll(`-- a.js --
-- node.js --
require("fs")
-- a.py --
-- rooms.yaml --
rooms: [{name: local-1, provider: goja}, {name: wazero, provider: quickjs}]
`)
	roomLine := regexp.MustCompile(`(?m)^  (\S+): provider `)
	for sweep, want := range map[string]string{
		"program: a.js":                            "quickjs goja",
		"program: a.js\nagree: {copies: 1}":        "quickjs",
		"program: node.js":                         "local-1 local-2",
		"candidates: {files: [a.js, node.js]}":     "quickjs goja local-1 local-2",
		"program: a.js\nchecker: a.py":             "quickjs goja local-1 local-2",
		"program: a.py\nagree: {copies: 3}":        "local-1 local-2 local-3",
		"program: a.py\nrooms: [local-2, local-7]": "local-2 local-7",
		"command: [echo]":                          "local-1 local-2",
	} {
		var got []string
		for _, match := range roomLine.FindAllStringSubmatch(u.Run("enqueue", u.Write("sweep.yaml", sweep), "-dry-run").Want(0).Stdout, -1) {
			got = append(got, match[1])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gets %v, want %s", sweep, got, want)
		}
	}
	u.Run("enqueue", u.Write("sweep.yaml", "program: a.py"), "-dry-run").Want(0, fmt.Sprintf(", %d at once", (runtime.NumCPU()+1)/2))
	u.Run("enqueue", u.Write("sweep.yaml", "program: a.py\nagree: {copies: 1}"), "-dry-run").Want(0, "1 sandbox: a draft", fmt.Sprintf(", %d at once", runtime.NumCPU()))
	u.Run("enqueue", u.Write("sweep.yaml", "program: a.py\nmin_isolation: kernel"), "-dry-run").Want(2, "below the floor", "-rooms FILE")
	u.Run("enqueue", u.Write("sweep.yaml", "program: a.js\nmin_isolation: container"), "-dry-run").Want(2, "-room local-1,local-2")
	u.Run("enqueue", u.Write("sweep.yaml", "program: a.js"), "-dry-run", "-rooms", "rooms.yaml", "-room", "local-1,wazero").
		Want(0, "local-1: provider goja", "wazero: provider quickjs")
}

func TestThePythonStarterRunsAndReplaysWithNoRoomsFile(t *testing.T) {
	u := newLocalUser(t)
	u.Run("enqueue", "-init", "demo", "-language", "cobol").Want(2, "javascript or python")
	u.Run("enqueue", "-init", "demo", "-language", "python").Want(0, "trial.py")
	said := u.Run("enqueue", "demo/sweep.yaml", "kp=1", "ki=0.01", "seeds=1", "-bundle", "out").Want(0, "on local-1 and local-2").Stderr
	if strings.Count(said, "passing over a python3") > 1 {
		t.Errorf("both rooms gave the same notice:\n%s", said)
	}
	u.wantCounts("out", grade.Counts{Trials: 2, Agreed: 2})
	u.Run("report", "out", "-replay").Want(0, "4 the same")
}

func TestCandidatesThatNeedNodeGetItAndReplayWithIt(t *testing.T) {
	u := newLocalUser(t)
	u.Write("subs/plain.js", "console.log(1)")
	u.Write("subs/node.js", `console.log(require("node:path").sep)`)
	u.Run("enqueue", u.Write("sweep.yaml", "candidates: {files: subs/*.js}"), "-bundle", "out").Want(0)
	u.wantCounts("out", grade.Counts{Trials: 2, Agreed: 2, CrossEngine: u.Report("out").Totals.CrossEngine})
	u.Run("report", "out", "-replay").Want(0, " 0 different")

	u.Env = append(u.Env, "PATH="+t.TempDir())
	u.Run("enqueue", "sweep.yaml", "-bundle", "bare").Want(0)
	if got := u.outcomes("bare", "name"); got["plain.js"] != "agreed" || got["node.js"] != "failed exit" {
		t.Errorf("with no local room the outcomes are %v", got)
	}
	u.Run("report", "bare", "-replay").Want(0, " 0 different")
}

func TestWithNoSandboxNothingRuns(t *testing.T) {
	u := newUser(t)
	u.Env = append(u.Env, "PATH="+t.TempDir(), "DOCKER_HOST=unix://"+u.Path("no.sock"))
	u.Write("a.py", "print(1)")
	sweep, before := u.Write("sweep.yaml", "program: a.py"), u.files()
	if said := u.Run("enqueue", sweep, "-bundle", "out").Want(2, "no sandbox works", "install").Stderr; strings.Count(said, "enqueue:") != 1 {
		t.Errorf("want one message:\n%s", said)
	}
	u.Run("enqueue", sweep, "-debug", "0").Want(2, "no sandbox works")
	if !slices.Equal(u.files(), before) {
		t.Errorf("it left %v", u.files())
	}
}

// engineWithStockImage returns the address of an engine on which that name is taken, so that nothing is pulled.
func (u user) engineWithStockImage() string {
	endpoint := testbed.Docker(u.TB, testbed.Runc).Endpoint
	engine, err := client.NewClientWithOpts(client.WithHost(endpoint), client.WithAPIVersionNegotiation())
	u.must(err)
	u.must(engine.ImageTag(u.TB.Context(), testbed.FullImage, "python:3-slim"))
	u.must(engine.Close())
	return endpoint
}

func TestDockerStandsInForBubblewrap(t *testing.T) {
	u := newUser(t)
	u.Write("bin/bwrap", "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n")
	u.must(os.Chmod(u.Path("bin/bwrap"), 0o755))
	u.Env = append(u.Env, "PATH="+u.Path("bin")+":/usr/bin:/bin", "DOCKER_HOST="+u.engineWithStockImage())
	u.Write("a.py", "print(1)")
	said := u.Run("enqueue", u.Write("sweep.yaml", "program: a.py"), "-bundle", "out").Want(0, "python:3-slim has none of this machine's packages").Stderr
	if rooms := u.Report("out").Rooms; len(rooms) != 2 || rooms[0].Provider != "docker" || rooms[1].Provider != "docker" || strings.Count(said, "using Docker") != 1 {
		t.Errorf("the rooms are %+v, and it said\n%s", rooms, said)
	}
}
