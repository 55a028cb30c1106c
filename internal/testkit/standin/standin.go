// Package standin is the part that the stand-ins for cloud sandbox services
// share: sandboxes that really run commands, confined by bubblewrap; counts for
// tests to check; and troubles for tests to inject.
package standin

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/providers"
)

// A Service is one account at a stand-in service.
type Service struct {
	// Config is a room that the stand-in serves.
	Config providers.Config
	// Env holds the environment variables that such a room needs.
	Env map[string]string

	tb    testing.TB
	bwrap string
	root  string

	mu       sync.Mutex
	boxes    []*Box
	calls    map[Call]int
	troubles map[Call][]Trouble
	hooks    map[Call]func()
	quota    int
	open     bool
	revoked  bool
	commands int
	secrets  []string
	disguise []string
}

// New returns an empty service, which is destroyed when the test ends.
func New(tb testing.TB) *Service {
	tb.Helper()
	f := &Service{
		tb: tb, bwrap: need.Program(tb, "bwrap"), quota: 100,
		calls: map[Call]int{}, troubles: map[Call][]Trouble{}, hooks: map[Call]func(){},
	}
	// Only its owner may enter tb.TempDir, and commands may run as another user.
	root, err := os.MkdirTemp("", "standin-")
	if err != nil {
		tb.Fatal(err)
	}
	f.root = root
	tb.Cleanup(func() {
		f.DestroyAll()
		if err := os.RemoveAll(root); err != nil {
			tb.Error(err)
		}
	})
	if err := errors.Join(os.Chmod(root, 0o711), f.poseAsMachines()); err != nil {
		tb.Fatal(err)
	}
	f.requireConfinement()
	return f
}

// Setenv puts Env into the environment until the test ends.
func (f *Service) Setenv(tb testing.TB) {
	for name, value := range f.Env {
		tb.Setenv(name, value)
	}
}

// Secret makes up a credential. A command that is sent one fails the test.
func (f *Service) Secret() string {
	secret := "secret-" + rand.Text()
	f.locked(func() { f.secrets = append(f.secrets, secret) })
	return secret
}

// Leaks reports whether text holds a credential.
func (f *Service) Leaks(text string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.secrets, func(secret string) bool { return strings.Contains(text, secret) })
}

func (f *Service) locked(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// SetQuota bounds the sandboxes that may be alive at once.
func (f *Service) SetQuota(n int) { f.locked(func() { f.quota = n }) }

// OpenNetwork makes new sandboxes report a policy that lets traffic out. They
// stay confined, and a command that is run in one fails the test.
func (f *Service) OpenNetwork() { f.locked(func() { f.open = true }) }

// Revoke makes the service reject the account's credentials.
func (f *Service) Revoke() { f.locked(func() { f.revoked = true }) }

// Revoked reports whether Revoke was called.
func (f *Service) Revoked() (revoked bool) {
	f.locked(func() { revoked = f.revoked })
	return revoked
}

// Boxes returns every sandbox that was ever made, oldest first.
func (f *Service) Boxes() (boxes []*Box) {
	f.locked(func() { boxes = slices.Clone(f.boxes) })
	return boxes
}

// Created counts the sandboxes that were ever made.
func (f *Service) Created() int { return len(f.Boxes()) }

// Alive counts the sandboxes that exist now.
func (f *Service) Alive() int { return alive(f.Boxes()) }

func alive(boxes []*Box) (n int) {
	for _, box := range boxes {
		if box.Alive() {
			n++
		}
	}
	return n
}

// Commands counts the commands that were started.
func (f *Service) Commands() (n int) {
	f.locked(func() { n = f.commands })
	return n
}

// ErrFull is the refusal of a sandbox over the quota.
var ErrFull = errors.New("the account has reached its limit of concurrent sandboxes")

// Create makes a sandbox.
func (f *Service) Create(spec Spec) (*Box, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if alive(f.boxes) >= f.quota {
		return nil, ErrFull
	}
	spec.Networked = spec.Networked || f.open
	box, err := f.newBox(spec)
	if err != nil {
		return nil, err
	}
	f.boxes = append(f.boxes, box)
	return box, nil
}

func (f *Service) newBox(spec Spec) (*Box, error) {
	box := &Box{Spec: spec, ID: strings.ToLower(rand.Text()), Born: time.Now(), service: f}
	if err := box.furnish(); err != nil {
		return nil, err
	}
	box.life, box.end = context.WithCancel(context.Background())
	if spec.Lifetime > 0 {
		box.mu.Lock()
		defer box.mu.Unlock()
		box.expiry = time.AfterFunc(spec.Lifetime, box.Destroy)
	}
	return box, nil
}

// Find returns the living sandbox with the given ID or name, or nil.
func (f *Service) Find(key string) *Box {
	for _, box := range f.Boxes() {
		if key != "" && (box.ID == key || box.Name == key) && box.Alive() {
			return box
		}
	}
	return nil
}

// DestroyAll ends every sandbox.
func (f *Service) DestroyAll() {
	for _, box := range f.Boxes() {
		box.Destroy()
	}
}

// Page lists the living sandboxes that bear the labels, as awkwardly as a
// service may: an empty page first, then two at a time.
func (f *Service) Page(token string, labels map[string]string) (page []*Box, next string, err error) {
	const prefix, size = "from/+=", 2
	boxes := f.Boxes()
	if token == "" {
		if alive(boxes) > 0 {
			next = prefix + "0"
		}
		return nil, next, nil
	}
	digits, ok := strings.CutPrefix(token, prefix)
	from, err := strconv.Atoi(digits)
	if !ok || err != nil || from < 0 {
		return nil, "", errors.New("invalid page token")
	}
	for i := from; i < len(boxes); i++ {
		if !boxes[i].Alive() || !boxes[i].bears(labels) {
			continue
		}
		if len(page) == size {
			return page, prefix + strconv.Itoa(i), nil
		}
		page = append(page, boxes[i])
	}
	return page, "", nil
}
