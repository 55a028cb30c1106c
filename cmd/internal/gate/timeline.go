package gate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Timeline judges each night of one sweep against the last whole one, and follows each difference from the night on
// which it began. It holds at most two earlier bundles, however many nights there are.
type Timeline struct {
	options Options
	series  scoreboard.Series
	// baseline is the last whole night, if there was one, and previous the last that was judged. They are often the same.
	baseline, previous *tracked
	// open has every trial that has a difference, in the order in which they got one.
	open []*track
	// environments has each room's latest, and present the rooms of the night before.
	environments map[string]string
	present      []string
	// sources has the digest of each of the night before's files.
	sources map[string]record.Digest
}

// A tracked is a night with the tracks of those of its trials that have one.
type tracked struct {
	*bundle.Bundle
	night  int
	tracks map[int]*track
}

// isWhole reports whether a batch can vouch for its trials, as a baseline must.
func isWhole(b *bundle.Bundle) bool { return b.Sealed && !b.Stopped && !b.Plan.Agree.Draft() }

// NewTimeline takes the Tolerance and Known of the options.
func NewTimeline(options Options) *Timeline {
	return &Timeline{options: Options{Tolerance: options.Tolerance, Known: options.Known}, environments: map[string]string{}}
}

// Add takes the next night, whose scoreboard is at link.
func (t *Timeline) Add(ctx context.Context, b *bundle.Bundle, link string) error {
	night, options := scoreboard.NightOf(b, link), t.options
	night.Changes = slices.Concat(t.roomChanges(b), t.edits(b.Plan))
	t.series.Name, t.series.Nights = b.Plan.Name, append(t.series.Nights, night)
	if b.Stopped || b.Plan.Agree.Draft() {
		options.Known = nil
	} else if t.baseline != nil {
		options.Baseline = t.baseline.Bundle
	}
	r, err := Judge(ctx, b, options)
	if err != nil {
		return err
	}
	// The scores of a stopped batch mean nothing, and nothing has checked those of a draft.
	if night.Problems = r.Problems[:r.batchProblems]; b.Stopped || b.Plan.Agree.Draft() {
		return nil
	}
	tonight := &tracked{Bundle: b, night: len(t.series.Nights) - 1, tracks: map[int]*track{}}
	t.follow(r, tonight)
	if t.previous = tonight; isWhole(b) || t.baseline == nil || !isWhole(t.baseline.Bundle) {
		t.baseline = tonight
	}
	return nil
}

// follow brings every track up to tonight.
func (t *Timeline) follow(r *Result, tonight *tracked) {
	s := step{Result: r, night: tonight.night, since: -1, ended: groups{}}
	// A track may be known only to an unfinished night, or only to the whole one before it.
	joins := map[*tracked]*join{}
	if t.baseline != nil {
		s.since, joins[t.baseline] = t.baseline.night, r.join
	}
	if t.previous != t.baseline {
		joins[t.previous] = newJoin(tonight.Plan, t.previous.Plan)
	}
	for trial := range tonight.Plan.Graded {
		found := cmp.Or(t.previous.find(joins[t.previous], trial, s.night), t.baseline.find(joins[t.baseline], trial, s.night))
		k := cmp.Or(found, &track{})
		if s.advance(k, trial); len(k.spells) == 0 {
			continue
		}
		if tonight.tracks[trial], k.seen = k, s.night; found == nil {
			t.open = append(t.open, k)
		}
	}
	for _, k := range t.open {
		// An unfinished study may not have reached a trial's round.
		if k.seen < s.night && tonight.Sealed {
			s.end(k, "the trial is no longer in the sweep", func(*spell) bool { return true })
		}
	}
	t.open = slices.DeleteFunc(t.open, func(k *track) bool { return len(k.spells) == 0 })
	t.series.Nights[s.night].Began, t.series.Nights[s.night].Ended = s.begun, s.over
	t.series.Differences = append(t.series.Differences, s.ended.sorted()...)

	const mostEnded = 500
	for len(t.series.Differences) > mostEnded {
		t.series.Omitted += t.series.Differences[0].Count
		t.series.Differences = slices.Delete(t.series.Differences, 0, 1)
	}
}

