// Enqueue runs a sweep and signs every run into a bundle. See enqueue -help.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/fleet"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
)

//go:embed help.txt
var help string

type options struct {
	bundle, rooms, redis, key string
	room                      []string
	budget                    *float64
	wait                      time.Duration
	triage, debug             int
	digests, detached         bool
	attempts, language        string
	init, keygen, cancel      string
	timestamp                 string
	plan                      bool
	reuse, share              string
	pub, redo                 []string
	drive                     bool
	floor                     record.Tier
	asJSON, jsonProgress      bool
	// out is stdout, when it is kept for JSON and the console's results go to stderr.
	out io.Writer
	// sweep is set once it is loaded.
	sweep *sweep.Sweep
	// fleet is set once -redis has been reached, and store once -bundle has.
	fleet *fleet.Client
	store bundle.Store
}

func (o *options) waiter(console *cli.Console) cli.Waiter {
	return cli.Waiter{Wait: o.wait, Notice: console.Notice}
}

// forReader reports whether a dry run prints what a reader is to expect of a bundle.
func (o *options) forReader() bool { return o.digests || o.plan }

func main() { cli.Main("enqueue", run) }

func (o *options) define(flags *cli.Flags) {
	flags.StringVar(&o.bundle, "bundle", "", "write the bundle to this `folder` or s3:// URL, or resume the one there (default: a new folder)")
	flags.StringVar(&o.rooms, "rooms", "", "the rooms `file` (default: the built-in rooms that fit the program)")
	flags.List(&o.room, "room", "use only these `rooms`, in place of the sweep's list; fast is the quickest pair on this machine")
	flags.StringVar(&o.redis, "redis", "", "run on the workers of the Redis at this `URL`")
	flags.StringVar(&o.key, "key", "", "sign with the key in this `file` (default: your own, made on first use)")
	flags.StringVar(&o.timestamp, "timestamp", "", "have the plan and the seal timestamped by the RFC 3161 authority at this `URL`")
	flags.Func("budget", "cap the estimated cost at this many US `dollars`, in place of the sweep's budget", func(text string) error {
		usd, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
		if o.budget = &usd; err != nil || !(usd >= 0) || math.IsInf(usd, 0) {
			return errors.New("want an amount such as 2.50")
		}
		return nil
	})
	flags.DurationVar(&o.wait, "wait", cli.DefaultWait, "how long to wait for rooms, Redis, S3 or a timestamp before exiting 3, such as 30s or 5m")
	flags.IntVar(&o.triage, "triage", cli.DefaultTriage, "run at most this `number` of mismatches again to find their cause")
	flags.Func("reuse", "carry over every run of this old `bundle` that satisfies the sweep, whatever its result", func(old string) error {
		if old == "" || o.reuse != "" {
			return errors.New("want one old bundle; name the newest, which holds what it reused")
		}
		o.reuse = old
		return nil
	})
	flags.Func("pub", "with -reuse, also trust the public key in this `file`; may be repeated", func(path string) error {
		o.pub = append(o.pub, path)
		return nil
	})
	flags.List(&o.redo, "redo", "with -reuse, run again the trials that had these `causes`, or that failed or disagreed; the bundle records it")
	flags.BoolVar(&o.drive, "drive", false, "let a program choose the candidates, a round at a time, over JSON lines on stdin and stdout")
	flags.Func("format", "print the summary in this `format`: text or json", jsonOrText(&o.asJSON))
	flags.Func("progress", "show progress on stderr in this `format`: text or json", jsonOrText(&o.jsonProgress))
	flags.BoolVar(&o.detached, "detach", false, "hand the batch to a harness worker and return")
	flags.Bool("dry-run", false, "show the counts, sample values, rooms and worst-case cost; run nothing")
	flags.BoolVar(&o.digests, "digests", false, "with -dry-run, list the request digests for report -expect, in the format of -bundle if that exists")
	flags.BoolVar(&o.plan, "plan", false, "with -dry-run, print the plan for python -m fanseal.verify --expect, in the format of -bundle if that exists")
	flags.IntVar(&o.debug, "debug", 0, "run this `trial`, numbered from 0, in one sandbox and show its output; sign and store nothing")
	flags.Bool("live", false, "give agents sandboxes, over JSON lines on stdin and stdout; a sweep file, if there is one, sets their task")
	flags.TextVar(&o.floor, "min-isolation", record.Tier(0), "with -live, refuse a room below this `tier`: process, container, kernel or vm")
	flags.StringVar(&o.attempts, "attempts", "", "with -live, write each session's calls to this `folder` (default: attempts, in the bundle's folder)")
	flags.StringVar(&o.share, "share", "", "with -live, also serve the processes that connect to this Unix `socket`, and seal when the last has left")
	flags.StringVar(&o.init, "init", "", "write a working sweep to this `folder`")
	flags.StringVar(&o.language, "language", "javascript", "with -init, the `language` of the program: "+plain.List(starterLanguages(), "or"))
	flags.StringVar(&o.keygen, "keygen", "", "write a new signing key to this `file`, and its public half to FILE.pub")
	flags.Bool("status", false, "show the fleet's rooms and batches")
	flags.StringVar(&o.cancel, "cancel", "", "stop this `batch`, leaving it resumable")
}

