package scoreboard

import (
	"context"
	"encoding/json"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/export"
	"github.com/fanseal/fanseal/scoreboard/internal/page"
)

// A Follower keeps the scores of a batch while it runs.
type Follower struct {
	bundle  *bundle.Bundle
	metrics *analysis.Metrics
}

// Follow reads the runs that the bundle has so far. Each later one must be added.
func Follow(ctx context.Context, b *bundle.Bundle) (*Follower, error) {
	metrics, err := analysis.ReadMetrics(ctx, b)
	return &Follower{b, metrics}, err
}

// Add takes the bundle's newest run.
func (f *Follower) Add(run *bundle.Run) { f.metrics.Add(run) }

// Candidates returns the objects that [JSON] has for these candidates, in the order given.
func (f *Follower) Candidates(candidates []int) ([]json.RawMessage, error) {
	return export.Candidates(analysis.NewRanking(f.bundle, f.metrics), candidates)
}

// A Status is what a server says of a page that it keeps up to date. A page
// with [Options.Following] asks for it as JSON, at status?version=VERSION.
type Status struct {
	// Version names the newest page. It is empty while there is none.
	Version string `json:"version"`
	Title   string `json:"title"`
	Detail  string `json:"detail"`
	// Alarm marks trouble, and Final a version that will be the last.
	Alarm bool `json:"alarm"`
	Final bool `json:"final"`
}

// Announce returns a page that was written with [Options.Following], with the
// status at its top. For nil it returns a page that has only the status.
func (s Status) Announce(html []byte) ([]byte, error) { return page.Announce(html, page.Status(s)) }
