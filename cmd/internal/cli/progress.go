package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/sweep/plan"
)

// plainInterval is how often progress is logged where there is no terminal.
const plainInterval = 5 * time.Second

// A progressBar shows a batch's progress: as a bar on a terminal, and as plain lines otherwise.
type progressBar struct {
	console *Console
	// width is 0 where there is no terminal.
	width           int
	start, lastLine time.Time
	// before counts the trials that were done when this execution began.
	before               int
	draft, study, asJSON bool
	// last is the latest JSON line.
	last string
}

func newProgressBar(console *Console, done int, p *plan.Plan, asJSON bool) *progressBar {
	later, _ := p.LaterRounds()
	b := &progressBar{console: console, start: time.Now(), lastLine: time.Now(), before: done, draft: p.Agree.Draft(), study: later > 0 || p.IsDriven(), asJSON: asJSON}
	if file, ok := console.Err.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil {
			b.width = width
		}
	}
	return b
}

func (b *progressBar) show(p pool.Progress) {
	switch now := time.Now(); {
	case b.asJSON:
		line := fmt.Sprintf(`{"progress":{"round":%d,"trials":%d,"done":%d,"failed":%d,"disagreed":%d,"runs":%d,"cost_usd":%g}}`,
			p.Round, p.Trials, p.Trials-p.Incomplete, p.Failed, p.Disagreed, p.Runs, p.CostUSD)
		if line != b.last {
			b.last = line
			fmt.Fprintln(b.console, line)
		}
	case b.study && p.Incomplete == 0:
		b.clear() // between rounds, the terminal is the driving program's
	case b.width > 0:
		const cells = 20
		filled := cells * (p.Trials - p.Incomplete) / max(p.Trials, 1)
		line := "[" + strings.Repeat("#", filled) + strings.Repeat("-", cells-filled) + "] " + b.describe(p, now)
		b.console.setBar(line[:min(len(line), b.width-1)])
	case now.Sub(b.lastLine) >= plainInterval:
		b.lastLine = now
		b.console.Notice(b.describe(p, now))
	}
}

func (b *progressBar) describe(p pool.Progress, now time.Time) string {
	done := p.Trials - p.Incomplete
	rate := float64(done-b.before) / max(now.Sub(b.start).Seconds(), 0.001)
	text := fmt.Sprintf("%d/%d trials, %.0f/s", done, p.Trials, rate)
	if b.study {
		text = fmt.Sprintf("round %d, %s", p.Round, text)
	}
	if !b.draft {
		text += fmt.Sprintf(", %d mismatched", p.Disagreed)
	}
	if p.Failed > 0 {
		text += fmt.Sprintf(", %d failed", p.Failed)
	}
	if p.CostUSD > 0 {
		text += fmt.Sprintf(", $%.4f", p.CostUSD)
	}
	switch {
	case p.Waiting != "":
		text += ", waiting"
	case rate > 0:
		text += fmt.Sprintf(", %s left", time.Duration(float64(p.Incomplete)/rate+0.5)*time.Second)
	}
	return text
}

func (b *progressBar) clear() { b.console.setBar("") }
