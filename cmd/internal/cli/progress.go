package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/fanseal/fanseal/pool"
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
	before int
	draft  bool
}

func newProgressBar(console *Console, done int, draft bool) *progressBar {
	b := &progressBar{console: console, start: time.Now(), lastLine: time.Now(), before: done, draft: draft}
	if file, ok := console.Err.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil {
			b.width = width
		}
	}
	return b
}

func (b *progressBar) show(p pool.Progress) {
	now := time.Now()
	if b.width > 0 {
		const cells = 20
		filled := cells * (p.Trials - p.Incomplete) / max(p.Trials, 1)
		line := "[" + strings.Repeat("#", filled) + strings.Repeat("-", cells-filled) + "] " + b.describe(p, now)
		b.console.setBar(line[:min(len(line), b.width-1)])
	} else if now.Sub(b.lastLine) >= plainInterval {
		b.lastLine = now
		b.console.Notice(b.describe(p, now))
	}
}

func (b *progressBar) describe(p pool.Progress, now time.Time) string {
	done := p.Trials - p.Incomplete
	rate := float64(done-b.before) / max(now.Sub(b.start).Seconds(), 0.001)
	text := fmt.Sprintf("%d/%d trials, %.0f/s", done, p.Trials, rate)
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
