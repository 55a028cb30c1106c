package scoreboard_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/fanseal/fanseal/grade"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/scoreboard"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestDetailsInChromium(t *testing.T) {
	b := startBrowser(t)
	for name, test := range map[string]func(*testing.T, *browser){
		"a candidate opens by keyboard":     candidateOpensByKeyboard,
		"outputs are shown and stay inert":  outputsStayInert,
		"two candidates stand side by side": candidatesSideBySide,
		"a finalist shows all its rounds":   finalistShowsAllRounds,
		"served details are checked":        servedDetailsAreChecked,
		"a page alone is usable":            pageAloneIsUsable,
		"any metric ranks":                  anyMetricRanks,
		"the filter reads what people type": filterReadsWhatPeopleType,
		"the filter is applied after Back":  filterIsAppliedAfterBack,
		"rows that were left out are found": leftOutRowsAreFound,
		"sixteen tie":                       sixteenTie,
		"nothing hides on a phone":          nothingHidesOnAPhone,
		"hostile details stay text":         hostileDetailsStayText,
		"a cell opens its samples":          aCellOpensItsSamples,
		"a folder filters all the trials":   aFolderFiltersRowsThatWereLeftOut,
		"a hostile suite stays text":        aHostileSuiteStaysText,
		"the bundle and the key are linked": pageLinksToBundleAndKey,
	} {
		t.Run(name, func(t *testing.T) { test(t, b) })
	}
}

const (
	shownCandidates = `all("#ranking tbody tr").map((row) => +row.id.split("=")[1])`
	candidateIsOpen = `all("#candidate")[0].open`
)

func (b *tab) goTo(fragment string) {
	b.t.Helper()
	eval[bool](b, `(location.hash = `+bt.Quote(fragment)+`, true)`)
}

func (b *tab) goBack() {
	b.t.Helper()
	eval[bool](b, `(history.back(), true)`)
}

// wantText waits until an element shows each of the texts. Any white space counts as one space.
func (b *tab) wantText(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.want(`((shown) => shown?.includes(`+bt.Quote(text)+`) || shown)(all("`+selector+`")[0]?.innerText.replace(/\s+/g, " "))`, `true`)
	}
}

func (b *tab) choose(selector, label string) {
	b.t.Helper()
	eval[bool](b, `all("`+selector+`").every((list) => {
		list.value = [...list.options].find((option) => option.text === `+bt.Quote(label)+`).value;
		return list.dispatchEvent(new Event("change"));
	})`)
}

func candidateOpensByKeyboard(t *testing.T, b *browser) {
	tab := b.open(t, onDisk(b.publish(t, folder())))
	tab.goTo("filter=large")
	tab.want(shownCandidates, `[1,2]`)
	tab.do(chromedp.Focus(chromedp.CSS(`#ranking .scroll`)), chromedp.Focus(chromedp.CSS(`#ranking a[href="#candidate=1"]`)), chromedp.KeyEvent(kb.Enter))
	tab.wantText("#candidate", "lqr.js", "model (label) large", "2 angle=0.1 passed 2", `{"ok":true,"cost":0}`, "checker:",
		"report BUNDLE -replay -trial 2", "Every candidate runs with: trial.js")
	tab.want(`[location.hash, all("#candidate .code samp")[0].innerText.includes("lqr.js")]`, `["#filter=large&candidate=1",true]`)

	tab.do(chromedp.Focus(chromedp.CSS("#open-trial-2")), chromedp.KeyEvent(kb.Tab))
	tab.want(`[document.activeElement.id, getComputedStyle(document.activeElement).outlineStyle]`, `["open-trial-3","solid"]`)
	tab.do(chromedp.KeyEvent(kb.Enter))
	tab.wantText("#candidate-trial", "Trial 3 · angle=0.2", "-replay -trial 3")
	tab.do(chromedp.Reload())
	tab.wantText("#candidate-trial", "Trial 3 · angle=0.2")
	tab.goBack()
	tab.wantText("#candidate-trial", "Trial 2 · angle=0.1")
	tab.goBack()
	tab.want(`[`+candidateIsOpen+`, `+shownCandidates+`]`, `[false,[1,2]]`)

	tab.do(chromedp.Focus(chromedp.CSS(`#ranking a[href="#candidate=2"]`)), chromedp.KeyEvent(kb.Enter))
	tab.wantText("#candidate-name", "pd.js")
	tab.do(chromedp.KeyEvent(kb.Escape))
	tab.want(`[`+candidateIsOpen+`, location.hash, document.activeElement.hash]`, `[false,"#filter=large","#candidate=2"]`)

	for fragment, text := range map[string]string{
		"candidate=4": "control must pass", "candidate=3": "failed: timeout", "candidate=6": "no candidate 6", "candidate=-1": "no candidate -1",
		"candidate=1&trial=0": "Trial 0 is not in this list",
	} {
		tab.goTo(fragment)
		tab.wantText("#candidate", text)
	}
	tab.wantQuiet()
}

