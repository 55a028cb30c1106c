package openshell

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"go.uber.org/goleak"

	pb "github.com/fanseal/fanseal/internal/protofields"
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

// nest wraps a message in the given fields, outermost first.
func nest(inner pb.Message, path ...pb.Number) pb.Message {
	for i := len(path) - 1; i >= 0; i-- {
		inner = pb.Message{}.With(path[i], inner)
	}
	return inner
}

func TestAnyDifferenceRunsNothing(t *testing.T) {
	f, server := start(t)
	f.Open()
	var m pb.Message
	for _, c := range []struct {
		word   string
		policy pb.Message
	}{
		{"network rules", nest(nil, 5)},
		{"network rules", nest(nil, 7)},
		{"[99]", m.WithInt(99, 1)},
		{"version", m.WithInt(1, 2)},
		{"user", nest(m.WithText(1, "root"), 4)},
		{"/home", nest(m.WithText(3, "/home"), 2)},
		{"/root", nest(m.WithText(2, "/root"), 2)},
		{"other paths", nest(m.WithTrue(1), 2)},
		{"Landlock", nest(m.WithText(1, "best_effort"), 3)},
	} {
		server.Append(openshellstandin.Extra{Config: nest(c.policy, 1)})
		f.Refuses(c.word)
		server.Append(openshellstandin.Extra{Sandbox: nest(c.policy, 2, 7)})
		f.Refuses(c.word)
	}
	for word, config := range map[string]pb.Message{
		"gateway-wide": m.WithInt(6, 2),
		"admitted":     m.WithInt(13, 0),
		"fail_closed":  m.WithText(11, "retain_last_valid"),
		"propose":      nest(m.WithText(1, "agent_policy_proposals_enabled").With(2, nest(m.WithTrue(2), 1)), 4),
		"port":         nest(m.WithInt(3, 80), 18),
	} {
		server.Append(openshellstandin.Extra{Config: config})
		f.Refuses(word)
	}
	for word, spec := range map[string]pb.Message{
		"other:1":         nest(m.WithText(1, "other:1"), 6),
		"limits":          nest(m.WithText(1, "limits"), 6, 7, 1),
		"providers":       m.WithText(8, "github"),
		"driver settings": nest(m.WithText(1, "docker"), 6, 11, 1),
		"main process":    m.WithText(12, "1d"),
	} {
		server.Append(openshellstandin.Extra{Sandbox: nest(spec, 2)})
		f.Refuses(word)
	}
	server.Append(openshellstandin.Extra{Config: nest(pb.Message{0x2a, 0x7f}, 1)})
	f.Faults(t.Context(), f.SimpleJob(), providers.Broken, false, "damaged")
}

func TestTierFollowsTheDriver(t *testing.T) {
	f, server := start(t)
	for driver, want := range map[string]record.Tier{"vm": record.VM, "podman": record.Container, "custom": record.Process, "": record.Process} {
		server.SetDriver(driver)
		f.Open()
		if got := f.Room.Traits().Isolation; got != want {
			t.Errorf("the driver %q gives the tier %s, want %s", driver, got, want)
		}
	}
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
	f.Add([]byte(nest(pb.Message{}.WithText(1, "out"), 1)))
	f.Add([]byte(nest(pb.Message{}.WithInt(1, -1), 3)))
	f.Fuzz(func(t *testing.T, event []byte) {
		var stdout, stderr bytes.Buffer
		p := process{stdout: &stdout, stderr: &stderr}
		err := p.hear(event)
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
	f.Add([]byte(nest(nil, 5)))
	f.Add([]byte(nest(pb.Message{}.WithText(3, "/"), 2)))
	f.Fuzz(func(t *testing.T, extra []byte) {
		read := pb.Parse(append(policy(), extra...))
		if policyDiffers(read) != "" || read.Err() != nil {
			return
		}
		added := pb.Parse(extra)
		if others, paths := added.Besides(1, 2, 3, 4), added.In(2).Besides(1); len(others)+len(paths) > 0 {
			t.Errorf("a policy with the fields %v and %v added passed for ours", others, paths)
		}
	})
}
