//go:build unix

// Package e2e_test runs the real commands on one machine, as their users do.
package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/npmasset"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/providers"
)

var cartpole = clitest.Example("fanout-cartpole", "sweep.yaml")

type user struct{ *clitest.User }

func newUser(tb testing.TB) user {
	tb.Helper()
	if t, ok := tb.(*testing.T); ok {
		t.Parallel()
	}
	return user{clitest.NewUser(tb)}
}

func (u user) must(err error) {
	u.TB.Helper()
	if err != nil {
		u.TB.Fatal(err)
	}
}

func (u user) needWasm() {
	u.TB.Helper()
	if _, err := npmasset.QuickJS.Load(u.TB.Context(), nil); err != nil {
		need.Missing(u.TB, err.Error())
	}
}

// sweep writes a program and its sweep file, whose further lines are given.
func (u user) sweep(program string, lines ...string) string {
	u.Write("trial.js", program)
	return u.Write("sweep.yaml", "program: trial.js\n"+strings.Join(lines, "\n")+"\n")
}

// copyExample copies one of the examples into the user's folder, to be changed there.
func (u user) copyExample(name string) {
	u.TB.Helper()
	u.must(os.CopyFS(u.Dir, os.DirFS(clitest.Example(name))))
}

// rooms writes a rooms file with the built-in rooms that are named, and the given ones.
func (u user) rooms(builtIn []string, configs ...providers.Config) string {
	u.TB.Helper()
	type room struct {
		Name             string  `json:"name"`
		Provider         string  `json:"provider"`
		Concurrency      int     `json:"concurrency,omitempty"`
		Image            string  `json:"image,omitempty"`
		Runtime          string  `json:"runtime,omitempty"`
		Endpoint         string  `json:"endpoint,omitempty"`
		Template         string  `json:"template,omitempty"`
		USDPerSecond     float64 `json:"usd_per_second,omitempty"`
		CreatesPerSecond float64 `json:"creates_per_second,omitempty"`
	}
	var rooms []room
	for _, name := range builtIn {
		rooms = append(rooms, room{Name: name, Provider: name, Concurrency: 1})
	}
	for _, c := range configs {
		rooms = append(rooms, room{c.Name, c.Provider, c.Concurrency, c.Image, c.Runtime, c.Endpoint, c.Template, c.USDPerSecond, c.CreatesPerSecond})
	}
	text, err := json.Marshal(map[string][]room{"rooms": rooms})
	u.must(err)
	return u.Write("rooms.json", string(text))
}

// outcomes maps the value of one parameter to its trial's verdict and cause.
func (u user) outcomes(location, param string) map[string]string {
	u.TB.Helper()
	outcomes := map[string]string{}
	for _, trial := range u.Trials(location) {
		outcomes[trial.Params.Text(param)] = strings.TrimSpace(fmt.Sprint(trial.Verdict, " ", trial.Cause))
	}
	return outcomes
}

// wantOutcomes checks those of the bundle "out".
func (u user) wantOutcomes(param string, want map[string]string) {
	u.TB.Helper()
	if got := u.outcomes("out", param); !maps.Equal(got, want) {
		u.TB.Errorf("the outcomes are\n%v\nwant\n%v", got, want)
	}
}

func (u user) wantCounts(location string, want grade.Counts) {
	u.TB.Helper()
	if got := u.Report(location).Totals.Counts; got != want {
		u.TB.Errorf("the totals are %+v, want %+v", got, want)
	}
}

// read checks the bundle "out", and returns it with its runs.
func (u user) read() (b *bundle.Bundle, runs []*bundle.Run) {
	u.TB.Helper()
	source := bundle.InStore(bundle.Folder(u.Path("out")))
	b, err := bundle.Read(u.TB.Context(), source, func(_ *bundle.Bundle, run *bundle.Run) { runs = append(runs, run) })
	u.must(err)
	return b, runs
}

func (u user) segments(location string) []string {
	u.TB.Helper()
	names, err := filepath.Glob(u.Path(location + "/segments/*"))
	u.must(err)
	return names
}

// awaitRuns waits until a running batch has stored some runs.
func (u user) awaitRuns(location string, atLeast int) {
	u.TB.Helper()
	clitest.Eventually(u.TB, "runs are stored", func() bool {
		b, err := bundle.Read(u.TB.Context(), bundle.InStore(bundle.Folder(u.Path(location))), nil)
		return err == nil && b.Runs >= atLeast
	})
}

// exported returns a bundle's lines, each with its newline.
func (u user) exported(location string) []string {
	u.TB.Helper()
	u.Run("report", location, "-export", "exported.jsonl").Want(0)
	return slices.Collect(strings.Lines(u.Read("exported.jsonl")))
}

func (u user) edit(name, old, with string) {
	u.TB.Helper()
	text := u.Read(name)
	if !strings.Contains(text, old) {
		u.TB.Fatalf("%s does not hold %q", name, old)
	}
	u.Write(name, strings.Replace(text, old, with, 1))
}

// files lists what is in the user's folder.
func (u user) files() []string {
	u.TB.Helper()
	names, err := filepath.Glob(u.Path("*"))
	u.must(err)
	return names
}

func sameJSON[T any](a, b T) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}