func outputsStayInert(t *testing.T, b *browser) {
	var reached atomic.Int32
	listener := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer listener.Close()
	tab := b.open(t, onDisk(b.publish(t, rich(listener.URL))))
	tab.do(chromedp.Click(chromedp.CSS(`#ranking tbody tr:nth-child(2) td.rank`)))
	tab.wantText("#candidate", "optimizer.lr 0.0031622776601683794", "epoch 3 done", "eval.loss 4 values, ending at 1", "out/raw.bin 2 bytes", "-extract outputs -trial 3")
	tab.want(`all("#candidate polyline").map((line) => line.points.length)`, `[4]`)
	tab.want(`all("#candidate img").map((image) => [image.src.slice(0, 15), image.naturalWidth])`, `[["data:image/png;",40]]`)
	tab.want(`[...all("#candidate canvas")[0].getContext("2d").getImageData(800, 400, 1, 1).data]`, `[204,0,0,255]`)
	tab.do(chromedp.Click(chromedp.CSS("#candidate-trial summary")))
	tab.wantText("#candidate-trial details", "<script>top.pwned=1")
	// Nothing that could be opened or saved has the markup.
	tab.want(`all("#candidate :is(iframe, object, embed, script, image, a:not([href^='#']))").length`, `0`)
	if reached.Load() > 0 {
		t.Errorf("%d requests got through", reached.Load())
	}
	tab.wantQuiet()
}

func candidatesSideBySide(t *testing.T, b *browser) {
	tab := b.open(t, onDisk(b.publish(t, rich("away"))))
	tab.goTo("candidate=0")
	tab.wantText("#candidate", "epoch 0 done")
	tab.choose("#candidate-versus", "optimizer.lr=0.1, optimizer.name=sgd, kd=30")
	tab.wantText("#candidate", "mean steps 2,500 800", "epoch 0 done", "epoch 9 done")
	tab.want(`all("#candidate .facts-of")[1].innerText.includes("optimizer.eps") && [...all("#candidate .facts-of")[1].querySelectorAll(".differs th")].map((name) => name.innerText)`,
		`["optimizer.lr","optimizer.name","kd"]`)
	tab.do(chromedp.Click(chromedp.CSS("#open-trial-10")))
	tab.wantText("#candidate-trial", "epoch 1 done", "it diverged")
	tab.want(`[location.hash, new Set(all("#candidate .trial").map((side) => side.offsetTop)).size]`, `["#candidate=0&versus=3&trial=10",1]`)
	tab.wantQuiet()
}

func finalistShowsAllRounds(t *testing.T, b *browser) {
	p := scoredPlan("confirmed")
	p.CandidateAxes, p.Seeds = []plan.Axis{bt.Axis("n", bt.Numbers(3)...)}, bt.Numbers(2)
	p.Search = &plan.Search{Confirm: plan.Confirm{Top: 1, Seeds: []string{"7", "8"}}}
	batch := write(t, bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer { return metrics(true, 100-10*whole(ask, "n")+whole(ask, "seed")) }})
	batch.Redone = map[int][]grade.Cause{5: {grade.CauseTimeout}}
	tab := b.open(t, onDisk(b.publishAs(t, batch, scoreboard.Options{})))
	tab.goTo("candidate=2")
	tab.wantText("#candidate", "4 0 seed=0 passed 80 5 0 seed=1 passed, redone after timeout 81 6 1 seed=7 passed 87 7 1 seed=8 passed 88",
		"ranked on the trials from 6 on", "Trial 6 · seed=7")
	tab.wantQuiet()
}

func servedDetailsAreChecked(t *testing.T, b *browser) {
	dir := b.publish(t, grid())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if text, err := os.ReadFile(filepath.Join(dir, strings.TrimPrefix(r.URL.Path, "/some/folder/"))); err == nil {
			fmt.Fprintf(w, "%s", text)
		}
	}))
	defer server.Close()
	tab := b.open(t, server.URL+"/some/folder/")
	tab.goTo("candidate=3")
	tab.wantText("#candidate", `{"ok":true,"cost":0}`)
	tab.wantQuiet()

	names, err := filepath.Glob(filepath.Join(dir, scoreboard.DetailsFolder, "*"))
	must(t, err)
	for _, name := range names {
		must(t, os.WriteFile(name, []byte("window.pwned = 1;"), 0o600))
	}
	tab.do(chromedp.Reload())
	tab.wantText("#candidate", "is not the file that the page was written with")
	tab.want(`"pwned" in window`, `false`)
}

