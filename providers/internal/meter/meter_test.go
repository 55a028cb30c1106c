package meter

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A stretch is a part of a run's life, in which it gets a share of the processors.
type stretch struct {
	seconds, share float64
	state          State
	// unwatched is set where the watcher itself is stopped.
	unwatched bool
}

func outcome(limit, longest time.Duration, life []stretch) string {
	now := Reading{State: Awake}
	m := Start(limit, longest, func() Reading { return now })
	for _, s := range life {
		for left := time.Duration(s.seconds * 1e9); left > 0 && !m.Stopped; left -= m.Interval() {
			time.Sleep(m.Interval())
			now = Reading{CPU: now.CPU + time.Duration(s.share*float64(m.Interval())), State: s.state}
			if !s.unwatched {
				m.Look()
			}
		}
	}
	if !m.Stopped {
		m.End()
	}
	switch timedOut, fault := m.Verdict(limit); {
	case fault != nil:
		return string(fault.Kind)
	case timedOut:
		return "timeout"
	}
	return "ok"
}

func TestTheRule(t *testing.T) {
	const limit, patient, budgeted = 10 * time.Second, 6 * time.Minute, 11 * time.Second
	for name, c := range map[string]struct {
		longest time.Duration
		life    []stretch
		want    string
	}{
		"starved":                      {patient, []stretch{{200, 0.04, Awake, false}}, "ok"},
		"starved, with a nap":          {patient, []stretch{{100, 0.04, Awake, false}, {5, 0, Asleep, false}}, "ok"},
		"starved, with a long sleep":   {patient, []stretch{{100, 0.04, Awake, false}, {7, 0, Asleep, false}}, "timeout"},
		"starved, and often mistaken":  {patient, slices.Repeat([]stretch{{0.8, 0.04, Awake, false}, {0.2, 0.04, Asleep, false}}, 100), "ok"},
		"many naps":                    {patient, slices.Repeat([]stretch{{0.1, 0.04, Awake, false}, {0.3, 0, Asleep, false}}, 35), "timeout"},
		"starved, and endless":         {patient, []stretch{{1000, 0.04, Awake, false}}, "timeout"},
		"starved past all patience":    {patient, []stretch{{1000, 0.01, Awake, false}}, "broken"},
		"asleep":                       {patient, []stretch{{10.2, 0, Asleep, false}}, "timeout"},
		"on four processors":           {patient, []stretch{{3, 4, Awake, false}}, "timeout"},
		"mistaken for asleep":          {patient, []stretch{{9, 1, Asleep, false}}, "ok"},
		"stopped in mid computation":   {patient, []stretch{{1, 1, Awake, false}, {12, 0, Awake, true}, {1, 1, Awake, false}}, "ok"},
		"frozen in mid computation":    {patient, []stretch{{1, 1, Awake, false}, {12, 0, Paused, false}, {1, 1, Awake, false}}, "ok"},
		"frozen for good":              {patient, []stretch{{1000, 0, Paused, false}}, "broken"},
		"asleep while nobody looks":    {patient, []stretch{{1, 0, Asleep, false}, {12, 0, Asleep, true}}, "broken"},
		"computing while nobody looks": {patient, []stretch{{12, 1, Awake, true}}, "timeout"},
		"ended before a late look":     {patient, []stretch{{9.8, 1, Awake, false}, {0.4, 0, Asleep, true}, {0.1, 0, Asleep, false}}, "broken"},
		"a pause too short to matter":  {patient, []stretch{{1, 0, Asleep, false}, {5, 0, Asleep, true}}, "ok"},
		"endless, on a budget":         {budgeted, []stretch{{1000, 0.85, Awake, false}}, "timeout"},
		"starved, on a budget":         {budgeted, []stretch{{1000, 0.5, Awake, false}}, "broken"},
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := outcome(limit, c.longest, c.life); got != c.want {
				t.Errorf("%s: got %s, want %s", name, got, c.want)
			}
		})
	}
}

// A guest chooses its processes' names.
func FuzzParseStat(f *testing.F) {
	f.Add("python3")
	f.Add(") T 1 1\n(")
	f.Fuzz(func(t *testing.T, name string) {
		got := parseStat("7 (" + name + ") R 5 7 7 0 -1 0 0 0 0 0 1 20 300 4000 20 19 3 0" + strings.Repeat(" 0", 30))
		if want := (stat{state: 'R', name: name, parent: "5", cpu: 4321 * Tick, nice: 19, threads: 3}); got != want {
			t.Errorf("got %+v", got)
		}
		parseStat(name)
	})
}
