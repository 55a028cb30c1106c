package dockercloud

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/fanseal/fanseal/internal/testkit/remotetest"
	"github.com/fanseal/fanseal/internal/testkit/standin"
	"github.com/fanseal/fanseal/internal/testkit/standin/dockerstandin"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestStandIn(t *testing.T) {
	remotetest.Run(t, remotetest.Provider{
		Open: Open, Variable: tokenVariable, Tier: record.VM, HTTP: true, Quota: true,
		Start: func(tb testing.TB) *standin.Service { return dockerstandin.Start(tb).Service },
	})
}

func start(t *testing.T) (*remotetest.Fixture, *dockerstandin.Server) {
	server := dockerstandin.Start(t)
	return remotetest.NewFixture(t, Open, server.Service), server
}

func TestExpiredTokens(t *testing.T) {
	f, server := start(t)
	f.Open()
	before := server.Calls(standin.SignIn)
	f.Works()
	if issued := server.Calls(standin.SignIn) - before; issued != 1 {
		t.Errorf("one run asked for %d credentials", issued)
	}
	for _, call := range []standin.Call{standin.Create, standin.Upload, standin.Delete} {
		server.Before(call, server.ExpireTokens)
		f.Works()
	}
	if made, alive := server.Created(), server.Alive(); made != 5 || alive != 0 {
		t.Errorf("Open and four runs made %d sandboxes and left %d", made, alive)
	}

	before = server.Commands()
	server.Before(standin.Exec, server.ExpireTokens)
	f.Faults(t.Context(), f.SimpleJob(), providers.Broken, true, "expired")
	if ran := server.Commands() - before; ran != 1 {
		t.Errorf("a program whose credential expired ran %d times", ran)
	}
}

func TestUnfitSandboxesRunNothing(t *testing.T) {
	f, server := start(t)
	f.Open()
	for _, c := range []struct {
		section, field string
		value          any
		word           string
	}{
		{"effective", "mode", nil, "deny-all"},
		{"effective", "allowNetworks", []standin.Object{{"network": "allowed.invalid", "layer": "org"}}, "allowed.invalid"},
		{"core", "ports", []standin.Object{{"sandboxPort": 80}}, "port"},
		{"core", "resources", standin.Object{"cpus": 2, "memoryMib": "4096"}, "priced"},
		{"core", "endpoint", standin.Object{"uri": "unix:///sandbox"}, "address"},
		{"effectiveFeatures", "timeouts", standin.Object{"onTimeout": "stop", "initialTimeout": "1s"}, "delete it"},
		{"effectiveFeatures", "timeouts", standin.Object{"onTimeout": "delete", "initialTimeout": "3600s"}, "delete it"},
	} {
		server.Amend(func(reply standin.Object) {
			if section, ok := reply[c.section].(standin.Object); ok {
				section[c.field] = c.value
			}
		})
		f.Refuses(c.word)
	}
}

func TestTimeoutsNeedNotBeReported(t *testing.T) {
	f, server := start(t)
	server.Amend(func(reply standin.Object) { reply["effectiveFeatures"] = standin.Object{} })
	f.Open()
	f.Works()
}

func TestQuotaIsWaitedForOnlyWhileARoomUsesIt(t *testing.T) {
	f, server := start(t)
	f.Open()
	server.SetQuota(1)
	for _, c := range []struct {
		other string
		want  providers.FaultKind
	}{{"my-agent", providers.Unusable}, {"fs-of-another-room", providers.Busy}} {
		server.DestroyAll()
		if _, err := server.Create(standin.Spec{Name: c.other}); err != nil {
			t.Fatal(err)
		}
		if _, err := f.Room.Run(t.Context(), f.SimpleJob()); err == nil || providers.AsFault(err).Kind != c.want {
			t.Errorf("beside %s, want a %s fault, got %v", c.other, c.want, err)
		}
	}
}

func TestUploadOverTheSizeLimitIsRefused(t *testing.T) {
	f, server := start(t)
	f.Open()
	server.LimitUploads(largeUpload)
	f.Faults(t.Context(), f.Job("#"+strings.Repeat("x", 2*largeUpload)), providers.Refused, false, "size limit")
}

func TestSandboxThatFailsToStartIsBilled(t *testing.T) {
	f, server := start(t)
	f.Open()
	server.FailStarts()
	f.Faults(t.Context(), f.SimpleJob(), providers.Broken, false, "did not boot")
}

func TestCutDownloadRunsNothingAgain(t *testing.T) {
	f, server := start(t)
	f.Open()
	job := f.SimpleJob()
	job.OutputBytes = captureBytes
	before := server.Commands()
	server.Inject(standin.Download, standin.Cut, 1)
	f.Answers(job, "42\n")
	server.Inject(standin.Download, standin.Redirect, 1)
	f.Faults(t.Context(), job, providers.Broken, true, "fetching the output")
	if ran := server.Commands() - before; ran != 2 {
		t.Errorf("two jobs ran %d commands", ran)
	}
}

func TestJobThatWouldOutlastItsCredentialIsRefused(t *testing.T) {
	f, _ := start(t)
	f.Open()
	job := f.SimpleJob()
	job.Request.TimeoutMS = (longestJob + time.Millisecond).Milliseconds()
	f.Faults(t.Context(), job, providers.Refused, false, "4m0s")
}

func TestSetUp(t *testing.T) {
	f, server := start(t)
	f.Config.Image = ""
	f.FailsToOpen("needs an image")
	f.Config.Image = "missing:1"
	f.FailsToOpen("missing:1", "check the room's image")
	f.Config.Image, f.Config.CPUs, f.Config.MemoryBytes = server.Config.Image, 1, 4<<30
	f.FailsToOpen("that size")
	f.Config.CPUs = 0
	f.Open()
	if got, want := f.Room.Traits().Policy, "dockercloud egress=denied cpus=2 memory=4096MiB"; got != want {
		t.Errorf("the policy is %q, want %q", got, want)
	}
}

const (
	downloadType = "multipart/mixed; boundary=B"
	metadataPart = "--B\r\nContent-Disposition: attachment; name=metadata\r\n\r\n{}\r\n"
	contentPart  = "--B\r\nContent-Disposition: attachment; name=content\r\n\r\n\xff\r\n\r\n"
	errorPart    = "--B\r\nContent-Disposition: attachment; name=stream-error\r\n\r\n{}\r\n"
	closing      = "--B--"
)

func TestOnlyAWholeDownloadSucceeds(t *testing.T) {
	const whole = metadataPart + contentPart + closing
	if content, err := onlyFile(downloadType, []byte(whole)); err != nil || string(content) != "\xff\r\n" {
		t.Fatalf("got %q, %v", content, err)
	}
	bad := []string{metadataPart + contentPart + errorPart + closing, errorPart + closing, metadataPart + closing}
	for size := range len(whole) {
		bad = append(bad, whole[:size], metadataPart+contentPart+errorPart[:min(size, len(errorPart))])
	}
	for _, body := range bad {
		if content, err := onlyFile(downloadType, []byte(body)); err == nil {
			t.Errorf("%q passed for the file %q", body, content)
		}
	}
}

func FuzzOnlyFile(f *testing.F) {
	f.Add(downloadType, []byte(metadataPart+contentPart+closing))
	f.Add(downloadType, []byte(metadataPart+contentPart+errorPart+closing))
	f.Fuzz(func(t *testing.T, contentType string, body []byte) {
		if content, err := onlyFile(contentType, body); err == nil && !bytes.Contains(body, content) {
			t.Errorf("%q is not in the download", content)
		}
	})
}
