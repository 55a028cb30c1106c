package scoreboard_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestTrialPanelsInChromium(t *testing.T) {
	b := startBrowser(t)
	for name, test := range map[string]func(*testing.T, *browser){
		"Back brings no edit under the ticks":   backBringsNoEdit,
		"a check that throws verifies nothing":  aThrowVerifiesNothing,
		"an attempt is told from the harness":   anAttemptIsToldFromTheHarness,
		"differences are in plain words":        differencesAreInPlainWords,
		"causes fit a phone":                    causesFitAPhone,
		"a panel says where its runs come from": aPanelSaysWhereItsRunsComeFrom,
	} {
		t.Run(name, func(t *testing.T) { test(t, b) })
	}
}

func darkPhone() chromedp.Action[chromedp.Void] {
	return chromedp.Steps(chromedp.EmulateViewport(390, 800), chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
		})
		return err
	}))
}

// textsOf gives the text of each element, with its white space made single.
func textsOf(selector string) string {
	return fmt.Sprintf(`all(%q).map((found) => found.textContent.replace(/\s+/g, " ").trim())`, selector)
}

func backBringsNoEdit(t *testing.T, b *browser) {
	dir := b.publish(t, grid())
	must(t, os.WriteFile(filepath.Join(dir, "away.html"), []byte("<title>away</title>"), 0o600))
	tab := b.open(t, onDisk(dir))
	tab.wantState("check-verdict", "verified")
	const form = `all("#checker :is(select, textarea)").map((control) => control.value)`
	signed := eval[string](tab, `JSON.stringify(`+form+`)`)
	tab.do(chromedp.Focus(chromedp.CSS("#check-run")), chromedp.KeyEvent(kb.ArrowDown), chromedp.SendKeys(chromedp.CSS("#check-answer"), "forged"))
	tab.wantState("check-verdict", "failed")

	// A page from disk is loaded afresh on Back, and then the browser refills its form.
	tab.do(chromedp.Navigate(onDisk(dir)+"away.html"), chromedp.NavigateBack())
	tab.want(`document.readyState`, `"complete"`)
	tab.wantState("check-verdict", "verified")
	eval[bool](tab, `new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, 0, true)))`)
	if got := eval[string](tab, `JSON.stringify(`+form+`)`); got != signed {
		t.Errorf("the check passes beside %s", got)
	}
}

func aThrowVerifiesNothing(t *testing.T, b *browser) {
	tab := b.open(t, onDisk(b.publish(t, single())))
	tab.wantState("check-verdict", "verified")
	eval[bool](tab, `Object.assign(all("#check-receipt")[0], { value: '{"predicate":{"provider":{"base64":"!"}}}' }).dispatchEvent(new Event("input"))`)
	tab.wantState("check-verdict", "error")
	tab.want(`all("#checker")[0].innerText.includes("✓")`, `false`)
	tab.do(chromedp.Focus(chromedp.CSS("#check-reset")), chromedp.KeyEvent(kb.Enter))
	tab.wantState("check-verdict", "verified")
	tab.wantQuiet()
}

func anAttemptIsToldFromTheHarness(t *testing.T, b *browser) {
	batch := task()
	p := batch.Plan
	p.Task.Files = []plan.Source{{Name: "secret.txt", Digest: p.Sources.Add([]byte("the task's own"))}}
	p.Entries = []plan.Entry{bt.Attempt(p, "writer.jsonl", "sh solve.sh")}
	p.Entries[0].Calls = append([]plan.Template{{Kind: record.KindProject, Files: []plan.FileTemplate{
		{Path: "solve.sh", Parts: []plan.Part{{Text: "echo 42 <script>pwned = 1</script>"}}},
	}}}, p.Entries[0].Calls...)
	p.Controls = []plan.Control{{Entry: bt.Attempt(p, "reference.jsonl", "true"), MustPass: true}}
	tab := b.open(t, onDisk(b.publish(t, batch)), darkPhone())
	tab.want(textsOf("#trial-0 .harness :is(.role, .action)"),
		`["Set-up by fanseal, not by the agent","write secret.txt $ ./prepare","Collection by fanseal, not by the agent","read answer.txt"]`)
	tab.want(textsOf("#trial-0 .agent > :is(.label, pre)"), `["write solve.sh","written to solve.sh","echo 42 <script>pwned = 1</script>","$ sh solve.sh"]`)
	tab.want(`all("#attempts")[0].textContent.includes("the task's own")`, `false`)
	tab.want(textsOf("#attempts summary .what"), `["writer.jsonl","reference.jsonl control, must pass"]`)
	tab.wantQuiet()

	tab = b.open(t, onDisk(b.publish(t, live())))
	tab.want(textsOf("#trial-1 .agent .action"), `["$ echo two","$ echo three"]`)
}

