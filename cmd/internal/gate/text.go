package gate

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A style is how the report's parts are marked up. Each format string takes escaped text.
type style struct {
	title, heading, bullet string
	escape                 func(string) string
}

const maxTextBytes = 500

func oneLine(text string) string { return plain.Line(text, maxTextBytes) }

// markdownEscaper disables Markdown and HTML, and the mentions, links and maths that sites such as GitHub add.
var markdownEscaper = func() *strings.Replacer {
	pairs := []string{"&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@&#8203;", "://", ":&#8203;//", "www.", "www&#8203;."}
	for _, c := range "\\`*_[]!|~#$" {
		pairs = append(pairs, string(c), `\`+string(c))
	}
	return strings.NewReplacer(pairs...)
}()

// Text writes the result for a terminal.
func (r *Result) Text(w io.Writer) error {
	return r.write(w, style{title: "%s\n", heading: "\n%s:\n", bullet: "  %s\n", escape: oneLine})
}

// Markdown writes the result for a job summary.
func (r *Result) Markdown(w io.Writer) error {
	return r.write(w, style{title: "## %s\n\n", heading: "\n### %s\n\n", bullet: "- %s\n", escape: func(text string) string {
		return markdownEscaper.Replace(oneLine(text))
	}})
}

func (r *Result) write(w io.Writer, s style) error {
	var out strings.Builder
	line := func(format, text string) { fmt.Fprintf(&out, format, s.escape(text)) }
	b, counts := r.batch, r.batch.Tally.Counts()
	colour := "Green"
	if len(r.Problems) > 0 {
		colour = "Red"
	}
	line(s.title, colour+": "+b.Plan.Name)
	line("%s\n", fmt.Sprintf("Batch %s, signed by %s: %s, %d incomplete; %s.", b.Batch, b.Key.ID().Short(), r.verdicts(), counts.Incomplete, plain.Count(b.Runs, "run")))
	if r.byMetrics() && !b.Plan.Agree.Draft() {
		line("%s\n", fmt.Sprintf("The sweep compares %s. Trials that agreed only so: %d.", describeRule(b.Plan.Agree), counts.Approximate))
	}
	if old := r.baseline; old != nil {
		line("%s\n", fmt.Sprintf("Baseline: batch %s, signed by %s.", old.Batch, old.Key.ID().Short()))
	}
	list := func(heading string, texts []string) {
		if len(texts) > 0 {
			line(s.heading, heading)
		}
		for _, text := range texts {
			line(s.bullet, text)
		}
	}
	list("Why it is red", r.Problems)
	for c := mismatch; c < categories; c++ {
		section := r.sections[c]
		list(fmt.Sprintf("%s (%d)", r.title(c), section.count), section.lines)
		if more := section.count - len(section.lines); more > 0 {
			line(s.bullet, fmt.Sprintf("and %d more", more))
		}
	}
	heading := "Best candidates"
	if metric := b.Plan.Scoring.Metric; metric.Name != "" {
		heading += fmt.Sprintf(" (the %s %s is best)", map[plan.Goal]string{plan.Maximize: "highest", plan.Minimize: "lowest"}[metric.Goal], metric.Name)
	}
	list(heading, r.best())
	list("By "+r.options.Label, r.options.Groups)
	list("Notes", r.notes)
	_, err := io.WriteString(w, out.String())
	return err
}

// verdicts counts the trials that finished.
func (r *Result) verdicts() string {
	c := r.batch.Tally.Counts()
	if r.batch.Plan.Agree.Draft() {
		return fmt.Sprintf("a draft, with %d of %d trials unchecked, %d failed", c.Unchecked, c.Trials, c.Failed)
	}
	return fmt.Sprintf("%d of %d trials agreed (%d across engines), %d failed, %d disagreed", c.Agreed, c.Trials, c.CrossEngine, c.Failed, c.Disagreed)
}

// best describes the top of the ranking, if the sweep scores. A suite's trials are not ranked.
func (r *Result) best() []string {
	const shown = 5
	p := r.batch.Plan
	if p.Suite != nil || p.Scoring.Pass == "" && p.Scoring.Metric.Name == "" {
		return nil
	}
	var lines []string
	for i, standing := range r.batch.Tally.Standings() {
		if standing.Rank == 0 || i == shown {
			break
		}
		text := fmt.Sprintf("rank %d: %s - passed %d of %d", standing.Rank,
			plain.Clip(cmp.Or(describe(p.CandidateParams(standing.Candidate)), "the program"), maxTextBytes/2), standing.Passed, p.Reach(standing.Candidate).Trials)
		if standing.HasMetric {
			text += fmt.Sprintf(", %s %.6g", p.Scoring.Metric.Name, standing.Metric)
		}
		lines = append(lines, text)
	}
	return lines
}
