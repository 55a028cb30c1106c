package scoreboard_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const sheetNames = `all("#sheet tbody th").map((cell) => cell.firstChild.textContent.trim())`

func aCellOpensItsSamples(t *testing.T, b *browser) {
	tab := b.open(t, onDisk(b.publish(t, samples())))
	tab.choose("#kind", "solved by some (2)")
	tab.want(sheetNames, `["p0","p4"]`)
	tab.choose("#kind", "every problem")
	tab.do(chromedp.Click(chromedp.CSS(`#sheet a[href="#trial=6"]`)))
	tab.wantText("#candidate", "p1 · small", "1 of 2 samples passed", "Sample 1 · trial 6", "failed: exit", `// "p1 small #1"`, "Traceback: line 2 NameError: no x")
	tab.do(chromedp.Click(chromedp.CSS("#open-trial-5")))
	tab.wantText("#candidate-trial", "Sample 0 · trial 5 passed", "[1, 2]")
	tab.do(chromedp.KeyEvent(kb.Escape))
	tab.want(`[location.hash, `+candidateIsOpen+`]`, `["",false]`)
	tab.goTo("trial=39")
	tab.wantText("#candidate", "p5 · solution", "did not pass", "a wrong value in call 3", "tests and solutions are not on this page")
	tab.goTo("trial=54")
	tab.wantText("#candidate", "no details of trial 54")
	tab.wantQuiet()

	tab = b.open(t, onDisk(b.publish(t, systems())))
	tab.goTo("trial=3")
	tab.wantText("#candidate", "sort · agent", "A separate verifier", "$ make sort", "call 6, tests:", "test_order FAILED")
	tab.wantQuiet()
}

func aFolderFiltersRowsThatWereLeftOut(t *testing.T, b *browser) {
	tab := b.open(t, onDisk(b.publish(t, engines(730))))
	tab.want(`all("#sheet tbody tr").length`, `500`)
	tab.do(chromedp.Click(chromedp.CSS(`[data-filter="test/Array/map/"]`)))
	tab.wantText("#filtered", "511 of 511 match.")
	tab.do(chromedp.Click(chromedp.CSS("#more")))
	tab.want(`all("#sheet tbody tr").length`, `511`)
	tab.goTo("filter=case-724+strict")
	tab.want(sheetNames, `["test/Array/map/case-724.js"]`)
	tab.do(chromedp.Click(chromedp.CSS("#sheet tbody a")))
	tab.wantText("#candidate", "strict · trial 1449", "incomplete: unsupported", "goja and quickjs declined: it has no modules")
	tab.wantQuiet()
}

func aHostileSuiteStaysText(t *testing.T, b *browser) {
	for _, entrants := range [][]string{nil, {attack, "solution"}} {
		tab := b.open(t, onDisk(b.publish(t, hostileSuite(entrants...))))
		tab.goTo("trial=1")
		for _, part := range []string{"#results", "#sheet", "#flaws", "#method", "#candidate-name", ".why", ".run"} {
			tab.wantText(part, "<img src=x onerror=pwned=1>")
		}
		tab.wantQuiet()
	}
}
