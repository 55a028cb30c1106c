//go:build unix

package e2e_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

// smallBatch runs two candidates into the bundle "out".
func (u user) smallBatch() {
	u.TB.Helper()
	sweep := u.sweep(`console.log(JSON.stringify({ cost: params.n * 111 }))`, "parameters: {n: [7, 9]}", "metric: {name: cost, goal: minimize}")
	u.Run("enqueue", sweep, "-bundle", "out").Want(0)
}

func TestVerifyNamesThePlaceOfAnyChange(t *testing.T) {
	u := newUser(t)
	u.smallBatch()
	lines := u.exported("out")
	u.Run("report", "exported.jsonl", "-verify").Want(0)
	for i, line := range lines {
		other, middle := (i+1)%len(lines), len(line)/2
		moved := slices.Clone(lines)
		moved[i], moved[other] = moved[other], moved[i]
		for damage, changed := range map[string][]string{
			"changed":  slices.Replace(slices.Clone(lines), i, i+1, line[:middle]+string(line[middle]^1)+line[middle+1:]),
			"dropped":  slices.Delete(slices.Clone(lines), i, i+1),
			"added":    slices.Insert(slices.Clone(lines), i+1, "{\"type\":\"pause\"}\n"),
			"repeated": slices.Insert(slices.Clone(lines), i, line),
			"moved":    moved,
			"cut":      lines[:i],
			"torn":     append(lines[:i:i], line[:middle]),
		} {
			name := fmt.Sprintf("%s-%d.jsonl", damage, i+1)
			u.Write(name, strings.Join(changed, ""))
			if said := u.Run("report", name, "-verify").Want(4).Stderr; !regexp.MustCompile(`line \d+`).MatchString(said) {
				t.Errorf("%s: no line is named in %q", name, said)
			}
		}
	}
}

func TestEveryModeRefusesAMissingSegment(t *testing.T) {
	u := newUser(t)
	u.smallBatch()
	u.must(os.Remove(u.segments("out")[0]))
	for _, mode := range []string{"-verify", "-format=json", "-format=junit", "-show=0", "-receipt=0", "-replay", "-export=x.jsonl", "-o=site"} {
		u.Run("report", "out", mode).Want(4, "segments/00000001.jsonl.gz")
	}
}

func TestAStrangerChecksWhatWasPublished(t *testing.T) {
	u := newUser(t)
	u.smallBatch()
	u.Run("report", "out", "-o", "site", "-publish").Want(0, "in full")
	published, key, page := u.Path("site/bundle.jsonl.gz"), u.Path("site/harness.pub"), u.Path("site/index.html")

	stranger := user{clitest.NewUser(t)}
	stranger.Run("report", published, "-verify").Want(4, "consistent, signer not checked")
	stranger.Run("enqueue", "-keygen", "other").Want(0)
	stranger.Run("report", published, "-verify", "-pub", "other.pub").Want(4, "consistent, signer not checked")
	stranger.Run("report", published, "-format", "json", "-pub", "other.pub").Want(4)
	stranger.Run("report", published, "-verify", "-pub", "other.pub", "-pub", key, "-page", page).Want(0)

	// The stranger has no ECharts, and gets the same page all the same.
	stranger.Env = append(stranger.Env, "XDG_CACHE_HOME="+t.TempDir())
	stranger.Run("report", published, "-o", "again", "-publish").Want(0, "static charts")
	if stranger.Read("again/index.html") != u.Read("site/index.html") {
		t.Error("the page has other bytes on another machine")
	}

	u.edit("site/index.html", "777", "778")
	stranger.Run("report", published, "-verify", "-pub", key, "-page", page).Want(4, "index.html", "line")
	u.edit("site/index.html", `content="renderer `, `content="renderer 99`)
	stranger.Run("report", published, "-verify", "-pub", key, "-page", page).Want(4, "bundle verified, page not checked")
}

func TestVerifyOpensNoSocketAndStartsNothing(t *testing.T) {
	u := newUser(t)
	strace := need.Program(t, "strace")
	u.smallBatch()
	u.Run("report", "out").Want(0)
	home := t.TempDir()
	u.Env = append(u.Env, "HOME="+home, "XDG_CONFIG_HOME="+home, "XDG_CACHE_HOME="+home, "FANSEAL_OFFLINE=")
	u.Run(strace, "-f", "-qq", "-o", "calls", "-e", "signal=none", "-e", "trace=socket,connect,execve",
		"report", "out", "-verify", "-pub", "out/harness.pub", "-page", "out/index.html").Want(0)
	left, err := os.ReadDir(home)
	calls := u.Read("calls")
	if u.must(err); strings.Count(calls, "execve(") != 1 || strings.Contains(calls, "socket(") || len(left) > 0 {
		t.Errorf("it wrote %v to the home folder, and made the calls\n%s", left, calls)
	}
}

func TestExpectPinsTheRequests(t *testing.T) {
	u := newUser(t)
	u.smallBatch()
	digests := func(overrides ...string) string {
		return u.Run("enqueue", append([]string{"sweep.yaml", "-dry-run", "-digests"}, overrides...)...).Want(0).Stdout
	}
	verify := func(text string) clitest.Result {
		return u.Run("report", "out", "-verify", "-expect", u.Write("expect.txt", text))
	}
	verify(digests()).Want(0)
	verify("\ufeff# agreed beforehand\r\n" + strings.ReplaceAll(digests("n=9,7"), "\n", "\r\n")).Want(0)
	verify(digests("n=7")).Want(4, "trial 1")
	verify(digests("n=7,9,11")).Want(4, "expect.txt:3")
	verify(digests()+"oops\n").Want(2, "expect.txt:3", "-digests")
	verify("").Want(2, "no digests")
	u.Write("trial.js", u.Read("trial.js")+" ")
	verify(digests()).Want(4, "trial 0")
}

func TestAReceiptStandsAlone(t *testing.T) {
	u := newUser(t)
	u.smallBatch()
	receipt := u.Run("report", "out", "-receipt", "0").Want(0).Stdout
	if !strings.Contains(receipt, `cost\":777`) || strings.Contains(receipt, `cost\":999`) {
		t.Errorf("the receipt does not hold its own answer alone: %s", receipt)
	}
	u.Write("receipt.json", receipt)
	u.must(os.RemoveAll(u.Path("out")))
	u.Run("report", "receipt.json", "-verify").Want(0, "trial 0", "your own key")
	u.edit("receipt.json", `cost\":777`, `cost\":111`)
	u.Run("report", "receipt.json", "-verify").Want(4, "not the one that was signed")
}
