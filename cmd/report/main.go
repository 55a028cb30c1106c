// Report renders, exports and verifies a bundle. See report -help.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

//go:embed help.txt
var help string

type options struct {
	console  *cli.Console
	location string
	trust    cli.Trust

	pubs, roomPubs  []string
	out             string
	view            scoreboard.Options
	format          format
	publish         bool
	listen          string
	baseline, known string
	tolerance       float64
	page, export    string
	expects, roots  []string
	drive           bool
	extractTo       string
	show, receipt   int
	sample, trial   int
	seed, rooms     string
	room            []string
	budget          float64
}

func main() { cli.Main("report", run) }

func (o *options) define(flags *cli.Flags) {
	flags.Func("pub", "accept only bundles signed by the public key in this `file`; may be repeated", func(path string) error {
		o.pubs = append(o.pubs, path)
		return notEmpty(path)
	})
	flags.Func("room-pub", "with -verify, require each run to be countersigned by a room's public key, such as that in this `file`; repeat it for each", func(path string) error {
		o.roomPubs = append(o.roomPubs, path)
		return notEmpty(path)
	})
	flags.StringVar(&o.out, "o", "", "write the page to this `folder` (default: the bundle's folder, or fanseal-scoreboard)")
	flags.BoolVar(&o.publish, "publish", false, "put the bundle and its public key beside the page")
	flags.StringVar(&o.view.Group, "group", "", "group the candidates by this `label`, in any format (the page's default: their first)")
	flags.StringVar(&o.view.Metric, "metric", "", "rank by this `metric`, in place of the planned one, and say so")
	flags.StringVar((*string)(&o.view.Goal), "goal", "", "rank with this `goal`: minimize or maximize (default: the sweep's for the metric)")
	flags.StringVar(&o.format.name, "format", "", "print the results in this `format`: "+formatNames())
	flags.StringVar(&o.baseline, "baseline", "", "compare with this earlier `bundle`, and exit 1 on a regression")
	flags.Float64Var(&o.tolerance, "tolerance", 0, "with -baseline or -history, how much worse a metric may get, in its own units")
	flags.StringVar(&o.known, "known", "", "accept the differences listed in this `file`")
	flags.Bool("serve", false, "show the page on loopback, and follow the bundle until it is sealed")
	flags.StringVar(&o.listen, "listen", "", "with -serve, the loopback `address` or port (default: a free port)")
	flags.Bool("history", false, "write an index of several nights' bundles, with their pages, to the folder -o")
	flags.Bool("verify", false, "check everything, the signer and the seal included")
	flags.StringVar(&o.page, "page", "", "with -verify, check that this `file` is the bundle's page")
	flags.Func("expect", "with -verify, compare the plan with your own copy of the sweep in this `file`, or the requests with the digests in it", func(path string) error {
		o.expects = append(o.expects, path)
		return nil
	})
	flags.BoolVar(&o.drive, "drive", false, "with -expect SWEEP, expect a study that an outside program drove")
	flags.Func("timestamp-ca", "with -verify, require timestamps on the plan and the seal from an authority under the certificates in this `file`; may be repeated", func(path string) error {
		o.roots = append(o.roots, path)
		return notEmpty(path)
	})
	flags.StringVar(&o.export, "export", "", "write the bundle as one .jsonl or .jsonl.gz `file`")
	flags.IntVar(&o.show, "show", 0, "show this `trial`, numbered from 0, and where its copies differ")
	flags.IntVar(&o.receipt, "receipt", 0, "print this `trial`'s requests, answers and receipts, which -verify checks alone")
	flags.StringVar(&o.extractTo, "extract", "", "write the trials' output files into this `folder`, as TRIAL/PATH")
	flags.Bool("replay", false, "run the stored requests again in your own rooms, and compare")
	flags.IntVar(&o.sample, "sample", 0, "with -replay, take this `number` of trials at random (default: all)")
	flags.StringVar(&o.seed, "seed", "", "with -sample, draw by this `text` (default: a random one, which is printed)")
	flags.IntVar(&o.trial, "trial", 0, "with -extract or -replay, take only this `trial`; a replay then shows each room's output, and -room may name the bundle's rooms")
	flags.StringVar(&o.rooms, "rooms", "", "with -replay, the rooms `file` (default: the built-in rooms that fit the program)")
	flags.List(&o.room, "room", "with -replay, use only these `rooms`")
	flags.Float64Var(&o.budget, "budget", 0, "with -replay, spend at most this many US `dollars` in paid rooms")
}

