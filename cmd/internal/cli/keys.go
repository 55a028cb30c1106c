package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
)

func defaultKeyPath() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "fanseal", "harness.key"), err
}

// readKey passes the text of a key's file or pipe to parse.
func readKey(ctx context.Context, path string, parse func([]byte) error) error {
	text, err := input.ReadPEM(ctx, path)
	if err != nil {
		return err
	}
	if err := parse(text); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func loadKey(ctx context.Context, path string) (key *record.PrivateKey, err error) {
	err = readKey(ctx, path, func(text []byte) (err error) {
		key, err = record.ParseKey(text)
		return err
	})
	return key, err
}

// SigningKey loads the key at path. With no path it loads the user's default
// key, which it makes on first use.
func SigningKey(ctx context.Context, console *Console, path string) (key *record.PrivateKey, err error) {
	if path == "" {
		if path, err = ownKey(console); err != nil {
			return nil, err
		}
	}
	key, err = loadKey(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no key at %s; make one with: %s", path, CommandLine("enqueue", "-keygen", path))
	} else if err != nil {
		return nil, fmt.Errorf("the signing key (-key): %w", err)
	}
	if info, err := os.Stat(path); err == nil && othersCanRead(info, os.Geteuid()) {
		console.Noticef("warning: others can read the signing key %s, and so sign as you; run: %s", path, CommandLine("chmod", "600", path))
	}
	return key, nil
}

// ownKey returns the path of the user's default key, and makes the key if it is missing.
func ownKey(console *Console) (string, error) {
	path, err := defaultKeyPath()
	if err != nil {
		return "", fmt.Errorf("there is no place for your signing key (%w); %s", err, keyElsewhere)
	}
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if _, err = NewKey(path); err == nil {
		console.Noticef("made your signing key, %s; give readers %s", path, filepath.Base(path)+".pub")
	} else if _, statErr := os.Stat(path); statErr != nil { // or else another process made it first
		return "", fmt.Errorf("your signing key %s cannot be made (%w); %s", path, err, keyElsewhere)
	}
	return path, nil
}

const keyElsewhere = "make one with enqueue -keygen FILE and pass -key FILE"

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
func LoadTrust(ctx context.Context, paths []string) (Trust, error) {
	trust, err := LoadKeys(ctx, "-pub", paths)
	if path, pathErr := defaultKeyPath(); err == nil && pathErr == nil && !trust.Given {
		if own, err := loadKey(ctx, path); err == nil {
			trust.ids[own.Public().ID()] = "your own key"
		}
	}
	return trust, err
}

// LoadKeys reads the public keys that a flag names, and trusts no other.
func LoadKeys(ctx context.Context, flag string, paths []string) (Trust, error) {
	trust := Trust{ids: map[record.Digest]string{}, Given: len(paths) > 0}
	for _, path := range paths {
		var key record.PublicKey
		err := readKey(ctx, path, func(text []byte) error {
			// -pub has always taken a file's first key.
			if flag != "-pub" && bytes.Count(text, []byte("-----BEGIN PUBLIC KEY-----")) > 1 {
				return fmt.Errorf("it holds more than one key; give each its own file, and repeat %s", flag)
			}
			return key.UnmarshalText(text)
		})
		if err != nil {
			return Trust{}, fmt.Errorf("%s: %w", flag, err)
		}
		trust.ids[key.ID()] = "the key in " + path
	}
	return trust, nil
}

func (t Trust) has(key *record.PublicKey) bool { return key != nil && t.ids[key.ID()] != "" }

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
