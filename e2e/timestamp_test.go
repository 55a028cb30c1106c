//go:build unix

package e2e_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/crosscheck"
	"github.com/fanseal/fanseal/internal/testkit/tsatest"
	"github.com/fanseal/fanseal/internal/timestamp"
	"github.com/fanseal/fanseal/record"
)

// wantOfBoth gives a bundle and flags to both verifiers, each of which must exit with the code and print the texts.
func (u user) wantOfBoth(args []string, code int, texts ...string) {
	u.TB.Helper()
	u.Run("report", append(slices.Clone(args), "-verify")...).Want(code, texts...)
	crosscheck.Command(u.TB, u.Dir, args, code, texts...)
}

func TestAnAuthorityThatIsAwayLosesNoRun(t *testing.T) {
	u, authority := newUser(t), tsatest.New(t)
	u.Run("enqueue", "-keygen", "key").Want(0)
	sweep := u.sweep("console.log(42)", "seeds: 3")
	var said string
	enqueue := func(left int64, code int, texts ...string) {
		t.Helper()
		authority.Left.Store(left)
		result := u.Run("enqueue", sweep, "-bundle", "out", "-key", "key", "-wait", "0s", "-timestamp", authority.URL).Want(code, texts...)
		said += result.Stdout + result.Stderr
	}
	for url, words := range map[string]string{strings.Replace(authority.URL, "-4711", "", 1): "401", strings.Replace(authority.URL, "http", "https", 1): "HTTPS"} {
		u.Run("enqueue", sweep, "-bundle", "out", "-key", "key", "-wait", "1h", "-timestamp", url).Want(2, words, "check the URL")
	}
	enqueue(0, 3, "the plan has no timestamp yet", "503", "resume with")
	if b, _ := u.read(); b.Runs != 0 {
		t.Fatalf("%d runs came before the plan's timestamp", b.Runs)
	}
	enqueue(1, 3, "the seal has no timestamp yet")
	if b, _ := u.read(); b.Runs != 6 || b.Sealed {
		t.Fatalf("%d runs are stored, and sealed is %t", b.Runs, b.Sealed)
	}
	u.Run("enqueue", sweep, "-bundle", "out", "-key", "key").Want(2, "resume it with -timestamp URL")
	enqueue(1, 0, "Timestamped.")
	b, _ := u.read()
	if exported := strings.Join(u.exported("out"), ""); b.Runs != 6 || strings.Contains(said+exported, tsatest.Password) {
		t.Errorf("there are %d runs, or the password shows in\n%s", b.Runs, said)
	}
	u.wantOfBoth([]string{"exported.jsonl", "-pub", "key.pub", "-timestamp-ca", authority.RootFile}, 0, "the plan existed by 20")
	u.wantOfBoth([]string{"out", "-pub", "key.pub", "-timestamp-ca", "key.pub"}, 2, "holds no certificate")
	pinned := []string{"out", "-pub", "key.pub", "-timestamp-ca", filepath.Join(authority.Dir, "tsa.pem")}
	u.Run("report", append(pinned, "-verify")...).Want(0)
	crosscheck.Command(t, u.Dir, pinned, 2, "needs a root certificate")
	u.Run("report", "out", "-verify", "-pub", "key.pub").Want(0, "timestamps, which were not checked")
	u.Run("report", "out", "-format", "json").Want(0, "CN=test tsa")
	// Neither verifier is needed: the plan's response is for the bundle's first line.
	u.Write("plan.tsr", string(b.PlanStamp.Response))
	u.Write("plan.txt", strings.TrimSuffix(u.exported("out")[0], "\n"))
	u.Run("/bin/sh", "-c", `openssl ts -verify -in plan.tsr -data plan.txt -CAfile "$0"`, authority.RootFile).Want(0, "Verification: OK")
}

