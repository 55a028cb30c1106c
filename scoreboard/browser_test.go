package scoreboard_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/scoreboard"
)

func TestInChromium(t *testing.T) {
	b := startBrowser(t)
	for name, test := range map[string]func(*testing.T, *browser){
		"every page draws and verifies":     everyPageWorks,
		"charts are checked when served":    chartsAreChecked,
		"the policy forbids requests":       policyForbidsRequests,
		"the ranking sorts and filters":     rankingSortsAndFilters,
		"an edit fails the check":           anEditFailsTheCheck,
		"tables and maps need no scripts":   worksWithoutScripts,
		"the keyboard reaches the heat map": keyboardReachesTheMap,
		"hostile text stays text":           hostileTextStaysText,
	} {
		t.Run(name, func(t *testing.T) { test(t, b) })
	}
}

// paintedCharts counts the charts that have coloured pixels, which their grey axes alone would not.
const paintedCharts = `all(".chart canvas").filter((canvas) => {
	const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
	return data.some((red, i) => i % 4 === 0 && data[i + 3] > 60 && Math.abs(red - data[i + 2]) > 60);
}).length`

// everyPageWorks opens each page from disk on a phone's screen.
func everyPageWorks(t *testing.T, b *browser) {
	for name, batch := range fixtures {
		t.Run(name, func(t *testing.T) {
			tab := b.open(t, onDisk(b.publish(t, batch())), chromedp.EmulateViewport(360, 740))
			tab.wantState("charts-status", "drawn")
			tab.want(paintedCharts+` === all(".chart").length`, `true`)
			tab.want(`all("details").forEach((trial) => (trial.open = true)) ?? document.documentElement.scrollWidth <= 360`, `true`)
			tab.want(`all("a").map((link) => link.getAttribute("href")).filter((href) => !/^#(candidate|trial)=/.test(href) && all(href).length !== 1)`, `[]`)
			for i, title := range eval[[]string](tab, `all("#check-run option").map((option) => option.text)`) {
				eval[bool](tab, fmt.Sprintf(`Object.assign(all("#check-run")[0], { selectedIndex: %d }).dispatchEvent(new Event("change"))`, i))
				// Of a suite's requests, only a system's start and an entrant's own calls are on the page.
				withheld := batch().Plan.Suite != nil && !strings.Contains(title, "call 1") && !strings.Contains(title, "call 3")
				if withheld || strings.Contains(title, ", checker") {
					tab.wantState("check-verdict", "partial")
				} else {
					tab.wantState("check-verdict", "verified")
				}
			}
			tab.wantQuiet()
		})
	}
}

func chartsAreChecked(t *testing.T, b *browser) {
	dir := b.publish(t, grid())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if text, err := os.ReadFile(filepath.Join(dir, filepath.Base(r.URL.Path))); err == nil {
			fmt.Fprintf(w, "%s", text)
		}
	}))
	defer server.Close()
	tab := b.open(t, server.URL+"/")
	tab.wantState("charts-status", "drawn")
	tab.want(paintedCharts, `3`)
	tab.wantState("check-verdict", "verified")
	tab.wantQuiet()

	charts := filepath.Join(dir, scoreboard.ChartsFile)
	must(t, os.WriteFile(charts, fmt.Appendf(nil, "%s\nwindow.pwned = 1;", b.echarts), 0o600))
	tab = b.open(t, server.URL+"/")
	tab.wantState("charts-status", "missing")
	tab.want(`["pwned" in window, "init" in window.echarts]`, `[false,false]`)

	must(t, os.Remove(charts))
	tab = b.open(t, onDisk(dir))
	tab.wantState("charts-status", "missing")
	tab.want(`[".chart", ".heat", "#checker"].map((selector) => all(selector)[0].checkVisibility())`, `[false,true,true]`)
}

func policyForbidsRequests(t *testing.T, b *browser) {
	var reached atomic.Int32
	listener := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer listener.Close()
	tab := b.open(t, onDisk(b.publish(t, single())))
	blocked := eval[[]string](tab, `new Promise((resolve) => {
		const address = "`+listener.URL+`", blocked = [];
		document.addEventListener("securitypolicyviolation", (event) => blocked.push(event.effectiveDirective) === 3 && resolve(blocked.sort()));
		fetch(address).catch(() => {});
		for (const tag of ["img", "script"]) document.body.append(Object.assign(document.createElement(tag), { src: address }));
	})`)
	if got := strings.Join(blocked, " "); got != "connect-src img-src script-src-elem" || reached.Load() > 0 {
		t.Errorf("the policy blocked %q, and %d requests got through", got, reached.Load())
	}
}

const shownRanks = `all("#ranking tbody tr").filter((row) => row.checkVisibility()).map((row) => +row.querySelector(".rank").textContent)`

func rankingSortsAndFilters(t *testing.T, b *browser) {
	tab := b.open(t, onDisk(b.publish(t, grid())))
	tab.wantState("charts-status", "drawn")
	sortBy := func(column int) {
		tab.do(chromedp.Click(chromedp.CSS(fmt.Sprintf("#ranking th:nth-child(%d) button", column))))
	}
	sortBy(2)
	tab.want(shownRanks, `[4,5,6,1,2,3,7,8,9,10,11,12]`)
	sortBy(5)
	sortBy(6) // the same column, after that of the places
	tab.want(shownRanks, `[11,10,9,8,7,6,5,4,3,2,1,12]`)
	tab.do(chromedp.SendKeys(chromedp.CSS("#filter"), "kp>=20"))
	tab.want(shownRanks, `[11,10,9,8,7,12]`)
	tab.do(chromedp.SendKeys(chromedp.CSS("#filter"), " Disagreed cost < 13"))
	tab.want(shownRanks, `[8,7]`)
	tab.want(`all("#filtered")[0].value`, `"2 of 12 rows match."`)
	tab.do(chromedp.Click(chromedp.CSS(`#ranking a[href="#trial-15"]`)))
	tab.want(`all("#trial-15")[0].open`, `true`)
	tab.wantQuiet()

	tab = b.open(t, onDisk(b.publish(t, five())))
	tab.wantState("charts-status", "drawn")
	tab.want(shownRanks+`.length`, `20`)
	tab.do(chromedp.Click(chromedp.CSS("#more")))
	tab.want(shownRanks+`.length`, `96`)
}

