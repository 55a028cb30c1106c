package grade

import "github.com/fanseal/fanseal/record"

// A crash is a sandbox that went down under a program. The program may have
// done it, or the machine, so one crash says nothing.

// crashLimit is how many crashes make a failed copy.
const crashLimit = 3

type trialRoom struct{ trial, room int }

// addCrash counts a crash. It reports whether that is an answer like any other,
// which under scoring version 1 the third is, whichever rooms had the first two.
func (t *Tally) addCrash(s *stage, a Attempt) bool {
	c := s.at(a.Trial)
	if t.firstScoring() {
		c.crashes = min(c.crashes+1, crashLimit)
		if c.crashes < crashLimit && c.disagree() && c.answered.Has(a.Room) {
			s.mismatches[a.Trial].observe(a, record.Digest{})
		}
		return c.crashes == crashLimit
	}
	where := trialRoom{a.Trial, a.Room}
	if s.crashes[where]++; s.crashes[where] == crashLimit {
		c.crashed = c.crashed.With(a.Room)
	}
	return false
}

// counted returns the rooms that have given a copy. Crashes give none once any
// room has succeeded, since they are then more likely the room's doing.
func (c *copies) counted() RoomSet {
	if c.succeeded {
		return c.answered
	}
	return c.answered | c.crashed
}