func TestAPlanIsNeverTimestampedAfterItsRuns(t *testing.T) {
	u, authority := newUser(t), tsatest.New(t)
	u.Run("enqueue", "-keygen", "key").Want(0)
	args := []string{u.sweep("console.log(42)"), "-bundle", "out", "-key", "key"}
	u.Run("enqueue", args...).Want(0)
	// The bundle is cut before its seal, as if its harness had been killed.
	lines := u.exported("out")
	u.must(os.RemoveAll(u.Path("out/segments")))
	u.Write("out/segments/00000001.jsonl.gz", strings.Join(lines[:len(lines)-1], ""))
	u.Run("enqueue", append(args, "-timestamp", authority.URL)...).Want(0, "only the seal gets one", "Only partly timestamped.")
	u.wantOfBoth([]string{"out", "-pub", "key.pub", "-timestamp-ca", authority.RootFile}, 4, "the plan has no timestamp")
}

func TestATimestampOfAnotherPlanOrAuthorityIsRefused(t *testing.T) {
	u, ours, theirs := newUser(t), tsatest.New(t), tsatest.New(t)
	u.Write("key.pub", string(bundletest.Key(t).Public().PEM()))
	for _, owner := range []string{"A", "B"} {
		u.Write(owner+".pub", string(bundletest.RoomKey(t, owner).Public().PEM()))
	}
	stamper := func(server *tsatest.Authority) bundle.Stamper {
		authority, err := timestamp.At(server.URL)
		u.must(err)
		return authority.Stamp
	}
	honest := stamper(ours)
	another := func(ctx context.Context, _ record.Digest) ([]byte, error) {
		return honest(ctx, record.Sum([]byte("another")))
	}
	garbage := func(context.Context, record.Digest) ([]byte, error) { return []byte("garbage"), nil }
	write := func(t *testing.T, stampers ...bundle.Stamper) []string {
		_, dir := bundletest.Write(t, bundletest.Batch{
			Plan: bundletest.Plan("stamped"), Owners: map[string]string{"quickjs": "A", "goja": "B"},
			Timestamp: func(ctx context.Context, digest record.Digest) ([]byte, error) {
				defer func() { stampers = stampers[1:] }()
				return stampers[0](ctx, digest)
			},
		})
		return []string{dir, "-pub", "key.pub", "-timestamp-ca", ours.RootFile}
	}
	u.wantOfBoth(append(write(t, honest, honest), "-room-pub", "A.pub", "-room-pub", "B.pub", "-room-pub", "key.pub", "-timestamp-ca", theirs.RootFile), 0,
		"so their runs came after it", "the room goja by the key in B.pub", "the key in key.pub countersigned nothing")
	u.wantOfBoth(append(write(t, honest, honest), "-room-pub", u.Write("both.pub", u.Read("A.pub")+u.Read("B.pub"))), 2, "more than one key")
	u.wantOfBoth(append(write(t, honest, honest), "-room-pub", "A.pub"), 4, "the program of trial 0, in the room", "which is none of those given")
	for i, wrong := range []bundle.Stamper{another, stamper(theirs), garbage} {
		u.wantOfBoth(write(t, wrong, honest), 4, "the plan's timestamp does not hold")
		if i < 2 {
			u.wantOfBoth(write(t, honest, wrong), 4, "the seal's timestamp does not hold")
		}
	}

	u.wantOfBoth(write(t, stamper(theirs), honest), 4, "not under the given certificates")

	// In a bubble the clock stands in 2000, long before the authority's. The network is used from outside it.
	asks, answers := make(chan record.Digest), make(chan []byte)
	defer close(asks)
	go func() {
		for digest := range asks {
			response, err := honest(t.Context(), digest)
			if answers <- response; err != nil {
				t.Error(err)
			}
		}
	}()
	outside := func(ctx context.Context, digest record.Digest) ([]byte, error) {
		asks <- digest
		return <-answers, ctx.Err()
	}
	synctest.Test(t, func(t *testing.T) { u.must(os.CopyFS(u.Path("late"), os.DirFS(write(t, outside, outside)[0]))) })
	u.wantOfBoth([]string{"late", "-pub", "key.pub", "-timestamp-ca", ours.RootFile}, 4, "came after the first run")
	u.Run("enqueue", u.sweep("1"), "-timestamp", fmt.Sprintf("lab:%s@host", tsatest.Password)).Want(2, "-timestamp: want a URL")
}
