package scoreboard_test

import (
	"bytes"
	"context"
	"fmt"
	"image/png"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestPlotsInChromium(t *testing.T) {
	b := startBrowser(t)
	for name, test := range map[string]func(*testing.T, *browser){
		"a narrowed chart names only its lines":  narrowedChartNamesItsLines,
		"three parameters can be fixed":          threeParametersCanBeFixed,
		"the script draws the same map":          scriptDrawsTheSameMap,
		"labels stay apart on a phone":           labelsStayApart,
		"a cell's details are on screen":         detailsAreOnScreen,
		"focus shows on the best cell and dot":   focusShows,
		"each plot is a tab stop, and fits":      plotsAreReachedAndFit,
		"the front's pair of metrics is a state": frontPairIsInTheLink,
	} {
		t.Run(name, func(t *testing.T) { test(t, b) })
	}
}

func (b *browser) plots(t *testing.T, batch bt.Batch, before ...chromedp.Action[chromedp.Void]) *tab {
	t.Helper()
	tab := b.open(t, onDisk(b.publish(t, batch)), before...)
	tab.wantState("charts-status", "drawn")
	return tab
}

func inScheme(scheme string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		return err
	})
}

func (b *tab) wantKey(key, value string) {
	b.t.Helper()
	b.want(`new URLSearchParams(location.hash.slice(1)).get("`+key+`")`, bt.Quote(value))
}

// pick chooses from the menu of a key of the link.
func (b *tab) pick(key, value string) {
	b.t.Helper()
	eval[bool](b, `Object.assign(all("select[name='`+key+`']")[0], { value: "`+value+`" }).dispatchEvent(new Event("change"))`)
}

func (b *tab) loadAgain() {
	b.t.Helper()
	b.do(chromedp.Reload())
	b.wantState("charts-status", "drawn")
}

// centreOf scrolls an element to the middle of the screen, and returns where it then is.
func (b *tab) centreOf(element string) (x, y float64) {
	b.t.Helper()
	at := eval[[]float64](b, `((e) => (e.scrollIntoView({ block: "center" }), [e.getBoundingClientRect()].flatMap((r) => [r.x + r.width / 2, r.y + r.height / 2])))(`+element+`)`)
	return at[0], at[1]
}

func narrowedChartNamesItsLines(t *testing.T, b *browser) {
	tab := b.plots(t, cube())
	// pixel returns where a value lies along an axis.
	pixel := func(axis int, value float64) (x, y float64) {
		tab.centreOf(`all("#chart-parallel")[0]`)
		at := eval[[]float64](tab, fmt.Sprintf(`((box) => {
			const [x, y] = echarts.getInstanceByDom(box).getModel().getComponent("parallel").coordinateSystem.dataToPoint(%v, "dim%d");
			return [x + box.getBoundingClientRect().x, y + box.getBoundingClientRect().y];
		})(all("#chart-parallel")[0])`, value, axis))
		return at[0], at[1]
	}
	press := func(kind input.DispatchMouseEventType, x, y float64) chromedp.Action[chromedp.Void] {
		return chromedp.MouseEvent(kind, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1))
	}
	goBack := func() {
		tab.want(`all("dialog[open]").length`, `1`)
		eval[any](tab, `history.back() ?? true`)
		tab.want(`all("dialog[open]").length`, `0`)
	}
	x, from := pixel(0, 2.4)
	_, to := pixel(0, 1.6)
	tab.do(chromedp.MouseEvent("mouseMoved", x, from), press("mousePressed", x, from), press("mouseMoved", x, (from+to)/2), press("mouseMoved", x, to), press("mouseReleased", x, to))
	const kept = `all("#narrowed output")[0].value`
	tab.want(kept, `"9 of 27 lines are kept."`)
	tab.loadAgain()
	tab.want(kept, `"9 of 27 lines are kept."`)

	// Between kd and ki, every line of gain=2 lies under one of gain=1, which ranks higher.
	left, y := pixel(1, 1)
	right, _ := pixel(2, 1)
	x = (3*left + right) / 4
	tab.do(chromedp.MouseEvent("mouseMoved", x, y))
	tab.want(`all("#chart-parallel .tip")[0]?.textContent.split("\n")[0]`, `"gain=2, kd=1, ki=1"`)
	tab.do(chromedp.MouseClickXY(x, y))
	tab.wantKey("candidate", "13")

	goBack()
	tab.do(chromedp.Focus(chromedp.CSS("#chart-parallel")), chromedp.KeyEvent(kb.ArrowDown+kb.ArrowDown))
	tab.want(`all("figure:has(#chart-parallel) .readout")[0].textContent`, `"gain=2, kd=0, ki=1: rank 11 Open"`)
	tab.do(chromedp.KeyEvent(kb.Enter))
	tab.wantKey("candidate", "10")
	goBack()
	tab.do(chromedp.Click(chromedp.CSS("#narrowed button")))
	tab.want(`[location.hash, `+kept+`]`, `["","27 of 27 lines are kept."]`)
}