func notEmpty(path string) error {
	if path == "" {
		return errors.New("it is empty")
	}
	return nil
}

var modes = []cli.Mode{
	{Flag: "verify", Takes: []string{"pub", "room-pub", "timestamp-ca", "page", "expect", "drive"}},
	{Flag: "export", Takes: []string{"pub"}},
	{Flag: "show", Takes: []string{"pub"}},
	{Flag: "receipt", Takes: []string{"pub"}},
	{Flag: "replay", Takes: []string{"pub", "sample", "seed", "trial", "rooms", "room", "budget"}},
	{Flag: "extract", Takes: []string{"pub", "trial"}},
	{Flag: "serve", Takes: []string{"pub", "listen", "group", "metric", "goal"}},
	{Flag: "history", Takes: []string{"pub", "o", "known", "tolerance"}},
	{Takes: []string{"pub", "o", "publish", "group", "metric", "goal", "format", "baseline", "tolerance", "known"}},
}

func run(ctx context.Context, console *cli.Console, args []string) error {
	o := options{console: console}
	flags := cli.NewFlags(console, help)
	o.define(flags)
	mode, words, err := flags.ParseMode(args, modes)
	if err != nil {
		return err
	}
	if mode == "history" && (len(words) == 0 || o.out == "") {
		return flags.Misuse("-history takes the nights' bundles and a folder, as in: report -history nights/* -o site")
	}
	checks := cli.Checks{PageFile: o.page, RootFiles: o.roots}
	var passedOver []string
	if last := len(o.expects) - 1; last >= 0 {
		passedOver, checks.ExpectFile = o.expects[:last], o.expects[last]
	}
	switch isSweep := cli.IsSweepFile(ctx, checks.ExpectFile); {
	case flags.Given("expect") && checks.ExpectFile == "":
		return flags.Misuse("-expect is empty")
	case isSweep && len(passedOver) > 0:
		return flags.Misuse("-expect can be given only once")
	case mode == "verify" && len(words) > 1 && slices.ContainsFunc(words[1:], isNoOverride):
		return flags.Misuse("name one bundle, and repeat -pub, -room-pub or -timestamp-ca before each of its files; only -expect SWEEP takes more words, such as kp=10,20")
	case isSweep && len(words) > 0:
		checks.ExpectFile, checks.Sweep = "", &cli.ExpectedSweep{File: checks.ExpectFile, Overrides: words[1:], Driven: o.drive, Providers: wiring.Providers()}
	case o.drive:
		return flags.Misuse("-drive goes with -expect SWEEP")
	case mode != "history" && len(words) != 1:
		return flags.Misuse("name one bundle: a folder, an s3:// URL or an exported file")
	}
	o.location = words[0]
	for _, path := range passedOver {
		console.Noticef("warning: only the last -expect counts, so %s is not checked", path)
	}
	if err := o.checkFlags(flags); err != nil {
		return err
	}
	if o.trust, err = cli.LoadTrust(ctx, o.pubs); err != nil {
		return err
	}
	if mode == "history" {
		return o.history(ctx, words)
	}
	checks.Trust = o.trust
	if checks.Rooms, err = cli.LoadKeys(ctx, "-room-pub", o.roomPubs); err != nil {
		return err
	}
	if isReceiptFile(o.location) {
		for _, name := range []string{"page", "expect", "timestamp-ca"} {
			if flags.Given(name) {
				return fmt.Errorf("%s holds one trial's receipts, and -%s needs the whole bundle", o.location, name)
			}
		}
		if mode != "verify" {
			return fmt.Errorf("%s holds one trial's receipts; all that can be done with it is -verify", o.location)
		}
		return cli.VerifyReceipts(console, o.location, o.trust, checks.Rooms)
	}
	if mode == "serve" {
		return o.serve(ctx)
	}
	if mode == "verify" {
		source, err := wiring.Source(ctx, console.Notice, o.location)
		if err != nil {
			return err
		}
		return cli.Verify(ctx, console, source, o.location, checks)
	}
	b, err := o.read(ctx, o.location)
	if err != nil {
		return err
	}
	return cli.ReadError(o.location, o.use(ctx, b, mode, flags.Given("trial")))
}

