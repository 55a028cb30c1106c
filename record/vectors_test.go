package record

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"testing"
)

// The vectors are another project's, so they are read from outside the repository.
const vectorsFile = "../../shared/data/record-vectors.json"

type vectors struct {
	Digests []struct {
		Name, Domain string
		Fields       [][2]json.RawMessage
		SHA256       Digest
	}
	Receipt struct {
		Key      *PublicKey `json:"public_key"`
		Envelope Envelope
	}
}

func loadVectors(t *testing.T) (v vectors) {
	t.Helper()
	text, err := os.ReadFile(vectorsFile)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("the published vectors are not at %s; they are not ours to ship", vectorsFile)
	}
	if err := errors.Join(err, json.Unmarshal(text, &v)); err != nil {
		t.Fatal(err)
	}
	return v
}

// vectorFields gives a vector's values by name, each name's in order.
type vectorFields map[string][]string

func fieldsOf(t *testing.T, pairs [][2]json.RawMessage) vectorFields {
	t.Helper()
	all := vectorFields{}
	for _, pair := range pairs {
		var name, value string
		var raw struct{ Hex string }
		if err := json.Unmarshal(pair[0], &name); err != nil {
			t.Fatal(err)
		}
		if json.Unmarshal(pair[1], &raw) == nil {
			decoded, err := hex.DecodeString(raw.Hex)
			if value = string(decoded); err != nil {
				t.Fatal(err)
			}
		} else if json.Unmarshal(pair[1], &value) != nil {
			value = string(pair[1])
		}
		all[name] = append(all[name], value)
	}
	return all
}

func (v vectorFields) at(name string, i int) string {
	if i < len(v[name]) {
		return v[name][i]
	}
	return ""
}

func (v vectorFields) number(name string, i int) int64 {
	n, _ := strconv.ParseInt(v.at(name, i), 10, 64)
	return n
}

func (v vectorFields) files(prefix string) (files []File) {
	for i, path := range v[prefix+"_path"] {
		files = append(files, File{Path: path, Content: Bytes(v.at(prefix+"_content", i))})
	}
	return files
}

func (v vectorFields) output(prefix string, i int) Output {
	return Output{
		ExitCode: int(v.number(prefix+"exit_code", i)), TimedOut: v.at(prefix+"timed_out", i) == "true",
		Stdout: Bytes(v.at(prefix+"stdout", i)), Stderr: Bytes(v.at(prefix+"stderr", i)),
	}
}

// digest builds the typed value that a vector describes, and hashes that.
func (v vectorFields) digest(domain string) (Digest, error) {
	switch domain {
	case "plimsoll.run-request.v2":
		r := Request{
			Protocol: int(v.number("protocol", 0)), TimeoutMS: v.number("timeout_ms", 0), Kind: Kind(v.at("kind", 0)),
			SoftwareMode: v.at("software_mode", 0), SoftwareIdentities: v["software_identity"],
			Code: Bytes(v.at("code", 0)), Files: v.files("file"), Steps: v["step_command"], Artifacts: v["artifact_path"],
		}
		err := r.MinIsolation.UnmarshalText([]byte(v.at("minimum_isolation", 0)))
		return r.Digest(), err
	case "plimsoll.run-result.v1":
		r := Result{Kind: Kind(v.at("kind", 0)), Output: v.output("", 0), Outcome: int(v.number("outcome", 0)), Artifacts: v.files("artifact")}
		for i, command := range v["step_command"] {
			r.Steps = append(r.Steps, Step{Command: command, Output: v.output("step_", i)})
		}
		return r.Digest(), nil
	}
	r := Record{
		Provider: v.at("provider", 0), Environment: v.at("environment", 0), Instance: v.at("instance", 0),
		StartedMS: v.number("started_unix_ms", 0), EndedMS: v.number("ended_unix_ms", 0),
	}
	err := errors.Join(r.Request.UnmarshalText([]byte(v.at("request_sha256", 0))),
		r.Result.UnmarshalText([]byte(v.at("result_sha256", 0))), r.Isolation.UnmarshalText([]byte(v.at("isolation", 0))))
	return r.Digest(), err
}

func TestPublishedDigests(t *testing.T) {
	digests := loadVectors(t).Digests
	if len(digests) < 7 {
		t.Fatalf("only %d vectors were read", len(digests))
	}
	for _, vector := range digests {
		if got, err := fieldsOf(t, vector.Fields).digest(vector.Domain); err != nil || got != vector.SHA256 {
			t.Errorf("%s: got %s, %v; want %s", vector.Name, got, err, vector.SHA256)
		}
	}
}

func TestPublishedReceipt(t *testing.T) {
	published := loadVectors(t).Receipt
	if err := published.Envelope.Verify(published.Key); err != nil {
		t.Fatal(err)
	}
	var s statement
	if err := json.Unmarshal(published.Envelope.Payload, &s); err != nil {
		t.Fatal(err)
	}
	receipt := s.Predicate.receipt()
	if got := receipt.Digest(); got != receipt.RecordDigest || got != s.Subject[0].Digest.SHA256 {
		t.Errorf("the record hashes to %s, and the receipt says %s", got, receipt.RecordDigest)
	}
	if _, err := published.Envelope.Receipt(); err == nil {
		t.Error("another project's predicate passed for ours")
	}
}
