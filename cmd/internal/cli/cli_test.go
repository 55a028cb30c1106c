package cli

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestFlagsComeBeforeOrAfterArguments(t *testing.T) {
	flags := NewFlags(&Console{Name: "demo", Out: io.Discard}, "")
	out := flags.String("o", "", "")
	var rooms []string
	flags.List(&rooms, "room", "")
	words, err := flags.Parse([]string{"-room", "a, b", "first", "--o=x", "-room=a,c", "second", "--", "-third"})
	if err != nil || *out != "x" || !slices.Equal(words, []string{"first", "second", "-third"}) || !slices.Equal(rooms, []string{"a", "b", "c"}) {
		t.Errorf("got %q, %q and %q (%v)", words, *out, rooms, err)
	}
}

func TestCommandLinesAreQuotedAndHoldNoPassword(t *testing.T) {
	t.Setenv("FANSEAL_REDIS_PASSWORD", "")
	got := CommandLine("enqueue", "my sweep$(x).yaml", "-redis=redis://u:s3cret@x@host", "redis://s3cret@host", "rediss://host?password=s3cret")
	if strings.Contains(got, "s3cret") || !strings.Contains(got, `'my sweep$(x).yaml'`) || !strings.Contains(got, "u:PASSWORD@host") {
		t.Error(got)
	}
	t.Setenv("FANSEAL_REDIS_PASSWORD", "s3cret")
	if got := CommandLine("redis://harness@host"); got != "redis://harness@host" {
		t.Errorf("the user's name is lost from %s", got)
	}
}

func TestTheBarStaysBelowNotices(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var terminal strings.Builder
		console := &Console{Name: "demo", Err: &terminal}
		m := newProgressBar(console, 10, &plan.Plan{Agree: plan.Agree{Copies: 2}}, false)
		m.width = 80
		time.Sleep(2 * time.Second)
		m.show(pool.Progress{Counts: grade.Counts{Trials: 100, Incomplete: 50, Disagreed: 3}})
		console.Notice("a room\x1b[2J")
		m.clear()
		const bar = "[##########----------] 50/100 trials, 20/s, 3 mismatched, 3s left"
		if want := clearLine + bar + clearLine + `demo: a room\x1b[2J` + "\n" + bar + clearLine; terminal.String() != want {
			t.Errorf("got  %q\nwant %q", &terminal, want)
		}
	})
}

func FuzzExpectation(f *testing.F) {
	f.Add("# why\r\n" + record.Sum(nil).String() + " # trial 0\n")
	f.Fuzz(func(t *testing.T, text string) {
		e := expectation{file: "expect.txt", lines: map[record.Digest]int{}}
		if err := e.read(strings.NewReader(text)); err != nil {
			if !strings.HasPrefix(err.Error(), e.file) {
				t.Errorf("the error names no file: %v", err)
			}
			return
		}
		for digest, line := range e.lines {
			if !strings.Contains(strings.ToLower(strings.Split(text, "\n")[line-1]), digest.String()) {
				t.Errorf("line %d does not hold %s", line, digest)
			}
		}
	})
}
