// Package record defines what is asked of a sandbox, what it answered, and the
// signed receipt that ties the two together. Its only I/O is on key files.
//
// A digest is the SHA-256 of a domain (a name for the kind of thing hashed) and a
// fixed list of named fields, which docs/bundle.md gives. Each string is preceded
// by its length as 8 big-endian bytes. The domains are those of the plimsoll
// project's run records, so an answer has the same digest in both tools.
package record

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"sync"
)

// A Digest is a SHA-256 hash. The zero value means "none" and is written as
// the empty string; any other is written as lower-case hex.
type Digest [sha256.Size]byte

// Sum returns the SHA-256 of data.
func Sum(data []byte) Digest { return sha256.Sum256(data) }

// IsZero reports whether d means "none".
func (d Digest) IsZero() bool { return d == Digest{} }

func (d Digest) String() string {
	if d.IsZero() {
		return ""
	}
	return hex.EncodeToString(d[:])
}

// Short returns the first twelve hex digits, for messages.
func (d Digest) Short() string { return hex.EncodeToString(d[:6]) }

// MarshalText implements [encoding.TextMarshaler].
func (d Digest) MarshalText() ([]byte, error) {
	if d.IsZero() {
		return nil, nil
	}
	return hex.AppendEncode(make([]byte, 0, 2*len(d)), d[:]), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Digest) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*d = Digest{}
		return nil
	}
	if len(text) == 2*len(d) {
		if _, err := hex.Decode(d[:], text); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%.80q is not a SHA-256 digest: want 64 hex digits", text)
}

// fields collects the length-prefixed input of one digest.
type fields struct{ buf []byte }

var fieldsPool = sync.Pool{New: func() any { return new(fields) }}

func newFields(domain string) *fields {
	f := fieldsPool.Get().(*fields)
	f.buf = f.buf[:0]
	f.prefixed(domain)
	return f
}

func (f *fields) prefixed(s string) {
	f.buf = binary.BigEndian.AppendUint64(f.buf, uint64(len(s)))
	f.buf = append(f.buf, s...)
}

func (f *fields) text(name, content string) {
	f.prefixed(name)
	f.prefixed(content)
}

func (f *fields) number(name string, n int64) { f.text(name, strconv.FormatInt(n, 10)) }
func (f *fields) count(name string, n int)    { f.text(name, strconv.Itoa(n)) }
func (f *fields) flag(name string, b bool)    { f.text(name, strconv.FormatBool(b)) }

func (f *fields) list(name, itemName string, items []string) {
	f.count(name, len(items))
	for _, item := range items {
		f.text(itemName, item)
	}
}

// sum finishes the digest. f must not be used afterwards.
func (f *fields) sum() Digest {
	d := Sum(f.buf)
	fieldsPool.Put(f)
	return d
}
