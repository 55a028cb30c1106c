package bundle

import (
	"errors"
	"fmt"
	"time"

	"github.com/fanseal/fanseal/sweep/plan"
)

// A roundLine adds a round to a study.
type roundLine struct {
	head
	Number int
	UnixMS int64
	plan.Round
	signed
}

func (l *roundLine) apply(b *Bundle) error {
	switch {
	case l.Number != b.Plan.Rounds():
		return fmt.Errorf("round %d comes where round %d should", l.Number, b.Plan.Rounds())
	case len(b.sessions) > 0:
		return errors.New("a round begins while a session is open")
	}
	first := b.Plan.AllTrials()
	if err := b.Tally.AddRound(l.Round); err != nil {
		return err
	}
	b.basisFrom = append(b.basisFrom, first)
	b.advanceClock(l.UnixMS)
	return nil
}

// AddRound signs a study's next round, and adds its trials to the plan. The round must not change afterwards.
func (w *Writer) AddRound(r plan.Round) error {
	return w.append(&roundLine{head: head{Type: typeRound}, Number: w.Plan.Rounds(), UnixMS: time.Now().UnixMilli(), Round: r}, smallLine)
}
