package grade

import (
	"maps"

	"github.com/fanseal/fanseal/record"
)

// A Split says which rooms gave which answer in a mismatch, triage included.
type Split struct {
	// Gave is keyed by [record.Result.Compared], and by the zero digest for a failure. Where
	// metrics are compared, the answers that agree share the key of the first.
	Gave map[record.Digest]RoomSet
	// Graded are the rooms whose copies count, and Repeated those that answered more than once.
	Graded, Repeated RoomSet
}

// Split returns how a stage's copies differ. It is empty if they do not.
func (t *Tally) Split(trial int, stage record.Stage) Split {
	m := t.stage(stage).mismatches[trial]
	if m == nil {
		return Split{}
	}
	return Split{Gave: maps.Clone(m.gave), Graded: m.graded, Repeated: m.twice}
}