// publishAlone writes a page without details.
func (b *browser) publishAlone(t *testing.T, batch bt.Batch) (dir string) {
	t.Helper()
	dir = t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "index.html"), []byte(render(t, page, write(t, batch))), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, scoreboard.ChartsFile), b.echarts, 0o600))
	return dir
}

func pageAloneIsUsable(t *testing.T, b *browser) {
	tab := b.open(t, onDisk(b.publishAlone(t, grid())))
	tab.goTo("candidate=3&versus=4")
	tab.wantText("#candidate", "kp=10, kd=0 kp=10, kd=1", "mean cost 1 2", "written without its details")
	tab.wantQuiet()
}

func anyMetricRanks(t *testing.T, b *browser) {
	const places = `all("#ranking td.place").map((cell) => +cell.textContent)`
	tab := b.open(t, onDisk(b.publish(t, rich("away"))))
	tab.wantText("#ranking table", "rank optimizer.lr optimizer.name kd passed mean cost 95% interval Pareto mean steps", "1 -1.484 to 3.484 Pareto 2,500")
	tab.want(`all("#ranking td.flag").map((cell) => cell.textContent)`, `["Pareto","Pareto","",""]`) // the last has the fewest steps, but a failed trial
	tab.want(`all("#ranking .range line").map((line) => line.getBBox().width > 3)`, `[true,true,true,true]`)
	tab.want(`all("#unplanned")[0].checkVisibility()`, `false`)
	tab.choose("#rank-by", "mean steps, lowest first")
	tab.want(`[`+shownCandidates+`, `+places+`]`, `[[3,1,2,0],[1,2,2,4]]`)
	tab.wantText("#unplanned", "This is not the planned rule.", "-metric steps -goal minimize")
	tab.do(chromedp.Focus(chromedp.CSS(`th[data-word="steps"] button`)), chromedp.KeyEvent(kb.Enter), chromedp.Reload())
	tab.want(`[`+shownCandidates+`, `+places+`]`, `[[0,1,2,3],[1,2,2,4]]`)
	tab.wantText("#unplanned", "-goal maximize")
	tab.choose("#rank-by", "the planned rule")
	tab.want(`[all("#unplanned")[0].checkVisibility(), `+places+`]`, `[false,[]]`)
	tab.wantQuiet()
}

func filterReadsWhatPeopleType(t *testing.T, b *browser) {
	tab := b.open(t, onDisk(b.publish(t, rich("away"))))
	for _, c := range []struct{ filter, rows, says string }{
		{"mean cost<12", `[0,1]`, "2 of 4 rows match"},
		{"steps>1,900", `[0]`, "1 of 4"},
		{"Mean Steps = 1,900 kd=30", `[1]`, "1 of 4"},
		{"lr=0.1,kd=10", `[2]`, "1 of 4"},
		{"steps<=1,900,kd=30", `[1,3]`, "2 of 4"},
		{"optimizer.lr=0.0031622776601683794, kd=30", `[1]`, "1 of 4"},
		{"optimizer.lr=0.00316228, optimizer.name=adam w, kd=10: 3 of 3 passed, mean cost 1", `[0]`, "1 of 4"},
		{"name=adam w", `[0,1]`, "2 of 4"},
		{"kd!=10 exit", `[3]`, "1 of 4"},
		{"speed>3 kd=10", `[0,2]`, "No column is called “speed”, so that is ignored. The columns are: rank, optimizer.lr,"},
		{"kd>many", `[0,1,2,3]`, "“many” is not a number"},
		{"kd=11", `[]`, "0 of 4"},
	} {
		tab.goTo("filter=" + url.QueryEscape(c.filter))
		tab.want(`[all("#filter")[0].value, `+shownCandidates+`]`, `["`+c.filter+`",`+c.rows+`]`)
		tab.wantText("#filtered", c.says)
	}
	// Whatever is typed, in whatever state of completion, nothing throws.
	eval[bool](tab, `(() => {
		const parts = ["kd", "mean cost", "=", "<", "!=", ",", " ", '"', ":", "1,900", "0.1234", "1.0e999", "(", "\\", "sgd"];
		for (let i = 0, seed = 1; i < 150; i++) {
			all("#filter")[0].value = Array.from({ length: i % 7 }, () => parts[(seed = (seed * 48271) % 2147483647) % parts.length]).join("");
			all("#filter")[0].dispatchEvent(new Event("input"));
		}
		return true;
	})()`)
	tab.wantQuiet()
}

