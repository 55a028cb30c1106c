// Package confine locks the process that runs embedded guests. On Linux it can
// afterwards only compute, and use the descriptors that it has. Other systems
// offer no such lock to an ordinary program.
package confine

import "strings"

// A Lock says what was really applied.
type Lock struct {
	// Applied and Missing name the mechanisms, for a room's policy.
	Applied, Missing []string
	// DataBytes is the size of the process's data when it was locked, from
	// which [LimitData] counts. It is zero where that limit does not exist.
	DataBytes int64
}

func (l *Lock) note(mechanism string, err error) {
	if err != nil {
		l.Missing = append(l.Missing, mechanism)
	} else {
		l.Applied = append(l.Applied, mechanism)
	}
}

func (l Lock) String() string {
	words := append([]string(nil), l.Applied...)
	for _, mechanism := range l.Missing {
		words = append(words, "no "+mechanism)
	}
	return strings.Join(words, ", ")
}