func threeParametersCanBeFixed(t *testing.T, b *browser) {
	const cells, colours = `all(".heat td a").map((cell) => cell.innerText).join(" ")`, `new Set(all(".heat tbody td").map((cell) => getComputedStyle(cell).backgroundColor)).size`
	tab := b.plots(t, cube())
	tab.want(cells, `"6/6 2/6 2/6 6/6 4/6 2/6 6/6 6/6 6/6"`)
	for _, pair := range [][2]string{{"gain", "kd"}, {"kd", "ki"}, {"gain", "ki"}} {
		tab.pick("map.x", pair[0])
		tab.pick("map.y", pair[1])
		tab.want(`[all(".heat")[0].ariaLabel, `+colours+`]`, `["`+pair[0]+` × `+pair[1]+`",3]`)
	}
	tab.pick("fix.kd", "1")
	tab.do(chromedp.Click(chromedp.CSS(`label[for="by-metric"]`)))
	tab.want(cells, `"115 215 315 114 214 314 113 213 313"`)
	tab.pick("fix.wind", "5")
	const fixed = `"117 217 317 116 216 316 115 215 315"`
	tab.want(cells, fixed)
	tab.loadAgain()
	tab.want(cells, fixed)
	tab.want(`all("#heatmap select").filter((menu) => menu.checkVisibility()).map((menu) => menu.value)`, `["gain","ki","1","5"]`)
	tab.do(chromedp.Click(chromedp.CSS(".heat tbody td:nth-child(3) a")))
	tab.wantKey("candidate", "14")
	tab.wantKey("fix.wind", "5")

	eval[string](tab, `location.hash = "map.x=nothing&map.y=gain&fix.ki=7&map.colour=__proto__&narrow.gain=a~"`)
	tab.want(`[all(".heat")[0].ariaLabel, all(".heat td a").length, all("#by-share")[0].checked, all("#narrowed")[0].hidden]`, `["kd × gain",9,true,true]`)
}

// scriptDrawsTheSameMap swaps the axes and back, and compares the result with what the page came with.
func scriptDrawsTheSameMap(t *testing.T, b *browser) {
	const drawn = `[
		[...all(".heat")[0].classList].sort(), all(".ends span, #heatmap-notes").map((text) => text.textContent), all("#heatmap-unscored")[0].hidden,
		...all(".heat :is(th, td, a)").map((e) => [e.className, e.colSpan, e.textContent, e.title, e.hash].join()),
	].join("\n")`
	troubled, dense := grid(), large(1)
	troubled.Plan.Seeds, troubled.Plan.ScenarioAxes = nil, append(troubled.Plan.ScenarioAxes, bt.Axis("seed", "0", "1"))
	dense.Plan.CandidateAxes = []plan.Axis{bt.Axis("kp", bt.Numbers(36)...), bt.Axis("kd", "1", "2"), bt.Axis("ki", "0", "1")}
	for _, batch := range []bt.Batch{troubled, dense, drivenFor(40), hostile()} {
		tab := b.plots(t, batch)
		want := eval[string](tab, drawn)
		for turn := range 2 {
			eval[bool](tab, `((x, y) => Object.assign(x, { value: y.value }).dispatchEvent(new Event("change")))(...all("#heatmap-axes select"))`)
			if got := eval[string](tab, drawn); (got == want) != (turn == 1) {
				t.Fatalf("after %d swaps the map is:\n%s\nand at first it was:\n%s", turn+1, got, want)
			}
		}
		tab.want(`"pwned" in window`, `false`)
	}
}

