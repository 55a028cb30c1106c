package owner

import (
	"errors"
	"os/exec"
	"regexp"
	"testing"
	"time"
)

func TestAbandoned(t *testing.T) {
	child := exec.Command("cat")
	stdin, err := child.StdinPipe()
	if err := errors.Join(err, child.Start()); err != nil {
		t.Fatal(err)
	}
	now := time.Now()
	labelled := func(owner string, left time.Duration) map[string]string {
		labels := Labels(now.Add(left))
		labels[OwnerLabel] = owner
		return labels
	}
	childs := labelled(of(child.Process.Pid), time.Hour)
	if Abandoned(childs, now) {
		t.Error("a live worker's sandbox counts as abandoned")
	}
	if err := errors.Join(stdin.Close(), child.Wait()); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		labels map[string]string
		want   bool
	}{
		"a dead worker's":               {childs, true},
		"an earlier process with my ID": {labelled(Self()+"0", time.Hour), true},
		"mine, overdue":                 {labelled(Self(), -time.Hour), false},
		"another host's":                {labelled("other-1-1", time.Hour), false},
		"another host's, just due":      {labelled("other-1-1", -time.Minute), false},
		"another host's, long overdue":  {labelled("other-1-1", -time.Hour), true},
		"a garbled owner":               {labelled("x", -time.Hour), false},
		"not fanseal's":                 {map[string]string{OwnerLabel: childs[OwnerLabel]}, false},
		"unlabelled":                    {nil, false},
	} {
		if got := Abandoned(c.labels, now); got != c.want {
			t.Errorf("%s: abandoned is %v", name, got)
		}
	}
}

func TestLabelsSuitEveryProvider(t *testing.T) {
	plain := regexp.MustCompile(`^[a-z0-9-]{1,63}$`)
	for key, value := range Labels(time.Now()) {
		if !plain.MatchString(key) || !plain.MatchString(value) {
			t.Errorf("%s=%s", key, value)
		}
	}
}
