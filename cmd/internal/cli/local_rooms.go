package cli

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// The local rooms are local-1, local-2 and so on. They use bubblewrap, or Docker where that cannot run.
var localNames = regexp.MustCompile(`^local-[1-9][0-9]?$`)

func localName(n int) string { return "local-" + strconv.Itoa(n) }

// localRoom returns a bubblewrap room that carries the image for Docker to use in its place. p may be nil.
func localRoom(name string, p *plan.Plan) providers.Config {
	return providers.Config{Name: name, Provider: "bubblewrap", Image: stockImage(p)}
}

// IsLocal reports whether a room is one of the built-in local ones. No rooms file can give bubblewrap an image.
func IsLocal(config providers.Config) bool {
	return config.Provider == "bubblewrap" && config.Image != ""
}

func stockImage(p *plan.Plan) string {
	var node, python bool
	if p != nil {
		node = guest.WantsNode(p)
		for _, stage := range p.Stages() {
			needs := p.Needs(stage)
			node = node || needs.Language == record.JavaScript && (needs.Project || p.Checker == nil)
			python = python || needs.Language != record.JavaScript && needs.Language != record.WASI
		}
	}
	switch {
	case node && python:
		return "node:22" // unlike the slim one, it has python3
	case node:
		return "node:22-slim"
	}
	return "python:3-slim"
}

// shareCPUs divides the processors among the local rooms. With several candidate files it does so for the
// built-in node and bun rooms too, since each of their slots starts an engine for each file.
func shareCPUs(configs, offered []providers.Config, p *plan.Plan) {
	var jits []int
	for i, config := range configs {
		if p != nil && len(p.Entries) > 1 && isJIT(config.Provider) && indexOfRoom(offered, config.Name) < 0 {
			jits = append(jits, i)
		}
	}
	for _, group := range [][]int{indexesOfLocal(configs), jits} {
		for _, i := range group {
			configs[i].Concurrency = (runtime.NumCPU() + len(group) - 1) / len(group)
		}
	}
}

func indexesOfLocal(configs []providers.Config) (indexes []int) {
	for i, config := range configs {
		if IsLocal(config) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// fallBack opens the local rooms with Docker if bubblewrap opened none of them. They move together, so that their packages are the same.
func (o *opening) fallBack(ctx context.Context) error {
	local := indexesOfLocal(o.configs)
	anyOpen := func() bool { return slices.ContainsFunc(local, func(i int) bool { return o.errs[i] == nil }) }
	if len(local) == 0 || anyOpen() {
		return nil
	}
	err := tryDocker(ctx, o.console, o.configs[local[0]].Image, o.errs[local[0]], func(docker string) error {
		for _, i := range local {
			o.configs[i].Provider = docker
		}
		if o.open(ctx, local); anyOpen() {
			return nil
		}
		return o.errs[local[0]]
	})
	for _, i := range local {
		o.errs[i] = cmp.Or(err, o.errs[i])
	}
	return err
}

// Opener opens one of the rooms that [Providers.ChooseRooms] returns, on its own. A local one falls back to Docker.
func (known Providers) Opener(console *Console) providers.Opener {
	return func(ctx context.Context, config providers.Config) (room providers.Room, err error) {
		open := func(provider string) (err error) {
			config.Provider = provider
			room, err = known.Named(provider).Open(ctx, config)
			return err
		}
		if err = open(config.Provider); err != nil && IsLocal(config) {
			err = tryDocker(ctx, console, config.Image, err, open)
		}
		return room, err
	}
}

// tryDocker calls open with that provider's name, and tells the user. The error says that this machine has no sandbox, or that ctx has ended.
func tryDocker(ctx context.Context, console *Console, image string, bubblewrapErr error, open func(provider string) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := open("docker"); err != nil {
		install := "Docker"
		if runtime.GOOS == "linux" {
			install = "bubblewrap (sudo apt install bubblewrap) or Docker"
		}
		return fmt.Errorf("no sandbox works on this machine, and nothing runs without one; install %s\nbubblewrap: %w\ndocker: %w", install, bubblewrapErr, err)
	}
	console.Noticef("using Docker, since bubblewrap cannot be used (%v). The image %s has none of this machine's packages; "+
		"for one that has yours, pass -rooms FILE with rooms: [{name: a, provider: docker, image: IMAGE}, {name: b, provider: docker, image: IMAGE}]",
		bubblewrapErr, image)
	return nil
}
