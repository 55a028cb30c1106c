package record

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
)

const countersignatureType = "application/vnd.fanseal.countersignature"

// A Countersignature is a room's own signature of one run. The zero value means "none".
type Countersignature [ed25519.SignatureSize]byte

// IsZero reports whether c means "none".
func (c Countersignature) IsZero() bool { return c == Countersignature{} }

// MarshalText implements [encoding.TextMarshaler].
func (c Countersignature) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, c[:]), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Countersignature) UnmarshalText(text []byte) error {
	decoded, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(decoded) != len(c) {
		return errors.New("a countersignature is 64 bytes in base64")
	}
	copy(c[:], decoded)
	return nil
}

// Conditions are all that a room is told of how to run a request, beside the request itself.
// The room signs them, since a harness could otherwise starve one candidate of memory, and show the failure.
type Conditions struct {
	Language Language
	// Image and Workdir are a session's. TimeMS bounds the whole of one.
	Image, Workdir                   string
	TimeMS, MemoryBytes, OutputBytes int64
	// Shared lets the run have a sandbox that others had. WantsNode and Network say what it is given there.
	Shared, WantsNode, Network bool
	// DeclineCode is the exit code that stands for [StatusDeclined], or 0.
	DeclineCode int
}

// Countersign signs a run as the room that served it. basis is the digest of the bundle's line that fixed its trial.
func (r *Receipt) Countersign(key *PrivateKey, basis Digest, under Conditions) Countersignature {
	return Countersignature(key.Sign(countersignatureType, r.served(basis, under)))
}

// Countersigned reports whether sig is what [Receipt.Countersign] gives with the key's private half.
func (r *Receipt) Countersigned(key *PublicKey, basis Digest, under Conditions, sig Countersignature) bool {
	return key.Verify(countersignatureType, r.served(basis, under), sig[:])
}

// served returns what a room signs. It covers the whole receipt but for the bill, which is the harness's.
func (r *Receipt) served(basis Digest, c Conditions) []byte {
	f := newFields("fanseal.served.v1")
	f.text("record_sha256", r.Digest().String())
	f.text("batch", string(r.Batch))
	f.text("plan_sha256", r.Plan.String())
	f.count("trial", r.Trial)
	f.text("stage", string(r.Stage))
	f.count("copy", r.Copy)
	f.count("attempt", r.Attempt)
	f.text("purpose", string(r.Purpose))
	f.text("room", r.Room)
	f.text("engine", string(r.Engine))
	f.text("ending", string(r.Ending))
	f.number("cpu_us", r.CPUMicros)
	f.text("basis_sha256", basis.String())
	f.text("language", string(c.Language))
	f.text("image", c.Image)
	f.text("workdir", c.Workdir)
	f.number("time_ms", c.TimeMS)
	f.number("memory_bytes", c.MemoryBytes)
	f.number("output_bytes", c.OutputBytes)
	f.flag("shared", c.Shared)
	f.flag("wants_node", c.WantsNode)
	f.flag("network", c.Network)
	f.count("decline_code", c.DeclineCode)
	return []byte(f.sum().String())
}
