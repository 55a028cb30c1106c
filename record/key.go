package record

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A PrivateKey is the Ed25519 key with which a harness signs, or a room countersigns.
type PrivateKey struct {
	key    ed25519.PrivateKey
	public *PublicKey
}

// A PublicKey checks signatures. Its text form is PKIX in PEM.
type PublicKey struct {
	key  ed25519.PublicKey
	pkix []byte
	id   Digest
}

// GenerateKey returns a new random key.
func GenerateKey() (*PrivateKey, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	return newPrivateKey(key)
}

func newPrivateKey(key ed25519.PrivateKey) (*PrivateKey, error) {
	public, err := newPublicKey(ed25519.PublicKey(key[ed25519.SeedSize:]))
	return &PrivateKey{key: key, public: public}, err
}

func newPublicKey(key ed25519.PublicKey) (*PublicKey, error) {
	pkix, err := x509.MarshalPKIXPublicKey(key)
	return &PublicKey{key: key, pkix: pkix, id: Sum(pkix)}, err
}

// Public returns the key's public half.
func (k *PrivateKey) Public() *PublicKey { return k.public }

// String names the key by its ID, so that printing one reveals nothing.
func (k *PrivateKey) String() string { return "private key " + k.public.id.Short() }

// Sign signs a payload of the given DSSE payload type.
func (k *PrivateKey) Sign(kind string, payload []byte) []byte {
	return ed25519.Sign(k.key, preAuthEncode(kind, payload))
}

// Verify reports whether sig is the key's signature of a payload of the given DSSE payload type.
func (k *PublicKey) Verify(kind string, payload, sig []byte) bool {
	return ed25519.Verify(k.key, preAuthEncode(kind, payload), sig)
}

// ID returns the SHA-256 of the key's PKIX encoding.
func (k *PublicKey) ID() Digest { return k.id }

// Equal reports whether two keys are the same. Either may be nil, for none.
func (k *PublicKey) Equal(other *PublicKey) bool {
	return k == other || k != nil && other != nil && k.id == other.id
}

// PEM returns the key as it is stored in a file.
func (k *PublicKey) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: k.pkix})
}

// MarshalText implements [encoding.TextMarshaler].
func (k *PublicKey) MarshalText() ([]byte, error) { return k.PEM(), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *PublicKey) UnmarshalText(text []byte) error {
	der, err := pemBody(text, "PUBLIC KEY")
	if err != nil {
		return err
	}
	parsed, err := x509.ParsePKIXPublicKey(der)
	key, ok := parsed.(ed25519.PublicKey)
	if err != nil || !ok {
		return errors.New("not an Ed25519 public key")
	}
	public, err := newPublicKey(key)
	*k = *public
	return err
}

func pemBody(text []byte, want string) ([]byte, error) {
	const byteOrderMark = "\xef\xbb\xbf"
	block, _ := pem.Decode(bytes.TrimPrefix(text, []byte(byteOrderMark)))
	switch {
	case block == nil:
		return nil, fmt.Errorf("not a PEM file: want one that starts with -----BEGIN %s-----", want)
	case block.Type != want:
		return nil, fmt.Errorf("holds a %.40q, and a %q is needed here", block.Type, want)
	}
	return block.Bytes, nil
}

// LoadPublicKey reads a PKIX key from a PEM file.
func LoadPublicKey(path string) (*PublicKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	key := new(PublicKey)
	if err := key.UnmarshalText(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// LoadKey reads a PKCS #8 key from a PEM file.
func LoadKey(path string) (*PrivateKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	key, err := ParseKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// ParseKey reads a PKCS #8 key from PEM text.
func ParseKey(text []byte) (*PrivateKey, error) {
	der, err := pemBody(text, "PRIVATE KEY")
	if err != nil {
		return nil, err
	}
	parsed, err := x509.ParsePKCS8PrivateKey(der)
	key, ok := parsed.(ed25519.PrivateKey)
	if err != nil || !ok {
		return nil, errors.New("not an Ed25519 private key")
	}
	return newPrivateKey(key)
}

// Save writes the key to a new owner-only file, and its public half to the same
// path with ".pub" added. If path exists it is left alone, and the error is [os.ErrExist].
func (k *PrivateKey) Save(path string) error {
	der, err := x509.MarshalPKCS8PrivateKey(k.key)
	if err != nil {
		return err
	}
	// The file gets its name only once it is whole, so no other process can read half a key.
	temp, err := os.CreateTemp(filepath.Dir(path), ".key-*")
	if err != nil {
		return err
	}
	err = errors.Join(pem.Encode(temp, &pem.Block{Type: "PRIVATE KEY", Bytes: der}), temp.Sync(), temp.Close())
	if err == nil {
		err = os.Link(temp.Name(), path)
	}
	if err = errors.Join(err, os.Remove(temp.Name())); err != nil {
		return err
	}
	return os.WriteFile(path+".pub", k.public.PEM(), 0o600)
}
