// Package standin is the part that the stand-ins for cloud sandbox services
// share: sandboxes that really run commands, confined by bubblewrap; counts for
// tests to check; and troubles for tests to inject.
package standin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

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

	open, revoked atomic.Bool
	commands      atomic.Int64

	mu       sync.Mutex
	boxes    []*Box
	calls    map[Call]int
	troubles map[Call][]Trouble
	hooks    map[Call]func()
	quota    int
	secrets  []string
	amend    func(reply Object)
	// disguise is the arguments that make a sandbox look like a virtual machine.
	disguise []string
}

// New returns an empty service, which is destroyed when the test ends.
func New(tb testing.TB) *Service {
	tb.Helper()
	s := &Service{
		tb: tb, bwrap: need.Program(tb, "bwrap"), quota: 100, amend: func(Object) {},
		calls: map[Call]int{}, troubles: map[Call][]Trouble{}, hooks: map[Call]func(){},
	}
	// Only its owner may enter tb.TempDir, and commands may run as another user.
	root, err := os.MkdirTemp("", "standin-")
	need.NoError(tb, err)
	s.root = root
	tb.Cleanup(func() {
		s.DestroyAll()
		// Programs lock their folders, which only root can remove as they are.
		unlock := func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return err
			}
			return os.Chmod(path, 0o700)
		}
		if err := errors.Join(filepath.WalkDir(root, unlock), os.RemoveAll(root)); err != nil {
			tb.Error(err)
		}
	})
	need.NoError(tb, errors.Join(os.Chmod(root, 0o711), s.disguiseAsVM()))
	s.requireConfinement()
	return s
}

// Setenv puts Env into the environment until the test ends.
func (s *Service) Setenv(tb testing.TB) {
	for name, value := range s.Env {
		tb.Setenv(name, value)
	}
}

// Secret makes up a credential. A command that is sent one fails the test.
func (s *Service) Secret() string {
	secret := "secret-" + rand.Text()
	s.locked(func() { s.secrets = append(s.secrets, secret) })
	return secret
}

// Leaks reports whether text holds a credential.
func (s *Service) Leaks(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.secrets, func(secret string) bool { return strings.Contains(text, secret) })
}

// CheckNoSecret fails the test if what was sent into a sandbox holds a credential.
func (s *Service) CheckNoSecret(sent string) {
	if s.Leaks(sent) {
		s.tb.Error("a credential was sent into a sandbox")
	}
}

// Amend changes what is reported of each sandbox from now on.
func (s *Service) Amend(change func(reply Object)) { s.locked(func() { s.amend = change }) }

// Amended applies the last [Service.Amend] to a reply.
func (s *Service) Amended(reply Object) Object {
	s.locked(func() { s.amend(reply) })
	return reply
}

func (s *Service) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// SetQuota bounds the sandboxes that may be alive at once.
func (s *Service) SetQuota(n int) { s.locked(func() { s.quota = n }) }

// OpenNetwork makes new sandboxes report a policy that lets traffic out. They
// stay confined, and a command that is run in one fails the test.
func (s *Service) OpenNetwork() { s.open.Store(true) }

// Revoke makes the service reject the account's credentials.
func (s *Service) Revoke() { s.revoked.Store(true) }

// Revoked reports whether Revoke was called.
func (s *Service) Revoked() bool { return s.revoked.Load() }

// Boxes returns every sandbox that was ever made, oldest first.
func (s *Service) Boxes() (boxes []*Box) {
	s.locked(func() { boxes = slices.Clone(s.boxes) })
	return boxes
}

// Created counts the sandboxes that were ever made.
func (s *Service) Created() int { return len(s.Boxes()) }

// Alive counts the sandboxes that exist now.
func (s *Service) Alive() int { return alive(s.Boxes()) }

func alive(boxes []*Box) (n int) {
	for _, box := range boxes {
		if box.Alive() {
			n++
		}
	}
	return n
}

// Commands counts the commands that were started.
func (s *Service) Commands() int { return int(s.commands.Load()) }

// ErrFull is the refusal of a sandbox over the quota.
var ErrFull = errors.New("the account has reached its limit of concurrent sandboxes")

// Create makes a sandbox.
func (s *Service) Create(spec Spec) (*Box, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if alive(s.boxes) >= s.quota {
		return nil, ErrFull
	}
	spec.Networked = spec.Networked || s.open.Load()
	box, err := s.newBox(spec)
	if err != nil {
		return nil, err
	}
	s.boxes = append(s.boxes, box)
	return box, nil
}

func (s *Service) newBox(spec Spec) (*Box, error) {
	box := &Box{Spec: spec, ID: strings.ToLower(rand.Text()), Born: time.Now(), service: s}
	if err := errors.Join(os.Mkdir(box.Tmp(), 0o700), giveToGuest(box.Tmp())); err != nil {
		return nil, err
	}
	box.life, box.end = context.WithTimeout(context.Background(), cmp.Or(spec.Lifetime, math.MaxInt64))
	return box, nil
}

// Find returns the living sandbox with the given ID or name, or nil.
func (s *Service) Find(key string) *Box {
	for _, box := range s.Boxes() {
		if key != "" && (box.ID == key || box.Name == key) && box.Alive() {
			return box
		}
	}
	return nil
}

// DestroyAll ends every sandbox.
func (s *Service) DestroyAll() {
	for _, box := range s.Boxes() {
		box.Destroy()
	}
}

// Page lists the living sandboxes that have the labels, as awkwardly as a
// service may: an empty page first, then two at a time.
func (s *Service) Page(token string, wanted map[string]string) (page []*Box, next string, err error) {
	const prefix, size = "from/+=", 2
	boxes := s.Boxes()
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
		if !boxes[i].Alive() || !labels.SelectorFromValidatedSet(wanted).Matches(labels.Set(boxes[i].Labels)) {
			continue
		}
		if len(page) == size {
			return page, prefix + strconv.Itoa(i), nil
		}
		page = append(page, boxes[i])
	}
	return page, "", nil
}
