//go:build unix

package fleet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/crosscheck"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
)

// roomKey makes a key among the workers, and gives the reader its public half under the same name.
func (s *site) roomKey(name string) string {
	s.TB.Helper()
	s.workers.Run("enqueue", "-keygen", name).Want(0)
	s.Write(name+".pub", s.workers.Read(name+".pub"))
	return s.workers.Path(name)
}

func TestTwoLabsEachServeOneRoom(t *testing.T) {
	s := newSite(t)
	a := s.startWorker(s.roomURL("quickjs"), "quickjs", "-key", s.roomKey("a"))
	b := s.startWorker(s.roomURL("goja"), "goja", "-key", s.roomKey("b"))
	a.Await("msg=serving room=")
	b.Await("msg=serving room=")
	bKey, err := record.LoadPublicKey(s.Path("b.pub"))
	s.must(err)
	s.startWorker(s.url, "goja").Wait().Want(2, "key is unset here and "+bKey.ID().Short()+" there")
	file, both := s.sweepOf("labs", "[1, 2]"), []string{"-verify", "-room-pub", "a.pub", "-room-pub", "b.pub"}
	report := func(location string, flags ...string) clitest.Result {
		return s.Run("report", append([]string{location}, flags...)...)
	}

	s.enqueue(file, "-bundle", "out").Wait().Want(0)
	report("out", both...).Want(0, "every run that counts is countersigned", "the room goja by the key in b.pub")
	report("out", "-verify").Want(0, "keys that were not checked")
	report("out", "-verify", "-room-pub", "a.pub").Want(4, `, in the room "goja", is countersigned by the key`)
	s.Write("trial.json", report("out", "-receipt", "1").Want(0).Stdout)
	report("trial.json", both...).Want(0, "countersigned by the key in a.pub")
	report("trial.json", "-verify", "-timestamp-ca", "root.pem").Want(2, "-timestamp-ca needs the whole bundle")
	report("trial.json", "-verify", "-room-pub", "b.pub").Want(4, `the program of trial 1, in the room "quickjs", is not countersigned`)

	s.enqueue(s.sweepOf("more", "[2, 3]"), "-reuse", "out", "-bundle", "more").Wait().Want(0)
	report("more", both...).Want(0, "2 runs reused")

	s.startHarness("bundles")
	s.detach(file, "-bundle", "detached").Want(0)
	s.awaitStatus("sealed")
	report("bundles/detached", both...).Want(0)

	s.Run("enqueue", file, "-bundle", "alone").Want(0)
	report("alone", both...).Want(4, "the program of trial", "is not countersigned")
	released := filepath.Join(clitest.Root(), "e2e", "testdata", "format-1", "task")
	report(released, append(both, "-pub", filepath.Join(released, "harness.pub"))...).Want(4, "a format 1 bundle cannot hold countersignatures")
}

func TestAWeakChoiceOfKeysIsPointedOut(t *testing.T) {
	s := newSite(t)
	key := s.roomKey("a")
	s.startWorker(s.url, "quickjs", "-key", key)
	s.startWorker(s.url, "goja")
	wantOfBoth := func(text string, args ...string) {
		s.Run("report", append(args, "-verify", "-pub", "a.pub")...).Want(0, text)
		crosscheck.Command(t, s.Dir, append(args, "-pub", "a.pub"), 0, text)
	}
	s.enqueue(s.sweepOf("mixed", "[1]"), "-key", key, "-bundle", "mixed").Wait().Want(0, "the room quickjs has a key and goja has none")
	wantOfBoth("only partly countersigned", "mixed")
	s.Write("one.js", "console.log(1)")
	s.enqueue(s.Write("one.yaml", "program: one.js\nagree: {copies: 1}\n"), "-room", "quickjs", "-key", key, "-bundle", "own").Wait().Want(0)
	wantOfBoth("the harness's own key", "own", "-room-pub", "a.pub")
}

