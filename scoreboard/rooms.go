package scoreboard

import (
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
)

type roomRow struct {
	Name, Provider, Tier, Engine, Where string
	Image, Environment, Policy          string
	Runs, Wasted                        int
	// These are empty for a room that has no such figure.
	Median, P95, Billed, Price, Cost, PerTrial string
	// Agreements has an entry for each room, this one included.
	Agreements []grade.Agreement
}

type satOutRow struct{ Name, Provider, Reason string }

// long is [short] for a sentence or an image's name.
func long(text string) string { return plain.Text(plain.Clip(text, 400)) }

func (v *viewer) rooms() []roomRow {
	var rows []roomRow
	agreements, trials := v.Tally.Agreements(), v.trialsByRoom()
	for i, room := range v.Tally.Rooms() {
		usage := &v.Usage[i]
		row := roomRow{
			Name: short(room.Name), Provider: short(room.Provider), Tier: room.Isolation.String(),
			Engine: short(engineOf(v.Plan, &room)), Where: short(room.Where),
			Image: long(room.Image), Environment: long(room.Environment), Policy: long(room.Policy),
			Runs: usage.Runs, Wasted: usage.Wasted, Agreements: agreements[i],
		}
		if usage.Runs > usage.Wasted {
			row.Median, row.P95 = duration(usage.Quantile(0.5)), duration(usage.Quantile(0.95))
		}
		if room.Paid() || usage.CostUSD > 0 {
			row.Billed, row.Price, row.Cost = duration(usage.Billed), "$"+exact(room.USDPerSecond), dollars(usage.CostUSD)
			if trials[i] > 0 {
				row.PerTrial = dollars(usage.CostUSD / float64(trials[i]))
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// trialsByRoom counts the trials, the controls' too, of which each room answered a stage.
func (e *evidence) trialsByRoom() []int {
	counts, stages := make([]int, len(e.Usage)), e.Plan.Stages()
	for trial := range e.Plan.AllTrials() {
		var rooms grade.RoomSet
		for _, stage := range stages {
			rooms |= e.Tally.Answered(trial, stage)
		}
		for room := range rooms.All() {
			counts[room]++
		}
	}
	return counts
}

func (v *viewer) satOut() []satOutRow {
	const most = 64
	var rows []satOutRow
	for _, sat := range v.SatOut[:min(len(v.SatOut), v.allow(most))] {
		rows = append(rows, satOutRow{Name: short(sat.Room.Name), Provider: short(sat.Room.Provider), Reason: long(sat.Reason)})
	}
	v.omit(len(rows), len(v.SatOut), "absent room")
	return rows
}

// tiers lists the tiers of the rooms that ran anything, weakest first.
func (e *evidence) tiers() []string {
	var names []string
	for tier := record.Process; tier <= record.VM; tier++ {
		for i, room := range e.Tally.Rooms() {
			if room.Isolation == tier && e.Usage[i].Runs > 0 && !slices.Contains(names, tier.String()) {
				names = append(names, tier.String())
			}
		}
	}
	return names
}
