// Package scoreboard turns a bundle into what people read.
//
//   - [Site] writes the scoreboard with each candidate's details, and [CheckSite] verifies a published one.
//   - [Page] and [CheckPage] do the same for one HTML file, without the details.
//   - [JSON], [JSONL] and [CSV] export the results for other programs.
//   - [Summary], [Advice] and [Show] print the batch, or one trial, on a terminal.
//   - [Follow] keeps the scores of a batch that is running, and [History] indexes nightly ones.
//
// Each takes a bundle that [bundle.Read] returned, and writes the same bytes on
// every platform. Most read its runs once more, and again only to locate a
// difference in files that are stored with other runs. Users' text stays text: it
// cannot run in a browser or a spreadsheet, or control a terminal.
package scoreboard

import (
	"context"
	"io"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/scoreboard/internal/export"
	"github.com/fanseal/fanseal/scoreboard/internal/page"
	"github.com/fanseal/fanseal/scoreboard/internal/terminal"
	"github.com/fanseal/fanseal/sweep/plan"
)

// ChartsFile is the name under which the page looks for ECharts beside itself.
// Without it the page keeps its tables and its static charts.
const ChartsFile = "echarts.min.js"

// ErrOtherRenderer means that another version of the renderer wrote a page, so
// [CheckPage] cannot tell whether it is genuine.
var ErrOtherRenderer = page.ErrOtherRenderer

// Options are the choices that a page records. Its methods apply them to the exports.
type Options struct {
	// Group is the label by which candidates are grouped. A page's default is
	// the first label, and an export's is to have no groups.
	Group string
	// Metric and Goal rank the candidates by another rule than the plan's, and the result says so.
	// Either may be empty, to take the sweep's own.
	Metric string
	Goal   plan.Goal
	// Published makes the page link to bundle.jsonl.gz and harness.pub beside it.
	Published bool
	// Following is for a page that a server keeps up to date. [CheckPage] does not accept it.
	Following bool
}

// DetailsFolder holds, beside the page, the files that it loads on demand.
const DetailsFolder = page.DetailsFolder

// IsDetails reports whether [Site] gives such a name to a file of details, for any bundle.
func IsDetails(name string) bool { return page.IsDetails(name) }

// Site passes each file of the scoreboard to write, which may keep it: those that the page loads on
// demand, and then index.html. Names have forward slashes. docs/scoreboard.md says what the files disclose.
func Site(ctx context.Context, b *bundle.Bundle, options Options, write func(name string, content []byte) error) error {
	return page.Site(ctx, b, page.Options(options), write)
}

// export writes one of the exports under the options.
func (o Options) export(ctx context.Context, w io.Writer, b *bundle.Bundle, write func(context.Context, io.Writer, *bundle.Bundle, string) error) error {
	b, err := analysis.Rerank(ctx, b, o.Metric, o.Goal)
	if err != nil {
		return err
	}
	return write(ctx, w, b, o.Group)
}

// Page writes the scoreboard as one HTML file of under 5 MB, without details. Its bytes
// depend only on the bundle's lines and the options.
func Page(ctx context.Context, w io.Writer, b *bundle.Bundle, options Options) error {
	return page.Write(ctx, w, b, page.Options(options))
}

// CheckPage returns an error unless html is, to the byte, the page that [Page] or [Site]
// writes for the bundle with the options that the page records. For a page from another
// version of the renderer the error wraps [ErrOtherRenderer].
func CheckPage(ctx context.Context, b *bundle.Bundle, html []byte) error {
	return page.Check(ctx, b, html, nil)
}

// CheckSite is [CheckPage], and also checks each file of details that the page can load.
// read is given their names as [Site] has them, and the error names those that are missing or differ.
func CheckSite(ctx context.Context, b *bundle.Bundle, html []byte, read func(name string) ([]byte, error)) error {
	return page.Check(ctx, b, html, read)
}

// JSON writes the batch as one object: its totals, its candidates best first, its rooms,
// and a suite's leaderboard. docs/scoreboard.md lists the fields.
func JSON(ctx context.Context, w io.Writer, b *bundle.Bundle) error {
	return export.JSON(ctx, w, b, "")
}

// JSON is the function [JSON] under the options.
func (o Options) JSON(ctx context.Context, w io.Writer, b *bundle.Bundle) error {
	return o.export(ctx, w, b, export.JSON)
}

// JSONL writes a line for each trial in plan order, leaving out the controls'
// trials. docs/scoreboard.md lists the fields.
func JSONL(ctx context.Context, w io.Writer, b *bundle.Bundle) error {
	return export.JSONL(ctx, w, b, "")
}

// JSONL is the function [JSONL] under the options.
func (o Options) JSONL(ctx context.Context, w io.Writer, b *bundle.Bundle) error {
	return o.export(ctx, w, b, export.JSONL)
}

// CSV writes the ranking, best first, with a column for each parameter and
// label. Text that a spreadsheet would take for a formula gets a ' in front.
// For a suite it writes the leaderboard or, if that has no entrants, each trial's result in each room.
func CSV(ctx context.Context, w io.Writer, b *bundle.Bundle) error { return export.CSV(ctx, w, b, "") }

// CSV is the function [CSV] under the options.
func (o Options) CSV(ctx context.Context, w io.Writer, b *bundle.Bundle) error {
	return o.export(ctx, w, b, export.CSV)
}

// Groups describes each group in a line of plain text, best first.
func (o Options) Groups(b *bundle.Bundle) ([]string, error) { return terminal.Groups(b, o.Group) }

// Summary writes a few lines for a terminal: the result, the counts, and
// whatever needs attention. It does not read the runs again.
func Summary(w io.Writer, b *bundle.Bundle) error { return terminal.Summary(w, b) }

// Advice writes what only the runs can add to a [Summary]: where the first mismatches
// differ, the change to the sweep that would end them, and outputs that matched no file.
// For a suite it adds each room's own results, and why problems are broken or unsupported.
// It reads a bounded number of mismatches, and writes nothing if all is well.
func Advice(ctx context.Context, w io.Writer, b *bundle.Bundle) error {
	return terminal.Advice(ctx, w, b)
}

// Differences says in a line, for each of these mismatched trials, where its copies differ and what
// would end that. A trial is left out if there is nothing to add to its cause.
func Differences(ctx context.Context, b *bundle.Bundle, trials []int) (map[int]string, error) {
	return terminal.Differences(ctx, b, trials)
}

// Outputs calls visit, in plan order, for each wanted trial that has output files. They are those of the
// copy that scored, or else of the first that succeeded, and have a digest and a size but no content.
// A nil wanted accepts all.
func Outputs(ctx context.Context, b *bundle.Bundle, wanted func(trial int) bool, visit func(trial int, room string, files []record.File) error) error {
	keep := func(run *bundle.Run) *analysis.Success { return analysis.SuccessOf(b, run) }
	return bundle.ByTrial(ctx, b, wanted, keep, func(trial int, runs []*analysis.Success) error {
		if first, _ := analysis.Scored(b.Plan, runs); first >= 0 && len(runs[first].Files) > 0 {
			return visit(trial, runs[first].Room, runs[first].Files)
		}
		return nil
	})
}

// Show writes one trial for a terminal: its parameters and verdict, every run
// with its output, and for a mismatch where the copies first differ. bundleArg
// names the bundle in the commands that it suggests.
func Show(ctx context.Context, w io.Writer, b *bundle.Bundle, trial int, bundleArg string) error {
	return terminal.Show(ctx, w, b, trial, bundleArg)
}
