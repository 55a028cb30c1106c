package scoreboard

import (
	"io"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/scoreboard/internal/page"
)

type (
	// A Series is one sweep's nights, oldest first, with the differences among them.
	Series = page.Series
	// A Night is the few figures that a history keeps of a batch.
	Night = page.Night
	// A Difference is some trials that went wrong in one way on the same night, and ended alike.
	Difference = page.Difference
	// A ListedTrial is one of the trials of a [Difference].
	ListedTrial = page.ListedTrial
)

// NightOf sums up a batch whose own scoreboard is at link. It keeps nothing of the bundle.
func NightOf(b *bundle.Bundle, link string) *Night { return page.NightOf(b, link) }

// History writes the index of some nightly batches as one HTML file, which has no script. notes go at its end.
// There must be a series, and each must have a night.
func History(w io.Writer, series []*Series, notes []string) error {
	return page.History(w, series, notes)
}

// IsHistory reports whether [History] wrote the page.
func IsHistory(html []byte) bool { return page.IsHistory(html) }
