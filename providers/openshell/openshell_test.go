package openshell

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "github.com/fanseal/fanseal/internal/openshellpb"
	"github.com/fanseal/fanseal/internal/testkit/remotetest"
	"github.com/fanseal/fanseal/internal/testkit/standin"
	"github.com/fanseal/fanseal/internal/testkit/standin/openshellstandin"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestStandIn(t *testing.T) {
	remotetest.Run(t, remotetest.Provider{
		Open: Open, Variable: tokenVariable, Tier: record.Container,
		Start: func(tb testing.TB) *standin.Service { return openshellstandin.Start(tb).Service },
	})
}

func start(t *testing.T) (*remotetest.Fixture, *openshellstandin.Server) {
	server := openshellstandin.Start(t)
	return remotetest.NewFixture(t, Open, server.Service), server
}

// The tests write fields by number, so that they do not rest on openshell.proto.

// nest wraps a message in the given fields, outermost first.
func nest(inner []byte, path ...protowire.Number) []byte {
	for _, field := range slices.Backward(path) {
		inner = protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), inner)
	}
	return inner
}

func text(field protowire.Number, value string) []byte { return nest([]byte(value), field) }

func number(field protowire.Number, value int64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), uint64(value))
}

func TestAnyDifferenceRunsNothing(t *testing.T) {
	f, server := start(t)
	f.Open()
	for _, c := range []struct {
		word   string
		policy []byte
	}{
		{"network rules", nest(nil, 5)},
		{"network rules", nest(nil, 7)},
		{"[99]", number(99, 1)},
		{"version", number(1, 2)},
		{"user", nest(text(1, "root"), 4)},
		{"/home", nest(text(3, "/home"), 2)},
		{"/root", nest(text(2, "/root"), 2)},
		{"other paths", nest(number(1, 1), 2)},
		{"other paths", nest(number(99, 1), 2)},
		{"Landlock", nest(number(99, 1), 3)},
		{"Landlock", nest(text(1, "best_effort"), 3)},
	} {
		server.Append(openshellstandin.Extra{Config: nest(c.policy, 1)})
		f.Refuses(c.word)
		server.Append(openshellstandin.Extra{Sandbox: nest(c.policy, 2, 7)})
		f.Refuses(c.word)
	}
	for word, config := range map[string][]byte{
		"gateway-wide": number(6, 2),
		"admitted":     number(13, 0),
		"fail_closed":  text(11, "retain_last_valid"),
		"propose":      nest(append(text(1, "agent_policy_proposals_enabled"), nest(number(2, 1), 2, 1)...), 4),
		"port":         nest(number(3, 80), 18),
	} {
		server.Append(openshellstandin.Extra{Config: config})
		f.Refuses(word)
	}
	for word, spec := range map[string][]byte{
		"other:1":         nest(text(1, "other:1"), 6),
		"limits":          nest(text(1, "limits"), 6, 7, 1),
		"providers":       text(8, "github"),
		"driver settings": nest(text(1, "docker"), 6, 11, 1),
		"main process":    text(12, "1d"),
	} {
		server.Append(openshellstandin.Extra{Sandbox: nest(spec, 2)})
		f.Refuses(word)
	}
	server.Append(openshellstandin.Extra{Config: nest([]byte{0x2a, 0x7f}, 1)})
	f.Faults(t.Context(), f.SimpleJob(), providers.Broken, false, "damaged")
}