// elevenTrials has two mismatches, in which one room prints 1 and the other 3.
func elevenTrials() bt.Batch {
	p := scoredPlan("eleven")
	p.CandidateAxes = []plan.Axis{bt.Axis("n", bt.Numbers(11)...)}
	return bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer {
		if ask.Trial > 8 && ask.Room == "goja" {
			return metrics(true, 3)
		}
		return metrics(true, 1)
	}}
}

func differencesAreInPlainWords(t *testing.T, b *browser) {
	tab := b.open(t, onDisk(b.publish(t, elevenTrials())))
	tab.want(textsOf("#matrix tbody tr:first-child td"), `["–","9 of 11 agree 2 differ"]`)
	tab.want(`all("#trial-10")[0].textContent.match(/one has.*/)[0]`, `"one has 1 and the other 3: 2 apart."`)

	const link = "#trial-9 .owner a"
	tab.do(chromedp.Focus(chromedp.CSS("#trial-9 .scroll")), chromedp.KeyEvent(kb.Tab))
	tab.want(`[document.activeElement === all("`+link+`")[0], getComputedStyle(document.activeElement).outlineStyle]`, `[true,"solid"]`)
	tab.do(chromedp.KeyEvent(kb.Enter))
	tab.want(`[location.hash.slice(1).split("&").sort(), all("#candidate")[0].open]`, `[["candidate=9","trial=9"],true]`)
}

func causesFitAPhone(t *testing.T, b *browser) {
	batch := grid()
	answer := batch.Answer
	batch.Answer = func(ask bt.Ask) bt.Answer {
		if ask.Trial == 3 {
			return metrics(true, ask.Attempt)
		}
		made := answer(ask)
		made.CPU = 1_234_000
		return made
	}
	tab := b.open(t, onDisk(b.publish(t, batch)), darkPhone())
	eval[bool](tab, `all("details").every((trial) => (trial.open = true))`)
	tab.want(textsOf("#mismatches .causes code")+`.includes("nondeterministic")`, `true`)
	tab.want(`all(":is(#failures, #agreement) :is(th, td, summary code)").filter((cell) => cell.getBoundingClientRect().right > 390 - 15).map((cell) => cell.textContent)`, `[]`)
}

func aPanelSaysWhereItsRunsComeFrom(t *testing.T, b *browser) {
	old, store := write(t, elevenTrials()), bundle.Folder(t.TempDir())
	w, err := bundle.Create(t.Context(), store, bt.Key(t), record.NewBatchID(), old.Plan, bundle.Terms{})
	must(t, err)
	for _, room := range old.Tally.Rooms() {
		must(t, w.AddRoom(room, ""))
	}
	must(t, w.Redo(10, grade.CauseTimeout))
	for trial := range old.Trials() {
		runs, err := old.RunsFor(t.Context(), trial)
		must(t, err)
		must(t, w.Reuse(trial, old, runs))
	}
	must(t, errors.Join(w.Seal(), w.Close(t.Context())))
	again, err := bundle.Read(t.Context(), bundle.InStore(store), nil)
	must(t, err)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "index.html"), []byte(render(t, page, again)), 0o600))

	tab := b.open(t, onDisk(dir))
	tab.want(textsOf("#agreement summary .what"), `["n=9 reused","n=10 reused redone"]`)
	tab.want(textsOf("#trial-10 .body > p")+`.slice(0, 2)`,
		`["All 4 runs were reused from batch 0123456789abcdef.","It was redone: the operator set aside 1 earlier result (timeout)."]`)
}
