//go:build unix

package scoreboard_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

func TestWatchingInChromium(t *testing.T) {
	b := startBrowser(t)
	t.Run("the page follows a batch", func(t *testing.T) { pageFollowsABatch(t, b) })
	t.Run("the page tells of trouble", func(t *testing.T) { pageTellsOfTrouble(t, b) })
	t.Run("the history", func(t *testing.T) { historyWorks(t, b) })
}

// recordAt writes a batch into dir under a made-up clock, so many days after its start.
func recordAt(t *testing.T, dir string, day int, batch bt.Batch) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Duration(day) * 24 * time.Hour)
		_, written := bt.Write(t, batch)
		must(t, os.CopyFS(dir, os.DirFS(written)))
	})
}

// growing returns a function that moves the next segments of a finished batch into the user's folder out.
func growing(t *testing.T, u *clitest.User) (grow func(segments int)) {
	batch := elevenTrials()
	answer := batch.Answer
	batch.Answer = func(ask bt.Ask) bt.Answer {
		if ask.Attempt == 1 {
			time.Sleep(1500 * time.Millisecond)
		}
		return answer(ask)
	}
	recordAt(t, u.Path("whole"), 0, batch)
	u.Write("out/harness.pub", u.Read("whole/harness.pub"))
	must(t, os.Mkdir(u.Path("out/segments"), 0o700))
	return func(segments int) {
		names, err := filepath.Glob(u.Path("whole/segments/*"))
		for _, name := range names[:min(segments, len(names))] {
			err = errors.Join(err, os.Rename(name, u.Path("out/segments/"+filepath.Base(name))))
		}
		must(t, err)
	}
}

// holdingBack returns the address of a proxy for a server. It sends the page of a sealed batch
// as far as the end of its rooms, and the rest when release is called.
func holdingBack(t *testing.T, server string) (address string, release func()) {
	target, err := url.Parse(server)
	must(t, err)
	held, release := context.WithCancel(t.Context())
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		response := httptest.NewRecorder()
		forward.ServeHTTP(response, r)
		maps.Copy(w.Header(), response.Header())
		w.WriteHeader(response.Code)
		body := response.Body.String()
		if at := strings.Index(body, `<section id="method">`); at >= 0 && strings.Contains(body, "The batch is sealed.") {
			fmt.Fprint(w, body[:at])
			w.(http.Flusher).Flush()
			<-held.Done()
			body = body[at:]
		}
		fmt.Fprint(w, body)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL + "/", release
}

// wantWhileLoading is want for a page that may be reloading.
func (b *tab) wantWhileLoading(expression string) {
	b.t.Helper()
	clitest.Eventually(b.t, expression, func() bool {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](expression))
		return err == nil && holds
	})
}

// wantAcrossLoads also waits for the page to have loaded.
func (b *tab) wantAcrossLoads(expression string) {
	b.t.Helper()
	b.wantWhileLoading(`document.readyState === "complete" && ` + expression)
}

func pageHas(text string) string { return fmt.Sprintf(`document.body.innerText.includes(%q)`, text) }

func pageFollowsABatch(t *testing.T, b *browser) {
	u := clitest.NewUser(t)
	grow := growing(t, u)
	address, release := holdingBack(t, u.Serve("out").URL)
	tab := b.open(t, address, darkPhone())
	tab.wantAcrossLoads(pageHas("Waiting for the bundle."))
	grow(4)
	tab.wantAcrossLoads(pageHas("This batch is unfinished.") + ` && /[1-9] of 11 trials have/.test(document.body.innerText)`)
	const offered, marked = `all("#following-alert button")[0]?.checkVisibility()`, `"marked" in window`

	t.Log("A reader who is typing is offered the newer page, however many versions pass.")
	tab.do(chromedp.SendKeys(chromedp.CSS("#filter"), "n"))
	eval[bool](tab, `window.marked = true`)
	for range 2 {
		const version = `fetch("status").then((response) => response.json()).then((status) => status.version)`
		before := eval[string](tab, version)
		grow(1)
		clitest.Eventually(t, "there is a new version", func() bool { return eval[string](tab, version) != before })
	}
	tab.want(offered, `true`)
	tab.want(`[`+marked+`, document.documentElement.scrollWidth <= 390, all("#following-alert")[0].getBoundingClientRect().bottom <= innerHeight]`, `[true,true,true]`)

	t.Log("The old page still gets its details, and the offer follows the reader into a candidate.")
	eval[bool](tab, `(location.hash += "&candidate=0&trial=0", true)`)
	tab.want(`all("#candidate")[0].innerText.includes('"cost":1')`, `true`)
	tab.want(`[`+marked+`, all("#candidate #following-alert button").length]`, `[true,1]`)
	tab.do(chromedp.EmulateViewport(1600, 900), chromedp.Click(chromedp.CSS("#following-alert button")))
	tab.wantAcrossLoads(`!(` + marked + `) && document.querySelector("#candidate").open`)

	t.Log("Any other reader gets it at once, in the same place.")
	tab.do(chromedp.KeyEvent(kb.Escape))
	const top = `all("#rooms")[0].getBoundingClientRect().top`
	tab.want(`all("#candidate")[0].open`, `false`)
	place := eval[string](tab, `(all("#rooms")[0].scrollIntoView(), String(`+top+`))`)
	grow(100)
	// A busy browser lays out a page of which it has only a part, and takes the end of that for the reader's place.
	tab.wantWhileLoading(pageHas("The batch is sealed.") + " && " + pageHas("The interactive charts need scripts"))
	release()
	tab.wantAcrossLoads(pageHas("The batch is sealed."))
	tab.want(`[location.hash, `+pageHas("This batch is unfinished")+`]`, `["#filter=n",false]`)
	tab.want(`Math.trunc(`+top+` - `+place+`)`, `0`) // a page scrolls by whole pixels
	tab.wantState("charts-status", "drawn")
	tab.wantState("check-verdict", "verified")
	tab.mu.Lock()
	defer tab.mu.Unlock()
	if len(tab.complaints) > 0 {
		t.Errorf("the console has %q", tab.complaints)
	}
}

