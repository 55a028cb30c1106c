package page

import (
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

const maxAbsentRooms = 64

type roomRow struct {
	*record.Room
	*grade.Usage
	// Trials counts those in which the room answered, the controls' included.
	Trials int
	// Agreements has an entry for each room, this one included.
	Agreements []grade.Agreement
}

func (c *content) roomRows() []roomRow {
	var rows []roomRow
	agreements, stages := c.Tally.Agreements(), c.Plan.Stages()
	for i, room := range c.Tally.Rooms() {
		rows = append(rows, roomRow{Room: &room, Usage: &c.Usage[i], Agreements: agreements[i]})
	}
	for trial := range c.Plan.AllTrials() {
		var rooms grade.RoomSet
		for _, stage := range stages {
			rooms |= c.Tally.Answered(trial, stage)
		}
		for room := range rooms.All() {
			rows[room].Trials++
		}
	}
	return rows
}

func costPerTrial(usd float64, trials int) string {
	if trials == 0 {
		return noValue
	}
	return human.Dollars(usd / float64(trials))
}

// Tiers lists the tiers of the rooms that ran anything, weakest first.
func (l *layout) Tiers() []string {
	var names []string
	for tier := record.Process; tier <= record.VM; tier++ {
		if slices.ContainsFunc(l.RoomRows, func(row roomRow) bool { return row.Isolation == tier && row.Runs > 0 }) {
			names = append(names, tier.String())
		}
	}
	return names
}
