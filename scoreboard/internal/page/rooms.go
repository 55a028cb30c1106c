package page

import (
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

const maxAbsentRooms = 64

type roomRow struct {
	*record.Room
	*grade.Usage
	// Engine is what ran this plan's stages. PerTrial is empty for a room that has no such cost.
	Engine, PerTrial string
	// Priced is set for a room that has a price or a bill.
	Priced bool
	// Agreements has an entry for each room, this one included.
	Agreements []grade.Agreement
}

func (c *content) roomRows() []roomRow {
	var rows []roomRow
	agreements, trials := c.Tally.Agreements(), c.trialsByRoom()
	for i, room := range c.Tally.Rooms() {
		row := roomRow{Room: &room, Usage: &c.Usage[i], Engine: human.Short(analysis.Engines(c.Plan, &room)), Agreements: agreements[i]}
		if row.Priced = room.Paid() || row.CostUSD > 0; row.Priced {
			row.PerTrial = costPerTrial(row.CostUSD, trials[i])
		}
		rows = append(rows, row)
	}
	return rows
}

// PerTrial is the batch's cost for each trial that has a verdict.
func (l *layout) PerTrial() string {
	return costPerTrial(l.CostUSD(), l.Counts.Trials-l.Counts.Incomplete)
}

func costPerTrial(usd float64, trials int) string {
	if trials == 0 {
		return ""
	}
	return human.Dollars(usd / float64(trials))
}

// trialsByRoom counts the trials in which each room answered, the controls' included.
func (c *content) trialsByRoom() []int {
	counts, stages := make([]int, len(c.Usage)), c.Plan.Stages()
	for trial := range c.Plan.AllTrials() {
		var rooms grade.RoomSet
		for _, stage := range stages {
			rooms |= c.Tally.Answered(trial, stage)
		}
		for room := range rooms.All() {
			counts[room]++
		}
	}
	return counts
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
