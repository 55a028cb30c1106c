package bubblewrap

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/hosted"
	"github.com/fanseal/fanseal/record"
)

// A host starts bwrap with one room's view of the system.
type host struct {
	bwrap string
	// view is the arguments that lay out the read-only file system.
	view   []string
	path   string
	filter []byte
	guard  *guard
	// servers is nil in a room that runs no Python.
	servers *servers
}

// Open implements [providers.Opener]. It reads Command, Engine, Languages and
// Warm. The room is a [providers.SessionRoom].
func Open(ctx context.Context, config providers.Config) (providers.Room, error) {
	room, _, err := openRoom(ctx, config)
	if err != nil {
		return nil, err
	}
	return room, nil
}

func openRoom(ctx context.Context, config providers.Config) (*hosted.Room, *host, error) {
	bwrap, err := findBwrap()
	if err != nil {
		return nil, nil, err
	}
	if config.CPUs > 0 {
		return nil, nil, errors.New("bubblewrap cannot limit CPU: remove cpus, or use a docker room")
	}
	var programs []program
	paths := map[record.Language]string{}
	for _, language := range guest.Languages {
		if found, ok := findInterpreter(ctx, config, language.Interpreter, language.LocateArgs...); ok {
			programs, paths[language.Name] = append(programs, found), found.path
		}
	}
	if len(config.Command) > 0 {
		command, err := findCommand(config.Command[0])
		if err != nil {
			return nil, nil, err
		}
		programs = append(programs, command)
		config.Command = slices.Concat([]string{command.path}, config.Command[1:])
	}
	h, err := newHost(bwrap, programs)
	if err != nil {
		return nil, nil, err
	}
	room := hosted.New(h, config, paths)
	if err := h.open(ctx, room, programs); err != nil {
		return nil, nil, errors.Join(err, room.Close())
	}
	room.OfferLasting()
	if h.filter != nil && room.Facts.Shell && paths[record.Python] != "" {
		h.servers = newServers(h, config.Concurrency, room.Notice)
		room.ForkWith(h.servers)
	}
	return room, h, nil
}

func findBwrap() (string, error) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return "", errors.New("bwrap is not installed: install the package bubblewrap (sudo apt install bubblewrap)")
	}
	return bwrap, nil
}

func newHost(bwrap string, programs []program) (h *host, err error) {
	h = &host{bwrap: bwrap, view: view(programs), path: searchPath(programs), filter: seccompFilter()}
	h.guard, err = startGuard()
	return h, err
}

func (h *host) open(ctx context.Context, room *hosted.Room, programs []program) error {
	if _, err := room.Probe(ctx); err != nil {
		return explain(err)
	}
	packages, err := room.Packages(ctx)
	if err != nil {
		return err
	}
	digest, err := digestOf(programs, packages)
	if err != nil {
		return err
	}
	return room.Offer(ctx, record.Traits{Provider: Provider().Name, Isolation: record.Container, Environment: "sha256:" + digest.String(), Policy: h.policy()})
}

func (h *host) policy() string {
	policy := fmt.Sprintf("namespaces=all network=none root=read-only user=%d capabilities=none no-new-privileges memory=polled processes=%d", nobody, maxProcesses)
	if h.filter != nil {
		policy += " seccomp"
	}
	return policy
}

// explain adds the likely fix to bwrap's own words.
func explain(err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, "Unknown option"):
		return fmt.Errorf("bwrap is too old: install bubblewrap 0.8 or later: %w", err)
	case strings.Contains(text, "namespace") || strings.Contains(text, "uid map") || strings.Contains(text, "not permitted"):
		return fmt.Errorf("this user may not make namespaces: allow them (sysctl user.max_user_namespaces, kernel.unprivileged_userns_clone, "+
			"or on Ubuntu an AppArmor profile for bwrap), or use a docker room: %w", err)
	}
	return err
}

// Close implements [hosted.Host].
func (h *host) Close() error {
	if h.servers == nil {
		return h.guard.stop()
	}
	return errors.Join(h.servers.close(), h.guard.stop())
}