func (o *options) checkFlags(flags *cli.Flags) error {
	if err := flags.NotEmpty("baseline", "known", "page", "export", "extract", "format", "o", "rooms", "metric", "goal", "listen"); err != nil {
		return err
	}
	if at := slices.IndexFunc(formats, func(f format) bool { return f.name == o.format.name }); at >= 0 {
		o.format = formats[at]
	} else if flags.Given("format") {
		return flags.Misuse("-format is %s", formatNames())
	}
	switch {
	case hasExtension(o.out, ".html", ".csv", ".json", ".jsonl", ".md", ".xml"):
		return flags.Misuse("-o names the page's folder; what -format prints goes to stdout, so redirect that")
	case hasExtension(o.export, ".html", ".csv", ".json"):
		return flags.Misuse("-export writes the whole bundle, as .jsonl or .jsonl.gz; for results use -format")
	case hasExtension(o.location, ".yaml", ".yml"):
		return flags.Misuse("%s is no bundle; run the sweep with enqueue, and name the bundle that it writes", o.location)
	case o.view.Goal != "" && o.view.Goal != plan.Minimize && o.view.Goal != plan.Maximize:
		return flags.Misuse("-goal is minimize or maximize")
	case (o.view.Metric != "" || o.view.Goal != "") && o.isGate():
		return flags.Misuse("a gate applies the planned rule, so it does not go with -metric or -goal")
	case flags.Given("tolerance") && (o.baseline == "" && !flags.Given("history") || !(o.tolerance >= 0)):
		return flags.Misuse("-tolerance goes with -baseline or -history, and is 0 or more")
	case flags.Given("sample") && (o.sample < 1 || flags.Given("trial")):
		return flags.Misuse("-sample is at least 1, and does not go with -trial")
	case !(o.budget >= 0):
		return flags.Misuse("-budget is 0 or more")
	case o.seed != "" && !flags.Given("sample"):
		o.console.Notice("warning: -seed does nothing without -sample")
	}
	return nil
}

func isNoOverride(word string) bool {
	name, values, _ := strings.Cut(word, "=")
	return strings.TrimSpace(name) == "" || strings.TrimSpace(values) == ""
}

func hasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

func (o *options) read(ctx context.Context, location string) (*bundle.Bundle, error) {
	source, err := wiring.Source(ctx, o.console.Notice, location)
	if err != nil {
		return nil, err
	}
	return cli.Read(ctx, source, location, o.trust)
}

func (o *options) use(ctx context.Context, b *bundle.Bundle, mode string, oneTrial bool) error {
	// At most one of these three flags was given, so their sum is its value.
	if trial := o.show + o.receipt + o.trial; (mode == "show" || mode == "receipt" || oneTrial) && (trial < 0 || trial >= b.Trials()) {
		return fmt.Errorf("there is no trial %d; they are numbered from 0 to %d", trial, b.Trials()-1)
	}
	switch mode {
	case "export":
		return export(ctx, b, o.export)
	case "show":
		return scoreboard.Show(ctx, o.console.Out, b, o.show, cli.FromAnywhere(o.location))
	case "receipt":
		return o.printReceipt(ctx, b)
	case "extract":
		return o.extract(ctx, b, oneTrial)
	case "replay":
		return o.replay(ctx, b, oneTrial)
	}
	return o.render(ctx, b)
}