func TestARoomsKeyIsOutOfItsSandboxesReach(t *testing.T) {
	s := newSite(t)
	need.Program(t, "bwrap")
	key := s.roomKey("lab.key")
	s.must(os.Chmod(key, 0o644))
	// The folder beside a room's command is shown to its sandboxes if it has shared libraries. Root's must be open to all.
	tools, err := os.MkdirTemp("", "fanseal-tools-")
	s.must(err)
	t.Cleanup(func() { s.must(os.RemoveAll(tools)) })
	s.Run("/bin/sh", "-ec", `umask 022; cd "$0"; chmod 755 .; mkdir bin lib; : >lib/x.so; cp "$1" lib; printf '#!/bin/sh\nexec node "$@"\n' >bin/engine; chmod +x bin/engine`, tools, key).Want(0)
	rooms := s.Write("rooms.yaml", fmt.Sprintf("rooms: [{name: open, provider: bubblewrap, engine: v8, command: [%s/bin/engine]}, {name: box, provider: bubblewrap}]", tools))
	exposed := s.startWorker(s.url, "open", "-rooms", rooms, "-key", tools+"/lib/lab.key")
	s.startWorker(s.url, "box", "-rooms", rooms, "-key", key).Await("msg=serving room=")
	s.workers.Run("/bin/sh", "-c", `exec worker -redis "$0" -room goja -key /dev/fd/7 7<"$1"`, s.url, key).Want(2, "would inherit")
	s.startWorker(s.url, "goja", "-key", "").Wait().Want(2, "-key is empty")

	s.Write("look.sh", fmt.Sprintf("cat %s /proc/*/environ /proc/*/root%[1]s; ls -l /proc/*/fd; echo looked\n", key))
	s.enqueue(s.Write("look.yaml", "command: sh look.sh\nfiles: [look.sh]\nagree: {copies: 1}\n"), "-room", "box", "-bundle", s.bundle).Wait().Want(0)
	saw := string(s.runs()[0].Answer.Last().Stdout)
	if !strings.Contains(saw, "looked") || strings.Contains(saw, "PRIVATE KEY") || strings.Contains(saw, "lab.key") {
		t.Errorf("the program saw:\n%s", saw)
	}
	exposed.Wait().Want(2, "the room's sandboxes can see "+tools)
}

// BenchmarkCountersigning runs cart-pole at ten times its size on two fleets in turn, one of them with keys.
// The median ratio of their times should be at most 1.1, and a run should grow by at most 150 bytes.
func BenchmarkCountersigning(b *testing.B) {
	fleets := []*site{newSite(b), newSite(b)}
	for _, room := range []string{"quickjs", "goja"} {
		for i, s := range fleets {
			args := []string{"-redis", s.roomURL(room), "-room", room}
			if i == 1 {
				args = append(args, "-key", s.roomKey(room))
			}
			s.workers.Start("worker", args...).Await("msg=serving room=")
		}
	}
	var ratios []float64
	for b.Loop() {
		for pair := range 7 {
			var took [2]time.Duration
			for _, i := range []int{pair % 2, 1 - pair%2} {
				s, start := fleets[i], time.Now()
				s.bundle = b.TempDir()
				s.Run("enqueue", cartpole, "seeds=10", "-redis", s.url, "-bundle", s.bundle).Want(0)
				took[i] = time.Since(start)
			}
			ratios = append(ratios, took[1].Seconds()/took[0].Seconds())
		}
	}
	fleets[1].Run("report", fleets[1].bundle, "-verify", "-room-pub", "quickjs.pub", "-room-pub", "goja.pub").Want(0)
	var bytesEach [2]float64
	for i, s := range fleets {
		s.Run("report", s.bundle, "-export", "all.jsonl").Want(0)
		bytesEach[i] = float64(len(s.Read("all.jsonl"))) / float64(len(s.runs()))
	}
	slices.Sort(ratios)
	b.Logf("ratios of wall time: %.2f", ratios)
	b.ReportMetric(ratios[len(ratios)/2], "countersigned/plain")
	b.ReportMetric(bytesEach[1]-bytesEach[0], "more-bytes/run")
}