func jsonOrText(isJSON *bool) func(string) error {
	return func(name string) error {
		if *isJSON = name == "json"; !*isJSON && name != "text" {
			return errors.New("want text or json")
		}
		return nil
	}
}

var modes = []cli.Mode{
	{Flag: "init", Takes: []string{"language"}},
	{Flag: "keygen"},
	{Flag: "status", Takes: []string{"redis", "wait"}},
	{Flag: "cancel", Takes: []string{"redis", "wait"}},
	{Flag: "dry-run", Takes: []string{"digests", "plan", "timestamp", "bundle", "rooms", "room", "redis", "key", "budget", "wait", "triage", "detach", "reuse", "pub", "redo", "drive", "format", "progress"}},
	{Flag: "debug", Takes: []string{"rooms", "room", "budget"}},
	{Flag: "detach", Takes: []string{"redis", "bundle", "room", "budget", "wait", "triage", "timestamp"}},
	{Flag: "live", Takes: []string{"attempts", "share", "min-isolation", "bundle", "rooms", "room", "key", "budget", "wait"}},
	{Takes: []string{"timestamp", "bundle", "rooms", "room", "redis", "key", "budget", "wait", "triage", "reuse", "pub", "redo", "drive", "format", "progress"}},
}

func run(ctx context.Context, console *cli.Console, args []string) error {
	// Survive a closed stdout, as when a live agent exits, so that the bundle still gets sealed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	var o options
	flags := cli.NewFlags(console, help)
	o.define(flags)
	mode, words, err := flags.ParseMode(args, modes)
	if err != nil {
		return err
	}
	takesSweep := mode == "" || mode == "dry-run" || mode == "debug" || mode == "detach" || mode == "live"
	switch {
	case takesSweep && len(words) == 0 && mode != "live":
		return flags.Misuse("name a sweep file, or write one with enqueue -init DIR")
	case !takesSweep && len(words) > 0:
		return flags.Misuse("-%s takes no other argument", mode)
	case o.redis == "" && (mode == "status" || mode == "cancel" || mode == "detach"):
		return flags.Misuse("-%s needs -redis URL", mode)
	case o.redis != "" && o.rooms != "":
		return flags.Misuse("with -redis the rooms are the workers' own; give the rooms file to worker")
	case o.reuse == "" && len(o.pub)+len(o.redo) > 0:
		return flags.Misuse("-pub and -redo go with -reuse")
	case o.drive && o.asJSON && mode == "":
		return flags.Misuse("with -drive, stdout is for the answers; get the summary from report BUNDLE -format json")
	case o.digests && (o.drive || o.asJSON):
		return flags.Misuse("-digests does not go with -drive or -format")
	case o.plan && (o.digests || o.asJSON):
		return flags.Misuse("-plan does not go with -digests or -format")
	case o.detached && flags.Given("timestamp"):
		return flags.Misuse("a detached batch is timestamped by its harness worker; give -timestamp to worker -harness")
	case o.wait < 0 || o.triage < 0:
		return flags.Misuse("-wait and -triage cannot be negative")
	}
	if err := flags.NotEmpty("bundle", "redis", "key", "rooms", "init", "keygen", "cancel", "timestamp"); err != nil {
		return err
	}

	if o.asJSON || o.drive && mode == "" {
		o.out, console.Out = console.Out, console
	}
	defer o.disconnect(console)
	var job *cli.Job
	switch mode {
	case "init":
		return writeStarter(console, o.init, o.language)
	case "keygen":
		return keygen(console, o.keygen)
	case "live":
		return o.serveLive(ctx, console, words)
	case "", "dry-run", "debug", "detach":
		if job, err = o.load(ctx, console, mode, words, args); err != nil {
			return err
		}
	}
	if o.plan {
		return cli.WritePlan(console.Out, job.Plan)
	}
	if o.digests {
		return cli.WriteDigests(console.Out, job.Plan)
	}
	if job == nil && !flags.Given("wait") {
		o.fleet, err = fleet.Connect(ctx, o.redis)
	} else if o.redis != "" {
		err = o.connect(ctx, o.waiter(console))
	}
	if err != nil {
		return err
	}
	switch mode {
	case "status":
		return o.fleet.Status(ctx, console.Out)
	case "cancel":
		return o.cancelBatch(ctx, console)
	case "dry-run":
		return o.dryRun(ctx, job)
	case "debug":
		return o.debugTrial(ctx, job)
	case "detach":
		return o.detach(ctx, job)
	}
	return o.runBatch(ctx, job)
}

func keygen(console *cli.Console, path string) error {
	key, err := cli.NewKey(path)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and a key is never replaced; name another file", path)
	}
	if err != nil {
		return fmt.Errorf("the key %s cannot be made (%w); name a file in a folder that you can write", path, err)
	}
	console.Printf("key %s\n  private: %s (keep it where only its harness or worker can read it)\n  public:  %s.pub (give it to readers)\n",
		key.Public().ID(), path, path)
	return nil
}
