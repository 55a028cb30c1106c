package guest_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
)

func TestRuntime1SeesTheFirstReleasesStackInGoja(t *testing.T) {
	runExamples(t, hosts[1:2], []example{{
		name: "stack", stage: inRuntime1(`console.log(new Error().stack.split("\n").slice(-3).join())`),
		stdout: "\tat github.com/fanseal/fanseal/internal/engine/goja.(*machine).enter.func1 (native),\tat host:1:7(3),\n",
	}})
}

func TestRuntime1GivesTheFirstReleasesRequests(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/runtime1.txtar")
	need.NoError(t, err)
	folder, err := txtar.FS(archive)
	need.NoError(t, err)
	dir := t.TempDir()
	need.NoError(t, os.CopyFS(dir, folder))
	for _, file := range archive.Files {
		name, isSweep := strings.CutSuffix(file.Name, ".yaml")
		if !isSweep {
			continue
		}
		t.Run(name, func(t *testing.T) {
			loaded, err := sweep.LoadFormat1(filepath.Join(dir, file.Name))
			need.NoError(t, err)
			var requests, texts []string
			for trial := range loaded.Plan.AllTrials() {
				for _, stage := range loaded.Plan.Stages() {
					request, err := loaded.Plan.Request(trial, stage, 0, "")
					need.NoError(t, err)
					requests = append(requests, request.Digest().String())
				}
			}
			for digest := range loaded.Plan.Sources {
				texts = append(texts, digest.String())
			}
			slices.Sort(texts)
			parts := []any{texts, loaded.Plan.Program.Template}
			for _, entry := range loaded.Plan.Entries {
				parts = append(parts, entry.Parts)
			}
			stored, err := json.Marshal(parts)
			need.NoError(t, err)
			for ending, got := range map[string][]string{".digests": requests, ".plan": {record.Sum(stored).String()}} {
				want, err := os.ReadFile(filepath.Join(dir, name+ending))
				need.NoError(t, err)
				if !slices.Equal(got, strings.Fields(string(want))) {
					t.Errorf("%s: got %v, want:\n%s", ending, got, want)
				}
			}
		})
	}
}
