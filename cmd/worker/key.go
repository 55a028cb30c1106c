package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// showHost are the providers whose sandboxes see some of this machine's folders. Any other's see none.
var showHost = []string{"bubblewrap", "node", "bun", "node-wasi"}

// checkKeyHidden refuses a key that a room's sandboxes could reach. It asks one, since which folders they see depends on the interpreters.
func checkKeyHidden(ctx context.Context, console *cli.Console, config providers.Config, keyFile string) (err error) {
	if info, err := os.Stat(keyFile); err != nil || !info.Mode().IsRegular() {
		return err // a pipe is empty once it has been read
	}
	if strings.HasPrefix(keyFile, "/dev/fd/") || strings.HasPrefix(keyFile, "/proc/") {
		return fmt.Errorf("-key: sandboxes would inherit the open file %s; name the key's own path, or a pipe", keyFile)
	}
	if !slices.Contains(showHost, config.Provider) {
		return nil
	}
	path, absErr := filepath.Abs(keyFile)
	if path, err = filepath.EvalSymlinks(path); cmp.Or(absErr, err) != nil {
		return cmp.Or(absErr, err)
	}
	probe := providers.Config{Name: config.Name, Provider: "bubblewrap", Command: config.Command, Engine: config.Engine}
	if config.Provider == "bun" {
		probe.Command, probe.Engine = []string{"bun"}, wiring.Providers().Named("bun").Engine
	}
	worker, err := wiring.Providers().OpenWorker(ctx, console, probe)
	if err != nil {
		return fmt.Errorf("-key: checking that no sandbox can see %s: %w", keyFile, err)
	}
	defer func() { err = errors.Join(err, worker.Close()) }()
	limits := plan.Limits{TimeMS: 60_000, MemoryBytes: 256 << 20, OutputBytes: 1 << 10}
	look := plan.Template{Kind: record.KindProject, Steps: []string{"look"}, Argv: []string{"sh", "-c", `test -e "$0" || echo hidden`, path}}
	task := &pool.Task{Needs: record.Needs{Language: record.Command, Project: true}, Limits: limits, Recipes: []plan.Recipe{{Template: look, TimeoutMS: limits.TimeMS}}}
	var last *pool.Report
	switch err := cli.RunOnce(ctx, worker, task, nil, func(report *pool.Report) { last = report }); {
	case err != nil:
		return err
	case last.Failure != nil:
		return fmt.Errorf("-key: checking that no sandbox can see %s: %s", keyFile, last.Failure.Message)
	case last.Result.Last().Stdout != "hidden\n":
		return fmt.Errorf("-key: the room's sandboxes can see %s; move it out of the system's and the interpreters' folders, such as to /etc/fanseal", path)
	}
	return nil
}
