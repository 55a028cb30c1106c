package scoreboard_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/npmasset"
	bt "github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/scoreboard"
)

// stepTimeout bounds each single step. Only a failing test waits this long.
const stepTimeout = 3 * time.Minute

// A browser is a headless Chromium, and the ECharts that goes beside a page.
type browser struct {
	ctx     context.Context
	echarts []byte
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	path := need.Program(t, "chromium", "chromium-browser", "google-chrome")
	echarts, err := npmasset.ECharts.Load(t.Context(), nil)
	if err != nil {
		need.Missing(t, err.Error())
	}
	options := []chromedp.ExecAllocatorOption{
		// With no UserDataDir, chromedp makes the profile, and removes it once the browser's processes have let go.
		chromedp.ExecPath(path), chromedp.WSURLReadTimeout(stepTimeout),
		chromedp.Flag("ipc-connection-timeout", fmt.Sprint(stepTimeout.Seconds())),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync",
		// On a busy machine a slow page is not a hung one, and a lowered priority would starve it.
		"disable-hang-monitor", "disable-renderer-backgrounding", "disable-background-timer-throttling",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	allocator, stopAllocator := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, stop := chromedp.NewContext(allocator)
	t.Cleanup(func() {
		if err := chromedp.Cancel(ctx); err != nil {
			t.Logf("closing the browser: %v", err)
		}
		stop()
		stopAllocator()
	})
	must(t, chromedp.Do(ctx))
	return &browser{ctx: ctx, echarts: echarts}
}

// publish writes a batch's page, its details and ECharts to a new folder.
func (b *browser) publish(t *testing.T, batch bt.Batch) (dir string) {
	t.Helper()
	return b.publishAs(t, write(t, batch), scoreboard.Options{})
}

func (b *browser) publishAs(t *testing.T, batch *bundle.Bundle, options scoreboard.Options) (dir string) {
	t.Helper()
	dir = t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, scoreboard.DetailsFolder), 0o700))
	for name, content := range site(t, batch, options) {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	must(t, os.WriteFile(filepath.Join(dir, scoreboard.ChartsFile), b.echarts, 0o600))
	return dir
}

func onDisk(dir string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/") + "/"}).String()
}

// A tab keeps what its page asked for and complained of.
type tab struct {
	t    *testing.T
	ctx  context.Context
	base string

	mu                   sync.Mutex
	requests, complaints []string
}

// open loads the page under a base URL, after the given steps.
func (b *browser) open(t *testing.T, base string, before ...chromedp.Action[chromedp.Void]) *tab {
	t.Helper()
	tab := &tab{t: t, base: base}
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithListener(tab.note))
	t.Cleanup(closeTab)
	// The first call opens the tab, which lives as long as that call's context.
	must(t, chromedp.Do(ctx))
	tab.ctx = ctx
	tab.do(chromedp.EmulateViewport(1200, 900), chromedp.Steps(before...), chromedp.Navigate(base+"index.html"))
	return tab
}

func (b *tab) note(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, event.Request.URL)
	case *log.EventEntryAdded:
		if level := string(event.Entry.Level); level == "error" || level == "warning" {
			b.complaints = append(b.complaints, event.Entry.Text)
		}
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, event.ExceptionDetails.Exception.Description)
	case *runtime.EventConsoleAPICalled:
		b.complaints = append(b.complaints, fmt.Sprintf("console.%s(%s)", event.Type, event.Args[0].Value))
	}
}

// wantQuiet checks that the console is empty, and that nothing but the page and its own files was asked for.
func (b *tab) wantQuiet() {
	b.t.Helper()
	b.want(`"pwned" in window`, `false`)
	b.mu.Lock()
	defer b.mu.Unlock()
	own := []string{b.base + "index.html", b.base + scoreboard.ChartsFile}
	others := slices.DeleteFunc(slices.Clone(b.requests), func(address string) bool {
		return slices.Contains(own, address) || scoreboard.IsDetails(strings.TrimPrefix(address, b.base)) || strings.HasPrefix(address, "data:")
	})
	if len(b.requests) == 0 || len(others)+len(b.complaints) > 0 {
		b.t.Errorf("the page asked for %q, and the console has %q", b.requests, b.complaints)
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, stepTimeout)
	defer cancel()
	must(b.t, chromedp.Do(ctx, steps...))
}

// eval returns the value of an expression, in which all(selector) is an array of elements.
func eval[T any](b *tab, expression string) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, stepTimeout)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](
		`((all) => (`+expression+`))((selector) => [...document.querySelectorAll(selector)])`, chromedp.EvalAwaitPromise))
	must(b.t, err)
	return value
}

// want waits for an expression to have the value whose JSON is given.
func (b *tab) want(expression, wanted string) {
	b.t.Helper()
	for deadline := time.Now().Add(stepTimeout); ; time.Sleep(20 * time.Millisecond) {
		got := eval[string](b, `JSON.stringify((`+expression+`) ?? null)`)
		if got == wanted {
			return
		}
		if time.Now().After(deadline) {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.t.Fatalf("%s is %s, want %s; the console has %q", expression, got, wanted, b.complaints)
		}
	}
}

func (b *tab) wantState(id, state string) {
	b.t.Helper()
	b.want(`all("#`+id+`")[0].dataset.state`, bt.Quote(state))
}
