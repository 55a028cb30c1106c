package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fanseal/fanseal/record"
)

func defaultKeyPath() (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("there is no place for a default key (%w); make one with enqueue -keygen FILE and pass -key FILE", err)
	}
	return filepath.Join(dir, "fanseal", "harness.key"), nil
}

// SigningKey loads the key at path. With no path it loads the user's default
// key, which it makes on first use.
func SigningKey(console *Console, path string) (*record.PrivateKey, error) {
	if path != "" {
		key, err := record.LoadKey(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("there is no key at %s; make one with: %s", path, CommandLine("enqueue", "-keygen", path))
		}
		return key, err
	}
	path, err := defaultKeyPath()
	if err != nil {
		return nil, err
	}
	if key, err := record.LoadKey(path); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	key, err := NewKey(path)
	if errors.Is(err, fs.ErrExist) {
		// Another process made it first.
		return record.LoadKey(path)
	}
	if err == nil {
		console.Noticef("made your signing key, %s; give readers %s", path, filepath.Base(path)+".pub")
	}
	return key, err
}

// NewKey makes a key at path, and its public half at path.pub. It never replaces one.
func NewKey(path string) (*record.PrivateKey, error) {
	key, err := record.GenerateKey()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return key, key.Save(path)
}

// Trust is the keys whose bundles a reader accepts.
type Trust struct {
	ids map[record.Digest]string
	// Given is set when the reader named keys, and so accepts no others.
	Given bool
}

// LoadTrust reads the given public keys. With none, it trusts the user's default key if there is one.
func LoadTrust(paths []string) (Trust, error) {
	trust := Trust{ids: map[record.Digest]string{}, Given: len(paths) > 0}
	for _, path := range paths {
		key, err := record.LoadPublicKey(path)
		if err != nil {
			return Trust{}, fmt.Errorf("-pub: %w", err)
		}
		trust.ids[key.ID()] = "the key in " + path
	}
	if path, err := defaultKeyPath(); err == nil && !trust.Given {
		if own, err := record.LoadKey(path); err == nil {
			trust.ids[own.Public().ID()] = "your own key"
		}
	}
	return trust, nil
}

// Signer says whose key this is, or why it is not trusted.
func (t Trust) Signer(key *record.PublicKey) (string, error) {
	if whose, ok := t.ids[key.ID()]; ok {
		return fmt.Sprintf("%s (%s)", whose, key.ID().Short()), nil
	}
	if t.Given {
		return "", Unverified.Errorf("consistent, signer not checked: it was signed by the key %s, which is none of those given with -pub", key.ID())
	}
	return "", Unverified.Errorf("consistent, signer not checked: it was signed by the key %s, which is not yours; "+
		"get that key from its owner and pass it with -pub FILE", key.ID())
}
