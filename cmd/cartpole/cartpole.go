// Package cartpole is the command that examples/fanout-cartpole runs. It is here
// because only packages under cmd can use the code that the commands share.
package cartpole

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/wiring/builtin"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep"
)

const help = `fanout-cartpole grades 64 controllers from 4 angles, each trial on two engines.

Examples:
  go run ./examples/fanout-cartpole           run a new batch, and write its scoreboard
  go run ./examples/fanout-cartpole -verify   recheck the latest bundle and page
`

// stampLayout names each batch's folder, so that the latest sorts last.
const stampLayout = "20060102-150405.000"

// Main runs the command on the sweep.yaml in files, and exits.
func Main(files fs.FS) {
	cli.Main("fanout-cartpole", func(ctx context.Context, console *cli.Console, args []string) error {
		flags := cli.NewFlags(console, help)
		out := flags.String("o", "fanseal-cartpole", "keep each batch in a new folder under this `folder`")
		verify := flags.Bool("verify", false, "recheck the latest batch and its page")
		if words, err := flags.Parse(args); err != nil {
			return err
		} else if len(words) > 0 {
			return flags.Misuse("it takes only flags")
		}
		if *verify {
			return verifyLatest(ctx, console, *out)
		}
		return grade(ctx, console, files, filepath.Join(*out, time.Now().UTC().Format(stampLayout)))
	})
}

func grade(ctx context.Context, console *cli.Console, files fs.FS, dir string) error {
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	sweepFile, location := filepath.Join(dir, "sweep.yaml"), filepath.Join(dir, "bundle")
	s, err := sweep.Load(sweepFile)
	if err != nil {
		return err
	}
	known := builtin.Providers()
	rooms, err := known.ChooseRooms("", known.Names(), s.Plan)
	if err != nil {
		return err
	}
	job := cli.Job{
		Console: console, Plan: s.Plan, ID: record.NewBatchID(), Store: bundle.Folder(location), Location: location,
		Wait: cli.DefaultWait, Triage: cli.DefaultTriage, Resume: cli.CommandLine("enqueue", sweepFile, "-bundle", location),
		DebugArgs: []string{sweepFile},
	}
	b, outcome := job.RunLocally(ctx, known, rooms)
	if b == nil || ctx.Err() != nil {
		return outcome
	}
	// The page comes from the stored bundle alone, as a stranger's would.
	if b, err = cli.Read(ctx, bundle.InStore(job.Store), location, cli.Trust{}); err != nil {
		return err
	}
	page, err := cli.WritePage(ctx, console, b, dir, scoreboard.Options{})
	if err == nil {
		console.Printf("\nbundle:     %s\nscoreboard: %s\n", location, page)
	}
	return errors.Join(outcome, err)
}

func verifyLatest(ctx context.Context, console *cli.Console, out string) error {
	entries, _ := os.ReadDir(out)
	dir := ""
	for _, entry := range entries {
		if _, err := time.Parse(stampLayout, entry.Name()); err == nil {
			dir = filepath.Join(out, entry.Name())
		}
	}
	if dir == "" {
		return fmt.Errorf("there is no batch in %s; run the example without -verify first", out)
	}
	trust, err := cli.LoadTrust(ctx, nil)
	if err != nil {
		return err
	}
	location := filepath.Join(dir, "bundle")
	checks := cli.Checks{Trust: trust, PageFile: filepath.Join(dir, cli.PageName)}
	return cli.Verify(ctx, console, bundle.InStore(bundle.Folder(location)), location, checks)
}
