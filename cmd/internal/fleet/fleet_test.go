package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func cartpole(tb testing.TB) Submission {
	loaded, err := sweep.Load("../../../examples/fanout-cartpole/sweep.yaml")
	must(tb, err)
	return Submission{Plan: loaded.Plan, Wait: time.Minute}
}

func connect(t *testing.T, settings ...string) *Client {
	t.Parallel()
	client, err := Connect(t.Context(), testbed.NewRedis(t, settings...).URL())
	must(t, err)
	t.Cleanup(func() { must(t, client.Close()) })
	return client
}

func TestBadSubmissionsAreRefusedAndTheWorkerGoesOn(t *testing.T) {
	client, prefix := connect(t), t.TempDir()
	key, err := record.GenerateKey()
	must(t, err)
	stopped := make(chan error, 1)
	go func() { stopped <- client.Harness(t.Context(), HarnessOptions{Prefix: prefix, Key: key}) }()
	t.Cleanup(func() { must(t, <-stopped) })

	altered := func(alter func(*storedSubmission)) []byte {
		submission := cartpole(t)
		p := storedSubmission{Submission: submission, Sources: submission.Plan.Sources}
		alter(&p)
		text, err := json.Marshal(p)
		must(t, err)
		return text
	}
	for id, c := range map[string]struct {
		text []byte
		says string
	}{
		"empty":   {nil, "cannot be read"},
		"garbage": {[]byte("\xff{"), "cannot be read"},
		"no plan": {[]byte("{}"), "cannot be read"},
		"ask":     {[]byte(`{"name": "../up", "ask_format": true}`), "not a path"},
		"large":   {bytes.Repeat([]byte(" "), maxSubmissionBytes+1), "32 MiB"},
		"path":    {altered(func(p *storedSubmission) { p.Name = "../up" }), "not a path"},
		"budget":  {altered(func(p *storedSubmission) { p.Terms.BudgetUSD = new(-1.0) }), "out of range"},
		"axis":    {altered(func(p *storedSubmission) { p.Plan.CandidateAxes[0].Columns = nil }), "malformed"},
		"source":  {altered(func(p *storedSubmission) { p.Sources[p.Plan.Program.Main.Digest] = "other" }), "does not match"},
	} {
		must(t, client.rdb.Set(t.Context(), submissionPrefix+id, c.text, 0).Err())
		eventually(t, id+" is answered", func() bool { return client.rdb.Exists(t.Context(), submissionPrefix+id).Val() == 0 })
		if answer, _, err := client.submit(t.Context(), id, nil); err != nil || answer == nil || !answer.Refused || !strings.Contains(answer.Error, c.says) {
			t.Errorf("%s: got %+v, %v; want a refusal that says %q", id, answer, err, c.says)
		}
	}
	if entries, err := os.ReadDir(prefix); err != nil || len(entries) > 0 {
		t.Fatalf("the prefix holds %v, %v", entries, err)
	}

	submission := cartpole(t)
	accepted, err := client.Detach(t.Context(), submission, func(string) {})
	must(t, err)
	stored, err := bundle.Read(t.Context(), bundle.InStore(bundle.Folder(accepted.Location)), nil)
	must(t, err)
	got, errGot := stored.Plan.Identity()
	want, errWant := submission.Plan.Identity()
	must(t, errors.Join(errGot, errWant))
	if got != want || stored.Batch != accepted.Batch || accepted.KeyID != key.Public().ID() || filepath.Dir(accepted.Location) != prefix {
		t.Errorf("accepted as %+v, and stored as batch %s of the plan %s", accepted, stored.Batch, got)
	}
}

func TestALeaseHasOneHolder(t *testing.T) {
	client := connect(t)
	err := client.withLease(t.Context(), "x", func(ctx context.Context) error {
		if err := client.withLease(t.Context(), "x", func(context.Context) error { return nil }); !errors.Is(err, redisconn.ErrHeld) {
			t.Errorf("a second holder: %v", err)
		}
		// Redis lost the lease, and another worker took it first. That one dies once this one has noticed.
		must(t, client.rdb.Set(t.Context(), leasePrefix+"x", "another", time.Hour).Err())
		<-ctx.Done()
		must(t, client.rdb.PExpire(t.Context(), leasePrefix+"x", leaseTTL).Err())
		return context.Cause(ctx)
	})
	if !errors.Is(err, pool.ErrHandOver) {
		t.Fatalf("a holder that was replaced: %v", err)
	}
	must(t, client.withLease(t.Context(), "x", func(context.Context) error { return nil }))
	if client.rdb.Exists(t.Context(), leasePrefix+"x").Val() != 0 {
		t.Error("the lease was not given up")
	}
}

func TestStatusKeepsTextAsTextAndWarnsOfEviction(t *testing.T) {
	client := connect(t, "maxmemory-policy allkeys-lru")
	queue, err := client.Join(t.Context(), cli.Waiter{}, "b", "\x1b[2J\tname\n", "")
	must(t, err)
	must(t, client.rdb.Set(t.Context(), finalStatusPrefix+"junk", "{", 0).Err())
	var out strings.Builder
	must(t, errors.Join(client.Status(t.Context(), &out), queue.Close()))
	if text := out.String(); !strings.Contains(text, `\x1b[2J\tname\n`) || !strings.Contains(text, "set maxmemory-policy noeviction") {
		t.Errorf("the status is\n%s", text)
	}
}

func FuzzUnpack(f *testing.F) {
	submission := cartpole(f)
	text, err := submission.pack()
	must(f, err)
	f.Add(text)
	f.Add([]byte(`{"plan": {"mode": "sweep"}}`))
	f.Add([]byte(`{"name": "a", "ask_format": true}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		submission, err := unpack(text)
		if err == nil && !submission.AskFormat {
			_, err = submission.Plan.Request(0, record.StageProgram, 0, "")
		}
		if err != nil && !errors.Is(err, ErrRefused) {
			t.Fatal(err)
		}
	})
}