func filterIsAppliedAfterBack(t *testing.T, b *browser) {
	dir := b.publish(t, grid())
	must(t, os.WriteFile(filepath.Join(dir, "away.html"), []byte("<p>away"), 0o600))
	tab := b.open(t, onDisk(dir))
	tab.do(chromedp.SendKeys(chromedp.CSS("#filter"), "kp=20,kd=1"))
	tab.want(shownCandidates, `[7]`)
	tab.do(chromedp.Navigate(onDisk(dir)+"away.html"), chromedp.NavigateBack())
	tab.want(`[all("#filter")[0]?.value, `+shownCandidates+`]`, `["kp=20,kd=1",[7]]`)
	tab.goBack()
	tab.want(`[all("#filter")[0].value, `+shownCandidates+`.length]`, `["",12]`)
}

func leftOutRowsAreFound(t *testing.T, b *browser) {
	p := scoredPlan("many")
	p.Agree.Copies, p.CandidateAxes = 1, []plan.Axis{bt.Axis("n", bt.Numbers(1500)...)}
	batch := bt.Batch{Plan: p, Answer: func(ask bt.Ask) bt.Answer { return metrics(true, ask.Trial) }}
	tab := b.open(t, onDisk(b.publish(t, batch)))
	tab.do(chromedp.SendKeys(chromedp.CSS("#filter"), "n=1499"))
	tab.wantText("#filtered", "1 of 1,500 rows match")
	tab.do(chromedp.Click(chromedp.CSS(`#ranking a[href="#candidate=1499"]`)))
	tab.wantText("#candidate", "rank 1,500", `{"ok":true,"cost":1499}`)
	tab.want(`JSON.parse(all("#details-data")[0].text).candidates.length > 1`, `true`)
	tab.wantQuiet()

	tab = b.open(t, onDisk(b.publishAlone(t, batch)))
	tab.goTo("filter=n%3D1499")
	tab.wantText("#filtered", "0 of 1,000 rows match. 500 more candidates are not in this table")
}

func sixteenTie(t *testing.T, b *browser) {
	tab := b.open(t, onDisk(b.publish(t, sixteenTied())))
	tab.want(shownRanks, `[`+strings.Repeat("1,", 16)+`17]`)
	tab.goTo("filter=tied")
	tab.wantText("#filtered", "16 of 17 rows match")
}

func nothingHidesOnAPhone(t *testing.T, b *browser) {
	const inView = `.map((found) => found.getBoundingClientRect()).map((box) => box.width > 0 && box.left >= 0 && box.right <= 390)`
	for scheme, paper := range map[string]string{"light": "rgb(253, 252, 249)", "dark": "rgb(21, 23, 27)"} {
		tab := b.open(t, onDisk(b.publish(t, rich("away"))), chromedp.EmulateViewport(390, 780), chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
			_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
			return err
		}))
		tab.want(`all("#ranking .notes a")`+inView, `[true]`)
		tab.do(chromedp.Focus(chromedp.CSS(`.heat td a`)))
		tab.want(`all("#heatmap .readout > span")`+inView, `[true]`)
		tab.want(`all("#heatmap .readout > span").map((said) => said.getBoundingClientRect()).map((box) => box.top >= 0 && box.bottom <= 781)`, `[true]`)
		tab.goTo("candidate=3&versus=0")
		tab.wantText("#candidate", "epoch 9 done")
		tab.want(`all("#candidate :is(h2, button, select, pre, .picture, .curve, .facts-of td)").filter((part) => part.checkVisibility())`+inView+`.every(Boolean)`, `true`)
		tab.want(`all("#candidate").map((view) => [view.scrollWidth <= 390, view.getBoundingClientRect().top, getComputedStyle(view).backgroundColor])`, `[[true,0,"`+paper+`"]]`)
		tab.wantQuiet()
	}
}

func hostileDetailsStayText(t *testing.T, b *browser) {
	tab := b.open(t, onDisk(b.publish(t, hostile())))
	tab.goTo("candidate=3&versus=0&trial=7")
	for _, part := range []string{".facts-of", "#candidate-trial samp", ".code"} {
		tab.wantText("#candidate "+part, "<img src=x onerror=pwned=1></script>")
	}
	tab.want(`[all("img").length, /[\x1b\u202e]/.test(all("#candidate")[0].textContent)]`, `[0,false]`)
	tab.wantQuiet()
}

func pageLinksToBundleAndKey(t *testing.T, b *browser) {
	const links = `all("#published a").map((link) => link.getAttribute("href"))`
	batch := write(t, single())
	tab := b.open(t, onDisk(b.publishAs(t, batch, scoreboard.Options{Published: true})))
	tab.want(links, `["bundle.jsonl.gz","harness.pub"]`)
	tab = b.open(t, onDisk(b.publishAs(t, batch, scoreboard.Options{})))
	tab.want(links, `[]`)
	tab.wantText("#published", "report BUNDLE -o DIR -publish")
}