func pageTellsOfTrouble(t *testing.T, b *browser) {
	u := clitest.NewUser(t)
	growing(t, u)(4)
	server := u.Serve("out")
	tab := b.open(t, server.URL)
	tab.wantAcrossLoads(pageHas("Following the batch."))
	stray := u.Write("out/segments/<img src=x onerror=pwned=1>", "")
	tab.wantAcrossLoads(pageHas("fails verification") + " && " + pageHas("<img src=x") + " && !" + pageHas("of 11 trials"))
	must(t, os.Remove(stray))
	tab.wantAcrossLoads(pageHas("of 11 trials"))
	server.Stop(os.Interrupt).Want(0, "fails verification")
	tab.want(textsOf("#following .notice"), `["This page is stale. The command report -serve does not answer."]`)
	tab.want(`[all("#following-alert")[0].innerText, `+pageHas("of 11 trials")+`]`, `["This page is stale.",true]`)
}

// someNight has a mismatch from the night on which goja changes, and a failure on one night only.
func someNight(night int) bt.Batch {
	p := scoredPlan("<script>pwned = 1</script>")
	p.CandidateAxes, p.Seeds = []plan.Axis{bt.Axis("n", bt.Numbers(3+night)...)}, bt.Numbers(5)
	goja := bt.Room("goja", "goja")
	if goja.USDPerSecond = 0.1; night >= 2 {
		goja.Environment = "goja@<b>2"
	}
	return bt.Batch{Plan: p, Rooms: []record.Room{bt.Room("quickjs", "quickjs"), goja}, Answer: func(ask bt.Ask) bt.Answer {
		switch n := whole(ask, "n"); {
		case n == 1 && night >= 2 && ask.Room == "goja":
			return metrics(true, 99)
		case n == 2 && night == 1:
			return bt.Answer{Ending: record.EndExit}
		default:
			return metrics(true, 10+n+whole(ask, "seed")-night)
		}
	}}
}

func historyWorks(t *testing.T, b *browser) {
	u := clitest.NewUser(t)
	args := []string{"-history", "-o", "site"}
	for _, night := range []int{2, 0, 3, 1} {
		args = append(args, fmt.Sprint("night-", night))
		recordAt(t, u.Path(args[len(args)-1]), night, someNight(night))
	}
	u.Run("report", args...).Want(0)
	for _, screen := range []chromedp.Action[chromedp.Void]{chromedp.Steps(), darkPhone()} {
		tab := b.open(t, onDisk(u.Path("site")), screen)
		tab.want(textsOf("h1, .finding"), `["<script>pwned = 1</script>","After 4 nights, 5 differences remain. The newest began on 3 Jan 2000."]`)
		tab.want(textsOf(".difference > :first-child"), `[`+
			`"Mismatch in 5 trials Began on 3 Jan 2000. That night, the room goja changed from goja@1 to goja@<b>2.",`+
			`"Failure in 5 trials Began on 2 Jan 2000. Ended on 3 Jan 2000: it scores now. That night, the room goja changed from goja@1 to goja@<b>2."]`)
		tab.want(`all(".trend").map((plot) => ["circle", ".interval", ".change"].map((part) => plot.querySelectorAll(part).length).join(""))`, `["401","401","441","401","401"]`)
		tab.want(textsOf(".trends figure:nth-child(3) title"), `["1 Jan 2000: 12","2 Jan 2000: 11","3 Jan 2000: 10","4 Jan 2000: 9"]`)
		tab.want(`[document.documentElement.scrollWidth <= innerWidth, all(".trend text").every((text) => text.getBoundingClientRect().left >= 0)]`, `[true,true]`)
		tab.want(`(getComputedStyle(document.body).backgroundColor === "rgb(21, 23, 27)") === matchMedia("(prefers-color-scheme: dark)").matches`, `true`)
		tab.wantQuiet()

		tab.do(chromedp.Focus(chromedp.CSS(".lasting .began a")), chromedp.KeyEvent(kb.Tab))
		tab.want(`[document.activeElement.textContent, getComputedStyle(document.activeElement).outlineStyle]`, `["n=1, seed=0","solid"]`)
		tab.do(chromedp.KeyEvent(kb.Enter))
		tab.wantAcrossLoads(`location.hash === "#candidate=1&trial=5" && document.querySelector(".masthead").textContent.includes("3 January 2000")`)
	}
}