// find returns the open track of one of tonight's trials, unless another of them has taken it. n may be nil.
func (n *tracked) find(j *join, trial, tonight int) *track {
	if n == nil || len(n.tracks) == 0 {
		return nil
	}
	for _, l := range j.trials(trial) {
		if k := n.tracks[l.before]; k != nil && isSure(l) && k.seen < tonight && len(k.spells) > 0 {
			return k
		}
	}
	return nil
}

// roomChanges says how a night's rooms differ from those before.
func (t *Timeline) roomChanges(b *bundle.Bundle) (changes []string) {
	var present []string
	for _, room := range slices.DeleteFunc(slices.Clone(b.Tally.Rooms()), tookNoPart) {
		if len(t.series.Nights) > 0 && !slices.Contains(t.present, room.Name) {
			changes = append(changes, fmt.Sprintf("the room %s joined", room.Name))
		}
		if was, known := t.environments[room.Name]; known && was != room.Environment {
			changes = append(changes, fmt.Sprintf("the room %s changed from %s to %s", room.Name, was, room.Environment))
		}
		t.environments[room.Name], present = room.Environment, append(present, room.Name)
	}
	for _, name := range t.present {
		if !slices.Contains(present, name) {
			changes = append(changes, fmt.Sprintf("the room %s left", name))
		}
	}
	t.present = present
	return changes
}

// edits names the files that differ from the night before.
func (t *Timeline) edits(p *plan.Plan) []string {
	var files []plan.Source
	for _, stage := range []*plan.Stage{p.Program, p.Checker} {
		if stage != nil {
			files = append(append(files, stage.Main), stage.Files...)
		}
	}
	for _, entry := range p.Entries {
		files = append(files, entry.Source)
	}
	var edited []string
	sources := map[string]record.Digest{}
	for _, file := range files {
		if _, twice := sources[file.Name]; twice {
			continue
		}
		if sources[file.Name] = file.Digest; !t.sources[file.Name].IsZero() && t.sources[file.Name] != file.Digest {
			edited = append(edited, file.Name)
		}
	}
	const most = 5
	if t.sources = sources; len(edited) > most {
		edited = append(edited[:most], plain.Count(len(edited)-most, "more file"))
	} else if edited == nil {
		return nil
	}
	return []string{"an edit was made to " + plain.List(edited, "and")}
}

// Series returns the nights so far, with the differences that have ended and those that last.
func (t *Timeline) Series() *scoreboard.Series {
	lasting, series := groups{}, t.series
	for _, k := range t.open {
		for _, spell := range k.spells {
			lasting.add(spell, -1, "")
		}
	}
	series.Differences = slices.Concat(series.Differences, lasting.sorted())
	return &series
}

// groups gathers the spells that began on one night and ended alike.
type groups map[groupKey]*scoreboard.Difference

type groupKey struct {
	began   int
	kind    category
	outcome string
}

var kinds = [categories]string{
	mismatch: "mismatch", worseMismatch: "worse mismatch", regression: "worse score", failed: "failure", accepted: "known difference",
	lostSupport: "loss of support",
}

func (g groups) add(s *spell, ended int, outcome string) {
	key := groupKey{s.began, s.kind, outcome}
	if g[key] == nil {
		g[key] = &scoreboard.Difference{Kind: kinds[s.kind], Accepted: s.kind == accepted, Since: s.since, Began: s.began, Ended: ended, Outcome: outcome}
	}
	if g[key].Count++; len(g[key].Trials) < maxListed {
		g[key].Trials = append(g[key].Trials, s.trial)
	}
}

func (g groups) sorted() (differences []*scoreboard.Difference) {
	for _, key := range slices.SortedFunc(maps.Keys(g), func(a, b groupKey) int {
		return cmp.Or(cmp.Compare(a.began, b.began), cmp.Compare(a.kind, b.kind), cmp.Compare(a.outcome, b.outcome))
	}) {
		differences = append(differences, g[key])
	}
	return differences
}