func labelsStayApart(t *testing.T, b *browser) {
	// faults lists the labels that are repeated, or that spill out of their place.
	const faults = `all(".heat tbody, .heat tfoot tr:first-child").flatMap((side) => [...side.querySelectorAll("th")].filter((th, i, labels) => {
		const text = new Range();
		text.selectNodeContents(th.firstChild);
		const [inner, outer] = [text, th].map((e) => e.getBoundingClientRect());
		return inner.width > outer.width + 1 || inner.height > outer.height + 1 || labels.findIndex((other) => other.innerText === th.innerText) !== i;
	})).map((th) => th.innerText)`
	tab := b.plots(t, alike(), chromedp.EmulateViewport(390, 740))
	tab.want(`all(".heat tbody th").map((th) => th.innerText.slice(-9))`, `["one_final","two_final","six_final"]`)
	tab.want(faults, `[]`)
	tab.pick("map.x", "solver")
	tab.want(`all(".heat tfoot span")[2].innerText`, `"runge_kutta_4"`)
	tab.want(faults, `[]`)
	tab.want(`echarts.getInstanceByDom(all("#chart-parallel")[0]).getZr().storage.getDisplayList().map((shape) => shape.style.text).filter((text) => /name/.test(text)).sort()`,
		`["…long_name_inner","…long_name_outer","…ng_name_one_fi…","…ng_name_six_fi…","…ng_name_two_fi…"]`)
	tab.want(`document.documentElement.scrollWidth <= 390`, `true`)
}

func detailsAreOnScreen(t *testing.T, b *browser) {
	batch := alike()
	batch.Plan.CandidateAxes = batch.Plan.CandidateAxes[1:]
	batch.Plan.CandidateAxes[1] = bt.Axis("solver", strings.Fields(`"a" "b" "c" "d" "e" "f" "g" "h" "i" "j" "k" "l"`)...)
	tab := b.plots(t, batch, chromedp.EmulateViewport(390, 500, chromedp.EmulateTouch))
	x, y := tab.centreOf(`all(".heat td a")[1]`)
	tap := chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: x, Y: y}}})
		if err == nil {
			_, err = chromedp.Call(ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}})
		}
		return err
	})
	tab.do(tap)
	tab.want(`all("#heatmap .readout span").map((details) => {
		const { top, right, bottom, left } = details.getBoundingClientRect();
		return [details.innerText.split("=").slice(1).join("="), top >= 0 && left >= 0 && right <= innerWidth && bottom <= innerHeight + 1];
	})`, `[["1000002, solver=a: 0 of 1 passed, cost 12 Open",true]]`)
	tab.want(`[all(".heat")[0].getBoundingClientRect().bottom > innerHeight, location.hash]`, `[true,""]`)
	tab.do(tap)
	tab.wantKey("candidate", "12")
}

// focusShows looks at the pixels below the best cell, and the best dot, for a ring that stands apart from both it and its neighbour.
func focusShows(t *testing.T, b *browser) {
	tab := b.plots(t, halved(), chromedp.EmulateViewport(390, 400))
	// edges counts the turns from light to dark, or back, in the eight pixels below a mark.
	edges := func(mark string) (turns int) {
		x, y := tab.centreOf(mark)
		bottom := int(y + eval[float64](tab, mark+`.getBoundingClientRect().height`)/2)
		shot, err := chromedp.Run(tab.ctx, chromedp.CaptureScreenshot())
		must(t, err)
		picture, err := png.Decode(bytes.NewReader(shot))
		must(t, err)
		light := func(row int) bool {
			_, green, _, _ := picture.At(int(x), row).RGBA()
			return green > 0x8000
		}
		for row := bottom - 2; row < bottom+8; row++ {
			if light(row) != light(row+1) {
				turns++
			}
		}
		return turns
	}
	for _, scheme := range []string{"dark", "light"} {
		tab.do(inScheme(scheme))
		for _, mark := range []string{`all(".heat .m8 a")[0]`, `all("#front .dots a").at(-1)`} {
			eval[any](tab, `document.activeElement.blur() ?? true`)
			before := edges(mark)
			eval[any](tab, mark+`.focus() ?? true`)
			if after := edges(mark); after <= before || after < 2 {
				t.Errorf("in %s mode, %s has %d edges with the focus and %d without", scheme, mark, after, before)
			}
		}
	}
}

