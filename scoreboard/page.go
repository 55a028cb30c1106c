package scoreboard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/plain"
)

// ChartsFile is the name under which the page looks for ECharts beside itself.
// Without it the page keeps its tables and its static charts.
const ChartsFile = "echarts.min.js"

// rendererVersion goes up with every change to the bytes of any page.
const rendererVersion = 1

// ErrOtherRenderer is a page that another version of the renderer wrote. It can
// be neither confirmed nor called forged.
var ErrOtherRenderer = errors.New("the page is from another version of the renderer")

// Options are the choices that a page records.
type Options struct {
	// Group is the label by which candidates are grouped. The default is the first label.
	Group string
}

// Page writes the scoreboard as one HTML file of under 5 MB. Its bytes depend on the bundle's
// lines and the options, and on nothing else.
func Page(ctx context.Context, w io.Writer, b *bundle.Bundle, options Options) error {
	labels := labelNames(b.Plan)
	switch {
	case slices.Contains(labels, options.Group):
	case options.Group == "" && len(labels) > 0:
		options.Group = labels[0]
	case len(labels) > 0:
		return fmt.Errorf("no candidate has the label %q; the labels are %s", short(options.Group), plain.Text(list(labels)))
	case options.Group != "":
		return fmt.Errorf("cannot group by %q: the candidates have no labels", short(options.Group))
	}
	evidence, err := gather(ctx, b)
	if err != nil {
		return err
	}
	// Long names and outputs can swell any list, so all are halved until the page fits.
	const mostHalvings = 10
	viewer := newViewer(evidence, options)
	for halvings := 0; ; halvings++ {
		var page boundedPage
		err := errors.Join(ctx.Err(), pageFrame().templates.ExecuteTemplate(&page, "page", viewer.view(halvings)))
		if errors.Is(err, errPageFull) && halvings < mostHalvings && ctx.Err() == nil {
			continue
		}
		if err == nil {
			_, err = w.Write(page)
		}
		return err
	}
}

const maxPageBytes = 4_900_000

var errPageFull = errors.New("the page does not fit in 5 MB")

type boundedPage []byte

func (p *boundedPage) Write(text []byte) (int, error) {
	if len(*p)+len(text) > maxPageBytes {
		return 0, errPageFull
	}
	*p = append(*p, text...)
	return len(text), nil
}

// stamp is what a page says of how it was made. Every renderer writes it in this form.
func stamp(options Options) string {
	text := "renderer " + strconv.Itoa(rendererVersion)
	if options.Group != "" {
		text += " group=" + strings.ReplaceAll(url.QueryEscape(options.Group), "+", "%20")
	}
	return text
}

var stampPattern = regexp.MustCompile(`<meta name="fanseal" content="renderer ([0-9]{1,9})(?: group=([^" ]*))?[^"]*">`)

// CheckPage reports whether page is, to the byte, what [Page] writes for the
// bundle with the options that the page records. For a page from another
// version of the renderer the error wraps [ErrOtherRenderer].
func CheckPage(ctx context.Context, b *bundle.Bundle, page []byte) error {
	match := stampPattern.FindSubmatch(page)
	if match == nil {
		return errors.New("the page is not a fanseal scoreboard: it names no renderer")
	}
	if version := string(match[1]); version != strconv.Itoa(rendererVersion) {
		return fmt.Errorf("%w (%s, and this is %d): check it with the fanseal that made it, or render it again with report BUNDLE -o DIR",
			ErrOtherRenderer, version, rendererVersion)
	}
	group, err := url.QueryUnescape(string(match[2]))
	if err != nil {
		return fmt.Errorf("the page's options are unreadable: %w", err)
	}
	var want bytes.Buffer
	if err := Page(ctx, &want, b, Options{Group: group}); err != nil {
		return fmt.Errorf("rendering the page again: %w", err)
	}
	return comparePages(string(page), want.String())
}

func comparePages(got, want string) error {
	if got == want {
		return nil
	}
	at := firstDifference(got, want)
	line := 1 + strings.Count(got[:at], "\n")
	if strings.ReplaceAll(got, "\r\n", "\n") == want {
		return fmt.Errorf("line %d of the page differs: its line ends were changed to CRLF, as git can do; copy it as a binary file", line)
	}
	around := func(page string) string {
		start := plain.Boundary(page, max(at-30, strings.LastIndexByte(page[:at], '\n')+1))
		text, _, _ := strings.Cut(page[start:], "\n")
		return plain.Text(plain.Clip(text, 70))
	}
	return fmt.Errorf("line %d of the page is not what the bundle gives: it has `%s` where the bundle gives `%s`", line, around(got), around(want))
}
