package page

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/scoreboard/internal/analysis"
	"github.com/fanseal/fanseal/sweep/plan"
)

// ErrOtherRenderer is documented in package scoreboard.
var ErrOtherRenderer = errors.New("the page is from another version of the renderer")

// stamp records in a page how it was made. Other versions read it, so its form is fixed.
func stamp(o Options) string {
	text := "renderer " + strconv.Itoa(rendererVersion)
	add := func(name, value string) {
		if value != "" {
			text += " " + name + "=" + strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		}
	}
	add("group", o.Group)
	add("metric", o.Metric)
	add("goal", string(o.Goal))
	if o.Published {
		add("published", "true")
	}
	return text
}

var stampPattern = regexp.MustCompile(`<meta name="fanseal" content="renderer ([0-9]{1,9})([^"]*)">`)

// Check renders the page again, with the options in its stamp, and compares the two.
func Check(ctx context.Context, b *bundle.Bundle, page []byte) error {
	match := stampPattern.FindSubmatch(page)
	if match == nil {
		return errors.New("the page is not a fanseal scoreboard: it names no renderer")
	}
	if version := string(match[1]); version != strconv.Itoa(rendererVersion) {
		return fmt.Errorf("%w (%s, and this is %d): check it with the fanseal that made it, or render it again with report BUNDLE -o DIR",
			ErrOtherRenderer, version, rendererVersion)
	}
	values, err := url.ParseQuery(strings.ReplaceAll(string(match[2]), " ", "&"))
	if err != nil {
		return fmt.Errorf("the page's options are unreadable: %w", err)
	}
	var want bytes.Buffer
	options := Options{Group: values.Get("group"), Metric: values.Get("metric"), Goal: plan.Goal(values.Get("goal")), Published: values.Has("published")}
	if err := Write(ctx, &want, b, options); err != nil {
		return fmt.Errorf("rendering the page again: %w", err)
	}
	return comparePages(string(page), want.String())
}

func comparePages(got, want string) error {
	if got == want {
		return nil
	}
	at := analysis.CommonPrefix(got, want)
	line := 1 + strings.Count(got[:at], "\n")
	if strings.ReplaceAll(got, "\r\n", "\n") == want {
		return fmt.Errorf("line %d of the page differs: its line ends were changed to CRLF, as git can do; copy it as a binary file", line)
	}
	around := func(page string) string {
		start := plain.Boundary(page, max(at-30, strings.LastIndexByte(page[:at], '\n')+1))
		text, _, _ := strings.Cut(page[start:], "\n")
		return plain.Line(text, 70)
	}
	return fmt.Errorf("line %d of the page is not what the bundle gives: it has `%s` where the bundle gives `%s`", line, around(got), around(want))
}
