package bundle

import (
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// state is what the rules remember of the lines so far. The reader and the
// writer both keep it, through [Bundle.add].
type state struct {
	// missing lists the sources that have yet to follow the plan.
	missing      []record.Digest
	running      bool
	reservations map[int]reservation
	reserved     int
	sessions     map[record.Digest]*session
	liveSessions int
	labels       map[int]string
	runsOf       sparseArray[uint32]
	reusedIn     sparseArray[bool]
	triaged      map[trialStage]bool
	// checkerRequests holds the request digest that each trial's checker runs must have.
	// otherCheckerRequests has those of the copies that submitted something else, where the plan lets them.
	checkerRequests      sparseArray[record.Digest]
	otherCheckerRequests map[int][]record.Digest
	// outputs are those whose bytes are stored.
	outputs     map[outputID]bool
	outputCache *outputCache
	// expired are the sessions that ran out of time.
	expired map[record.Digest]bool
	// reusedAs has the trial here for each of another batch's, and originAt the index in Origins of each.
	reusedAs map[batchTrial]int
	originAt map[Origin]int
	// bases has the digest of each line that fixes trials, and basisFrom the first of those trials.
	bases         []record.Digest
	basisFrom     []int
	signedCrashes map[signedCrash]bool
	// firstCounted has the first run of each room that counts for a verdict.
	firstCounted []countedRun
	// handled has, under compare: metrics, who made and who checked each trial's submissions.
	handled map[int][]handling
	// onRun is a writer's. It is here so that a Writer stays comparable, as in the first release.
	onRun func(*Run)
}

type trialStage struct {
	trial int
	stage record.Stage
}

type reservation struct {
	room   int
	billed time.Duration
	cost   float64
}

// A sparseArray takes memory only for the pages that have been written.
type sparseArray[T any] struct{ pages map[int]*[pageSize]T }

const pageSize = 1024

func (p *sparseArray[T]) get(i int) (value T) {
	if page := p.pages[i/pageSize]; page != nil {
		value = page[i%pageSize]
	}
	return value
}

func (p *sparseArray[T]) set(i int, value T) {
	if p.pages == nil {
		p.pages = map[int]*[pageSize]T{}
	}
	if p.pages[i/pageSize] == nil {
		p.pages[i/pageSize] = new([pageSize]T)
	}
	p.pages[i/pageSize][i%pageSize] = value
}

// add applies a line, after checking the rules that hold for every type of line.
func (b *Bundle) add(l line) error {
	switch kind := l.header().Type; {
	case b.Sealed:
		return errors.New("a line follows the seal")
	case (b.Plan == nil) != (kind == typePlan):
		return errors.New("the plan must be the first line, and only that")
	case b.Plan != nil && (len(b.missing) > 0) != (kind == typeSources):
		return errors.New("the plan's sources must follow it, all of them and no more")
	}
	return l.apply(b)
}

func (l *planLine) apply(b *Bundle) error {
	p, err := b.format.decodePlan(l.Manifest)
	if err != nil {
		return err
	}
	if !utf8.ValidString(string(l.Batch)) {
		return errEncoding
	}
	if err := p.Check(); err != nil {
		return fmt.Errorf("the plan is malformed: %w", err)
	}
	if formatFor(p) != b.format {
		return fmt.Errorf("format %d cannot hold a plan of scoring version %d", l.Format, p.Scoring.Version)
	}
	b.Batch, b.Key, b.Producer = l.Batch, l.Key, l.Producer
	b.Plan, b.PlanDigest, b.Tally = p, record.Sum(l.Manifest), grade.NewTally(p)
	b.Started = time.UnixMilli(l.CreatedMS).UTC()
	b.Ended = b.Started
	b.missing, b.labels = p.Digests(), map[int]string{}
	b.reservations, b.sessions, b.triaged = map[int]reservation{}, map[record.Digest]*session{}, map[trialStage]bool{}
	b.otherCheckerRequests, b.outputs, b.outputCache = map[int][]record.Digest{}, map[outputID]bool{}, new(outputCache)
	b.expired, b.reusedAs, b.originAt, b.Redone = map[record.Digest]bool{}, map[batchTrial]int{}, map[Origin]int{}, map[int][]grade.Cause{}
	b.basisFrom, b.signedCrashes, b.handled = []int{0}, map[signedCrash]bool{}, map[int][]handling{}
	return (&sourcesLine{Sources: l.Sources}).apply(b)
}

func (l *sourcesLine) apply(b *Bundle) error {
	for _, s := range l.Sources {
		if len(b.missing) == 0 || s.Digest != b.missing[0] || s.Digest != record.Sum([]byte(s.Content)) {
			return fmt.Errorf("the source %s is not the one that the plan names", s.Digest.Short())
		}
		b.Plan.Sources[s.Digest], b.missing = s.Content, b.missing[1:]
	}
	if len(b.missing) > 0 {
		return nil
	}
	return b.Plan.CheckFiles()
}

func (l *roomLine) apply(b *Bundle) error {
	if l.Name == "" || l.USDPerSecond < 0 || l.USDPerSecond > maxUSDPerSecond {
		return errors.New("a room needs a name and a sane price")
	}
	if l.SatOut == "" {
		at := b.Tally.Room(l.Name)
		changed := at >= 0 && b.Usage[at].Runs > 0 && b.Tally.Rooms()[at].Environment != l.Environment
		if err := b.Tally.AddRoom(l.Room); err != nil {
			return err
		}
		if changed && !slices.Contains(b.Changed, l.Name) {
			b.Changed = append(b.Changed, l.Name)
		}
		if len(b.Usage) < len(b.Tally.Rooms()) {
			b.Usage = append(b.Usage, grade.Usage{})
		}
	}
	b.SatOut = slices.DeleteFunc(b.SatOut, func(s SatOut) bool { return s.Room.Name == l.Name })
	if l.SatOut != "" && len(b.SatOut) == maxSatOut {
		return fmt.Errorf("more than %d rooms sit out", maxSatOut)
	}
	if l.SatOut != "" {
		b.SatOut = append(b.SatOut, SatOut{Room: l.Room, Reason: l.SatOut})
	}
	return nil
}

const maxUSDPerSecond = 1e6

func (l *startLine) apply(b *Bundle) error {
	b.running = false
	b.advanceClock(l.UnixMS)
	b.running, b.Terms, b.Paused = true, l.Terms, ""
	b.Tally.SetWaiting(grade.CausePending)
	return nil
}

func (l *rosterLine) apply(b *Bundle) error {
	if !slices.Contains(b.Plan.Stages(), l.Stage) {
		return fmt.Errorf("the plan has no stage %.40q", l.Stage)
	}
	var roster grade.RoomSet
	for _, name := range l.Rooms {
		room, err := b.room(name)
		if err != nil {
			return err
		}
		roster = roster.With(room)
	}
	return b.Tally.FixRoster(l.Stage, roster)
}

// advanceClock moves the batch's clock forward, never back.
func (b *Bundle) advanceClock(unixMS int64) {
	if now := time.UnixMilli(unixMS).UTC(); now.After(b.Ended) {
		if b.running {
			b.Wall += now.Sub(b.Ended)
		}
		b.Ended = now
	}
}

func (b *Bundle) room(name string) (int, error) {
	room := b.Tally.Room(name)
	if room < 0 {
		return 0, fmt.Errorf("no room line has stated the room %.80q", name)
	}
	return room, nil
}

func (l *reserveLine) apply(b *Bundle) error {
	room, err := b.room(l.Room)
	if err != nil {
		return err
	}
	if l.ID != b.reserved+1 || !validMS(l.BilledMS) {
		return errors.New("the reservation is out of order or out of range")
	}
	b.reserved++
	billed := time.Duration(l.BilledMS) * time.Millisecond
	b.reservations[l.ID] = reservation{room: room, billed: billed, cost: b.charge(room, billed)}
	return nil
}

// validMS bounds a stated duration, so that a sum of many cannot overflow.
func validMS(ms int64) bool { return ms >= 0 && ms <= 30*plan.MaxTimeMS }

func (b *Bundle) charge(room int, billed time.Duration) float64 {
	cost := float64(b.Tally.Rooms()[room].Cost(billed))
	b.Usage[room].Billed += billed
	b.Usage[room].CostUSD += cost
	return cost
}

// settle charges the time that was really billed, in place of the reservation id unless that is 0.
func (b *Bundle) settle(id, room int, billedMS int64) error {
	if !validMS(billedMS) {
		return errors.New("the billed time is out of range")
	}
	if id != 0 {
		held, ok := b.reservations[id]
		if !ok || held.room != room {
			return fmt.Errorf("the room has no open reservation %d", id)
		}
		delete(b.reservations, id)
		usage := &b.Usage[room]
		usage.Billed -= held.billed
		if usage.CostUSD -= held.cost; usage.Billed == 0 {
			usage.CostUSD = 0 // the subtraction may have left a rounding error
		}
	}
	b.charge(room, time.Duration(billedMS)*time.Millisecond)
	return nil
}

func (l *releaseLine) apply(b *Bundle) error {
	if l.Settles == 0 {
		return errors.New("the release names no reservation")
	}
	return b.settle(l.Settles, b.reservations[l.Settles].room, l.BilledMS)
}

func (l *pauseLine) apply(b *Bundle) error {
	if !slices.Contains([]grade.Cause{grade.CauseRoomFault, grade.CauseBudget, grade.CauseCancelled}, l.Cause) {
		return fmt.Errorf("%.40q is no cause for a pause", l.Cause)
	}
	b.advanceClock(l.UnixMS)
	b.running, b.Paused = false, l.Cause
	b.Tally.SetWaiting(l.Cause)
	return nil
}

func (l *checkpointLine) apply(b *Bundle) error {
	if l.Lines != b.Lines {
		return fmt.Errorf("the checkpoint covers %d lines, and %d come before it", l.Lines, b.Lines)
	}
	b.advanceClock(l.UnixMS)
	return nil
}

func (l *sealLine) apply(b *Bundle) error {
	counts, surprised := b.Tally.Counts(), len(b.Tally.Surprises()) > 0
	switch {
	case len(b.sessions) > 0:
		return fmt.Errorf("the batch is sealed with %d sessions that have no close", len(b.sessions))
	case l.Stopped != surprised:
		return errors.New("the seal and the controls differ on whether the batch had to stop")
	case !l.Stopped && !b.Tally.Settled():
		return fmt.Errorf("the batch is sealed, but %d trials lack the copies that the plan asks for",
			counts.Incomplete+b.Tally.ControlCounts().Incomplete-b.Tally.Unsupported())
	case !l.Stopped && len(b.Tally.Promoted()) > 0:
		return fmt.Errorf("the study is sealed before round %d, which its plan asks for", b.Plan.Rounds())
	case l.Counts != counts || l.Runs != b.Runs || l.StartedMS != b.Started.UnixMilli():
		return errors.New("the seal's counts are not those of the runs before it")
	}
	if len(l.Timestamp) > 0 {
		digest, err := l.stamped(b.format)
		if err != nil {
			return err
		}
		b.SealStamp = &Timestamp{l.Timestamp, digest}
	}
	b.advanceClock(l.EndedMS)
	b.Sealed, b.Stopped, b.running, b.Paused = true, l.Stopped, false, ""
	if l.Stopped {
		b.Tally.SetWaiting(grade.CauseCancelled)
	}
	return nil
}