func anEditFailsTheCheck(t *testing.T, b *browser) {
	const failing = `all("#check-steps .bad").map((cell) => cell.previousSibling.textContent)`
	// The first run of bytesOnly is plain text, and its fourth is not UTF-8.
	for _, c := range []struct {
		batch bt.Batch
		run   int
	}{{bytesOnly(), 0}, {bytesOnly(), 3}, {task(), 0}, {command(), 0}, {tolerant(), 0}} {
		tab := b.open(t, onDisk(b.publish(t, c.batch)))
		tab.wantState("charts-status", "drawn")
		eval[bool](tab, fmt.Sprintf(`Object.assign(all("#check-run")[0], { selectedIndex: %d }).dispatchEvent(new Event("change"))`, c.run))
		for area, want := range map[string]string{
			"#check-request": `["request digest"]`, "#check-answer": `["result digest"]`, "#check-receipt": `["signature"]`,
		} {
			tab.wantState("check-verdict", "verified")
			eval[bool](tab, `all("`+area+`")[0].setSelectionRange(0, 0) ?? true`)
			tab.do(chromedp.SendKeys(chromedp.CSS(area), " "))
			tab.wantState("check-verdict", "failed")
			tab.want(failing, want)
			tab.do(chromedp.Click(chromedp.CSS("#check-reset")))
		}
		eval[bool](tab, `all("#check-receipt").every((area) => {
			area.value = area.value.replace('"isolation":"process"', '"isolation":"vm"');
			return area.dispatchEvent(new Event("input"));
		})`)
		tab.want(failing, `["record digest","signature"]`)
		tab.wantQuiet()
	}
}

func worksWithoutScripts(t *testing.T, b *browser) {
	tab := b.open(t, onDisk(b.publish(t, five())), chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
		return err
	}))
	const shownMaps = `all(".heat").filter((map) => map.checkVisibility()).map((map) => map.ariaLabel)`
	tab.want(shownMaps, `["rate × depth"]`)
	tab.want(`new Set(all(".heat")[0].querySelectorAll("td:has(a)").values().map((cell) => getComputedStyle(cell).backgroundColor)).size > 3`, `true`)
	tab.want(shownRanks+`.length`, `96`)
	tab.want(`["#cost", "#matrix", "#check-status", "#filter", "#checker", ".chart"].map((selector) => all(selector)[0].checkVisibility())`,
		`[true,true,true,false,false,false]`)
	tab.wantQuiet()
}

func keyboardReachesTheMap(t *testing.T, b *browser) {
	tab := b.open(t, onDisk(b.publish(t, grid())))
	tab.wantState("charts-status", "drawn")
	const firstCell = `all(".heat td a")[0].innerText`
	tab.want(firstCell, `"1/2"`)
	tab.do(chromedp.Focus(chromedp.CSS("#by-share")), chromedp.KeyEvent(kb.ArrowRight))
	tab.want(firstCell, `"8"`)
	tab.do(chromedp.KeyEvent(kb.Tab + kb.ArrowUp + kb.ArrowRight + kb.ArrowDown))
	tab.want(`all("#heatmap .readout")[0].textContent`, `"kp=10, kd=1: 2 of 2 passed, mean cost 2 Open"`)
	tab.wantQuiet()
}

func hostileTextStaysText(t *testing.T, b *browser) {
	const markup = "<img src=x onerror=pwned=1></script>"
	tab := b.open(t, onDisk(b.publish(t, hostile())))
	tab.wantState("charts-status", "drawn")
	for _, selector := range []string{
		"title", "h1", "#finding", "#heatmap", "#groups", "#ranking", "#controls", "#failures samp", "#agreement samp", "#matrix", "#sat-out", "#method", "#check-run",
	} {
		tab.want(`all("`+selector+`")[0].textContent.includes("`+markup+`")`, `true`)
	}
	// These runs all took equally long, so their box is too thin to point at.
	eval[bool](tab, `(echarts.getInstanceByDom(all("#chart-times")[0]).dispatchAction({ type: "showTip", seriesIndex: 0, dataIndex: 0 }), true)`)
	tab.want(`all("#chart-times .tip").some((tip) => tip.textContent.includes("`+markup+`"))`, `true`)
	for _, chart := range []string{"#chart-parallel", "#chart-timeline"} {
		// Sweep the pointer down the chart until a tooltip names something hostile.
		eval[bool](tab, `(all("`+chart+`")[0].scrollIntoView({ behavior: "instant" }), true)`)
		box := eval[[]float64](tab, `["x", "y", "width", "height"].map((side) => all("`+chart+`")[0].getBoundingClientRect()[side])`)
		shown := false
		for y := 0.0; y < box[3] && !shown; y += 2 {
			tab.do(chromedp.MouseEvent("mouseMoved", box[0]+0.6*box[2], box[1]+y))
			shown = eval[bool](tab, `all("`+chart+` .tip").some((tip) => tip.textContent.includes("`+markup+`"))`)
		}
		if !shown {
			t.Errorf("no tooltip of %s shows the name as text", chart)
		}
	}
	tab.want(`[all("img").length, document.scripts.length]`, `[0,6]`)
	tab.wantQuiet()
}