func plotsAreReachedAndFit(t *testing.T, b *browser) {
	const focused = `document.activeElement.getAttribute("href")`
	for _, batch := range []bt.Batch{halved(), drivenFor(40), line()} {
		tab := b.plots(t, batch)
		for width, scheme := range map[int64]string{390: "dark", 1200: "light"} {
			tab.do(chromedp.EmulateViewport(width, 800), inScheme(scheme))
			tab.want(`document.documentElement.scrollWidth <= innerWidth`, `true`)
			tab.want(`all(".plot g:not([hidden])").flatMap((axis) => [...axis.querySelectorAll("text")].filter((label, i, labels) => {
				const [a, b] = [label, labels[i + 1]].map((text) => text?.getBoundingClientRect());
				return a.left < 0 || a.right > innerWidth || b && !axis.matches(".slanted") && a.right > b.left && b.right > a.left && a.bottom > b.top + 3 && b.bottom > a.top + 3;
			})).map((label) => label.textContent)`, `[]`)
		}
		tab.want(`[...new Set(all(".dots, .heat").map((plot) => [...plot.querySelectorAll("a")].filter((mark) => mark.tabIndex >= 0).length))]`, `[1]`)
	}

	tab := b.plots(t, line())
	tab.do(chromedp.Focus(chromedp.CSS(`.heat a[tabindex="0"]`)), chromedp.KeyEvent(kb.Tab))
	tab.want(focused, `"#candidate=18"`)
	tab.do(chromedp.KeyEvent(kb.ArrowRight + kb.ArrowRight + kb.ArrowLeft))
	tab.want(`all("#parameters .readout")[0].textContent`, `"gain=19: cost 4, rank 2 Open"`)
	tab.do(chromedp.KeyEvent(kb.Tab))
	tab.want(`document.activeElement.closest("#parameters")`, `null`)
	tab.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(kb.ModifierShift)), chromedp.KeyEvent(kb.Enter))
	tab.wantKey("candidate", "19")
}

func frontPairIsInTheLink(t *testing.T, b *browser) {
	const titles = `all("#front p:is(.x-axis, .y-axis)").filter((title) => title.checkVisibility()).map((title) => title.innerText.split(" ")[0])`
	// inOrder says whether the dots rise along a coordinate as the metric in their details does.
	inOrder := func(coordinate, metric string) string {
		return `all("#front .dots a").map((dot) => [dot.firstChild.getBoundingClientRect()].map((r) => [` + coordinate + `, +dot.textContent.match(/` + metric + ` ([\d,]+)/)[1].replaceAll(",", "")])[0])
			.sort((a, b) => a[1] - b[1]).every((dot, i, dots) => i === 0 || dot[0] >= dots[i - 1][0] - 0.1)`
	}
	across, up := "r.x + r.width / 2", "-r.y - r.height / 2"
	tab := b.plots(t, halved())
	tab.want(`[`+titles+`, `+inOrder(up, "time")+`, `+inOrder(across, "size")+`]`, `[["time","cost"],true,false]`)
	tab.pick("front.x", "time")
	tab.wantKey("front.y", "cost")
	tab.pick("front.y", "size")
	tab.loadAgain()
	tab.want(`[`+titles+`, `+inOrder(across, "time")+`, `+inOrder(up, "size")+`]`, `[["size","time"],true,true]`)
}
