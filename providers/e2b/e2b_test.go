package e2b

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/fanseal/fanseal/internal/testkit/remotetest"
	"github.com/fanseal/fanseal/internal/testkit/standin"
	"github.com/fanseal/fanseal/internal/testkit/standin/e2bstandin"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/remote"
	"github.com/fanseal/fanseal/record"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestStandIn(t *testing.T) {
	remotetest.Run(t, remotetest.Provider{
		Open: Open, Variable: keyVariable, Tier: record.VM, HTTP: true,
		Start: func(tb testing.TB) *standin.Service { return e2bstandin.Start(tb).Service },
	})
}

func start(t *testing.T) (*remotetest.Fixture, *e2bstandin.Server) {
	server := e2bstandin.Start(t)
	return remotetest.NewFixture(t, Open, server.Service), server
}

func TestUnfitSandboxesRunNothing(t *testing.T) {
	f, server := start(t)
	f.Open()
	for _, c := range []struct {
		field string
		value any
		word  string
	}{
		{"allowInternetAccess", nil, "internet access"},
		{"network", standin.Object{"allowOut": []string{"allowed.invalid"}}, "allowed.invalid"},
		{"volumeMounts", []standin.Object{{"name": "v", "path": "/v"}}, "volume"},
		{"endAt", time.Now().Add(time.Hour), "longer"},
		{"cpuCount", 8, "open it again"},
	} {
		server.Amend(func(detail standin.Object) { detail[c.field] = c.value })
		f.Refuses(c.word)
	}
}

func TestAnswerNamesAChangedEnvironment(t *testing.T) {
	f, server := start(t)
	f.Open()
	server.Amend(func(detail standin.Object) { detail["envdVersion"] = "9.9.9" })
	if got := f.Works().Environment; !strings.Contains(got, "envd=9.9.9") {
		t.Errorf("the environment is %q", got)
	}
}

func TestJobsBeyondThePlanAreRefused(t *testing.T) {
	f, _ := start(t)
	f.Open()
	long, large := f.SimpleJob(), f.SimpleJob()
	long.Request.TimeoutMS, large.MemoryBytes = time.Hour.Milliseconds(), 2<<30
	f.Faults(t.Context(), long, providers.Refused, false, "1 hour")
	f.Faults(t.Context(), large, providers.Refused, false, "2048 MiB")
}

func TestBadSetUp(t *testing.T) {
	f, _ := start(t)
	f.Config.Template = "bsae"
	f.FailsToOpen("bsae", "check the room's template")
	f.Config.CPUs = 4
	f.FailsToOpen("template's size")
}

func TestThisHostsKernelIsNoVirtualMachine(t *testing.T) {
	f, server := start(t)
	server.ShowHostKernel()
	f.Open()
	if tier := f.Room.Traits().Isolation; tier >= record.VM {
		t.Errorf("the tier is %s", tier)
	}
}

func TestOnlyAnX86ProcessorCanDisproveAVirtualMachine(t *testing.T) {
	f, server := start(t)
	for cpuinfo, want := range map[string]record.Tier{
		"processor\t: 0\nBogoMIPS\t: 243.75\nFeatures\t: fp asimd flagm\nCPU implementer\t: 0x41\n": record.VM,
		"processor\t: 0\nflags\t\t: fpu vmx\n":                                                      record.Container,
	} {
		server.ShowProcessor(cpuinfo)
		if f.Open(); f.Room.Traits().Isolation != want {
			t.Errorf("%q gives the tier %s, want %s", cpuinfo, f.Room.Traits().Isolation, want)
		}
	}
}

func TestServerWithOnlyTheFirstCreate(t *testing.T) {
	f, server := start(t)
	server.DropSecondCreate()
	f.Open()
	f.Works()
	if asked, made := server.Calls(standin.Create), server.Created(); asked != 3 || made != 2 {
		t.Errorf("%d creates made %d sandboxes; want one that is refused, and two that work", asked, made)
	}
}

func TestPolicyOwnsUpToSudo(t *testing.T) {
	f, _ := start(t)
	if f.Open(); f.Room.Traits().Policy != "e2b egress=denied user=user root=by-sudo cpus=2 memory=2048MiB" {
		t.Errorf("the policy is %q", f.Room.Traits().Policy)
	}
}

func TestEnvdAddress(t *testing.T) {
	for _, c := range []struct{ api, domain, want string }{
		{"api.e2b.app", "", "https://sandbox.e2b.app"},
		{"api.e2b.app", "own.invalid", "https://49983-id.own.invalid"},
		{"api.own.invalid", "", "https://49983-id.own.invalid"},
		{"127.0.0.1:9", "e2b.app", "https://127.0.0.1:9"},
	} {
		if got := envdAddress(&url.URL{Scheme: "https", Host: c.api}, c.domain, "id"); got != c.want {
			t.Errorf("%s with the domain %q: got %s, want %s", c.api, c.domain, got, c.want)
		}
	}
}

func TestExplain(t *testing.T) {
	full := remote.CallError{Kind: providers.Broken}
	said := explain(&full, nil, []byte(`{"code":503,"error_code":"sandbox_capacity_unavailable","message":"no room"}`))
	if full.Kind != providers.Busy || !full.NoEffect || said != "no room" {
		t.Errorf("a service with no capacity: %s, no effect %t, %q", full.Kind, full.NoEffect, said)
	}
	final := remote.CallError{Transient: true}
	if explain(&final, http.Header{"Should-Retry": {"false"}}, []byte("<html>")); final.Transient {
		t.Error("Should-Retry: false was ignored")
	}
}