func TestTierAndLimitsFollowTheDriver(t *testing.T) {
	f, server := start(t)
	f.Config.CPUs, f.Config.MemoryBytes = 2, 256<<20
	for _, c := range []struct {
		driver, limits string
		tier           record.Tier
	}{
		{"podman", "cpus=2", record.Container},
		{"custom", "cpus=unconfirmed memory=unconfirmed", record.Process},
		{"", "cpus=unconfirmed memory=unconfirmed", record.Process},
		{"vm", "cpus=ignored memory=ignored", record.VM},
	} {
		server.SetDriver(c.driver)
		f.Open()
		if got := f.Room.Traits(); got.Isolation != c.tier || !strings.Contains(got.Policy, " "+c.limits+" hash=") {
			t.Errorf("the driver %q gives the tier %s and the policy %q, want %s and %s", c.driver, got.Isolation, got.Policy, c.tier, c.limits)
		}
		if warned := strings.Contains(f.Notices(), "sizes sandboxes itself"); warned != (c.driver == "vm") {
			t.Errorf("with the driver %q the notices are %q", c.driver, f.Notices())
		}
	}
	f.Works() // in a sandbox of 256 MiB, it would be refused
	server.SetDriver("docker")
	f.Refuses("open it again")
}

func TestEitherCredentialIsEnough(t *testing.T) {
	f, server := start(t)
	t.Setenv(tokenVariable, "")
	f.Open()
	server.Setenv(t)
	t.Setenv(certVariable, "")
	t.Setenv(keyVariable, "")
	f.Open()
}

func TestWrongCertificates(t *testing.T) {
	stranger := openshellstandin.Start(t).Env
	f, server := start(t)
	t.Setenv(caVariable, stranger[caVariable])
	f.FailsToOpen(caVariable, "x509")

	server.Setenv(t)
	t.Setenv(tokenVariable, "")
	t.Setenv(certVariable, stranger[certVariable])
	t.Setenv(keyVariable, stranger[keyVariable])
	f.FailsToOpen(certVariable)

	key, err := os.ReadFile(stranger[keyVariable])
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv(keyVariable, string(key))
	if _, err := Open(t.Context(), f.Config); err == nil || strings.Contains(err.Error(), "PRIVATE") {
		t.Errorf("a key in place of its file's name: %v", err)
	}
}

func TestBadSetUp(t *testing.T) {
	f, _ := start(t)
	f.Config.Image = "missing:1"
	f.FailsToOpen("cannot pull missing:1")
	f.Config.Workspace = "other"
	f.FailsToOpen("no such workspace")
	f.Config.Endpoint = ""
	f.FailsToOpen("needs an endpoint")
}

func FuzzExecEvent(f *testing.F) {
	f.Add(nest(text(1, "out"), 1))
	f.Add(nest(number(1, -1), 3))
	f.Fuzz(func(t *testing.T, event []byte) {
		var stdout, stderr bytes.Buffer
		p := process{stdout: &stdout, stderr: &stderr}
		err := p.handle(event)
		if !bytes.Contains(event, stdout.Bytes()) || !bytes.Contains(event, stderr.Bytes()) {
			t.Errorf("output %q, %q is not in the event", &stdout, &stderr)
		}
		if err != nil && (p.exited || stdout.Len()+stderr.Len() > 0) {
			t.Errorf("a damaged event had an effect: %v", err)
		}
	})
}

// FuzzPolicyDiffers appends to the policy that is sent: nothing that adds a network rule or a path may pass.
func FuzzPolicyDiffers(f *testing.F) {
	f.Add([]byte{})
	f.Add(nest(nil, 5))
	f.Add(nest(text(3, "/"), 2))
	f.Fuzz(func(t *testing.T, extra []byte) {
		read := policy()
		if (proto.UnmarshalOptions{Merge: true}).Unmarshal(extra, read) != nil || policyDiffers(read) != "" {
			return
		}
		var added pb.Policy
		if err := proto.Unmarshal(extra, &added); err != nil {
			t.Fatal(err)
		}
		// These may be sent again, and empty messages add nothing.
		added.Version, added.Landlock, added.Process = 0, nil, nil
		if proto.Size(added.GetFilesystem()) == 0 {
			added.Filesystem = nil
		}
		if proto.Size(&added) > 0 {
			t.Errorf("a policy with %v added passed for ours", &added)
		}
	})
}
