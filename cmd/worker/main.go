// Worker serves one room of a fleet, or runs detached batches. See worker -help.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/fleet"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/pool/redisqueue"
	"github.com/fanseal/fanseal/record"
)

//go:embed help.txt
var help string

type options struct {
	redis, rooms, bundles, key, metrics, logFormat string
	timestamp                                      string
	room                                           []string
	concurrency                                    int
	drain, wait                                    time.Duration
}

func main() { cli.Main("worker", run) }

func (o *options) define(flags *cli.Flags) {
	flags.StringVar(&o.redis, "redis", "", "the fleet's Redis `URL`")
	flags.List(&o.room, "room", "the `name` of the room to serve or check")
	flags.StringVar(&o.rooms, "rooms", "", "the rooms `file`; "+plain.List(wiring.Providers().BuiltInNames(), "and")+" need none")
	flags.IntVar(&o.concurrency, "concurrency", 0, "run this `number` of tasks at once (default: the room's own)")
	flags.DurationVar(&o.drain, "drain", time.Minute, "how long running tasks may go on after SIGTERM")
	flags.Bool("harness", false, "hold the key and run detached batches; serve no room")
	flags.StringVar(&o.bundles, "bundles", "", "with -harness, write bundles under this `folder` or s3:// URL")
	flags.StringVar(&o.key, "key", "", "countersign the room's runs with the key in this `file`; with -harness, sign bundles with it (default then: your own)")
	flags.StringVar(&o.timestamp, "timestamp", "", "with -harness, have each plan and seal timestamped by the RFC 3161 authority at this `URL`")
	flags.DurationVar(&o.wait, "wait", cli.DefaultWait, "how long a harness worker waits for Redis or S3 to start, and its batches for rooms; a room's worker waits only if this is given")
	flags.StringVar(&o.metrics, "metrics", "", "serve /metrics and /healthz on this `address` (default: off)")
	flags.StringVar(&o.logFormat, "log", "text", "the log `format`: text or json")
	flags.Bool("check", false, "smoke-test each room, and print its tier, engines and time")
	flags.Bool("acl", false, "print the Redis ACL rules for the room's own user")
}

var modes = []cli.Mode{
	{Flag: "check", Takes: []string{"rooms", "room"}},
	{Flag: "acl", Takes: []string{"room"}},
	{Flag: "harness", Takes: []string{"redis", "bundles", "key", "timestamp", "wait", "metrics", "log"}},
	{Takes: []string{"redis", "room", "rooms", "key", "concurrency", "drain", "wait", "metrics", "log"}},
}

func run(ctx context.Context, console *cli.Console, args []string) error {
	var o options
	flags := cli.NewFlags(console, help)
	o.define(flags)
	mode, words, err := flags.ParseMode(args, modes)
	switch {
	case err != nil:
		return err
	case len(words) > 0:
		return flags.Misuse("worker takes only flags")
	case mode == "check":
		return o.check(ctx, console)
	case mode != "harness" && len(o.room) != 1:
		return flags.Misuse("name one room with -room NAME")
	case mode == "acl" && redisqueue.ACL(o.room[0]) == "":
		return flags.Misuse("a room's name is 1 to 63 letters, digits, dots, dashes and underscores")
	case mode == "acl":
		console.Printf("%s\n", redisqueue.ACL(o.room[0]))
		return nil
	case o.redis == "":
		return flags.Misuse("name the fleet's Redis with -redis URL")
	case mode == "harness" && o.bundles == "":
		return flags.Misuse("-harness needs -bundles, the folder or s3:// prefix to write under")
	case flags.Given("concurrency") && o.concurrency < 1:
		return flags.Misuse("-concurrency is at least 1")
	case o.logFormat != "text" && o.logFormat != "json":
		return flags.Misuse("-log is text or json")
	}

	// An unset variable must not quietly leave a room without its key.
	if err := flags.NotEmpty("key"); err != nil && mode != "harness" {
		return err
	}
	if err := flags.NotEmpty("timestamp"); err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(console.Err, nil))
	if o.logFormat == "json" {
		log = slog.New(slog.NewJSONHandler(console.Err, nil))
		// Notices and the last error must not put plain text among the JSON.
		console.Err = slog.NewLogLogger(log.Handler(), slog.LevelWarn).Writer()
	}
	var client *fleet.Client
	if mode == "harness" || flags.Given("wait") {
		client, err = fleet.Await(ctx, cli.Waiter{Wait: o.wait, Notice: func(text string) { log.Warn(text) }}, o.redis)
	} else {
		client, err = fleet.Connect(ctx, o.redis)
	}
	if err != nil {
		return err
	}
	if mode == "harness" {
		return errors.Join(o.harness(ctx, console, client, log), client.Close())
	}
	return errors.Join(o.serve(ctx, console, client, log), client.Close())
}

func (o *options) serve(ctx context.Context, console *cli.Console, client *fleet.Client, log *slog.Logger) error {
	configs, err := wiring.Providers().ChooseRooms(o.rooms, o.room, nil)
	if err != nil {
		return err
	}
	config := configs[0]
	if len(configs) > 1 {
		return fmt.Errorf("a worker serves one room, and %s stands for two; start one with -room %s, and one with -room %s", o.room[0], config.Name, configs[1].Name)
	}
	if o.concurrency > 0 {
		config.Concurrency = o.concurrency
	}
	var key *record.PrivateKey
	if o.key != "" {
		if key, err = cli.SigningKey(ctx, console, o.key); err != nil {
			return err
		}
	}
	worker, err := wiring.Providers().OpenWorker(ctx, console, config)
	if err != nil {
		return fmt.Errorf("the room %s cannot be served: %w", config.Name, err)
	}
	if key != nil {
		config.Provider = worker.Offer().Room.Provider // a local room may have fallen back to Docker
		if err := checkKeyHidden(ctx, console, config, o.key); err != nil {
			return errors.Join(err, worker.Close())
		}
		worker.Countersign(key)
	}
	err = client.Serve(ctx, worker, fleet.ServeOptions{Log: log, MetricsAddr: o.metrics, Drain: o.drain})
	return errors.Join(err, worker.Close())
}

func (o *options) harness(ctx context.Context, console *cli.Console, client *fleet.Client, log *slog.Logger) error {
	key, err := cli.SigningKey(ctx, console, o.key)
	if err != nil {
		return err
	}
	stamper, err := cli.Waiter{Wait: o.wait, Notice: func(text string) { log.Warn(text) }}.Stamper(o.timestamp)
	if err != nil {
		return err
	}
	return client.Harness(ctx, fleet.HarnessOptions{Prefix: o.bundles, Key: key, Log: log, MetricsAddr: o.metrics, Wait: o.wait, Timestamp: stamper})
}
