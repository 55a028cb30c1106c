package analysis

import (
	"strings"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/internal/timestamp"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
)

// Proof is what a bundle holds beside its operator's signature. Whose keys and whose timestamps those are, only its reader can check.
type Proof struct {
	// Countersigned counts runs. Rooms is set if that is all that count, with a different key for each copy.
	Countersigned int
	Rooms         bool
	// Plan and Seal are nil unless there is a timestamp, and it is for that line.
	Plan, Seal *timestamp.Token
	// Caveats describe each of the two, if the bundle has anything of it.
	Caveats []Caveat
}

// ProofOf returns that of a bundle.
func ProofOf(b *bundle.Bundle) Proof {
	p := Proof{Countersigned: b.Countersigned, Plan: tokenOf(b.PlanStamp), Seal: tokenOf(b.SealStamp)}
	if b.Countersigned > 0 {
		doubt := b.CheckRoomKeys(func(*record.PublicKey) bool { return true })
		p.Rooms, p.Caveats = doubt == nil, append(p.Caveats, roomsCaveat(b, doubt))
	}
	if b.PlanStamp != nil || b.SealStamp != nil {
		p.Caveats = append(p.Caveats, p.timeCaveat(b))
	}
	return p
}

// Timed reports whether both the plan and the seal have their timestamps.
func (p Proof) Timed() bool { return p.Plan != nil && p.Seal != nil }

func tokenOf(stamp *bundle.Timestamp) *timestamp.Token {
	if stamp == nil {
		return nil
	}
	token, _ := timestamp.Open(stamp.Response, stamp.Of) // the caveat says that there is none
	return token
}

func roomsCaveat(b *bundle.Bundle, doubt error) Caveat {
	switch {
	case doubt != nil:
		return Caveat{"Only partly countersigned.", human.Capitalize(human.Long(doubt.Error())) + "."}
	case b.Plan.Agree.Draft():
		return Caveat{"The rooms countersigned.", "Each run that counts has its room’s own signature, but in a draft one room decides a trial."}
	}
	return Caveat{"The rooms countersigned.", "Each run that counts has its room’s own signature, and a trial’s copies have different keys."}
}

func (p Proof) timeCaveat(b *bundle.Bundle) Caveat {
	said := func(what string, stamp *bundle.Timestamp, token *timestamp.Token) string {
		switch {
		case stamp == nil:
			return "The " + what + " has no timestamp."
		case token == nil:
			return "The " + what + "’s timestamp is damaged, or is for something else."
		}
		return "The " + what + " existed by " + token.Time.Format(time.DateTime) + " UTC, says " + plain.Line(token.Signer, 100) + "."
	}
	title, details := "Timestamped.", []string{said("plan", b.PlanStamp, p.Plan), said("seal", b.SealStamp, p.Seal)}
	if !p.Timed() {
		title = "Only partly timestamped."
	}
	switch {
	case p.Plan == nil:
	case !p.Rooms:
		details = append(details, "That the runs came after the plan is the operator’s word.")
	case b.Reused > 0:
		details = append(details, "The rooms’ signatures show that the runs came after the plan, but for the reused ones.")
	default:
		details = append(details, "The rooms’ signatures show that the runs came after the plan.")
	}
	return Caveat{title, strings.Join(details, " ")}
}
