package page

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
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
func stamp(o Options, hasDetails bool) string {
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
	if hasDetails {
		add("details", "true")
	}
	return text
}

var stampPattern = regexp.MustCompile(`<meta name="fanseal" content="renderer ([0-9]{1,9})([^"]*)">`)

var batchPattern, isID = regexp.MustCompile(`<footer>Batch ([0-9a-f]{16}),`), regexp.MustCompile(`^[0-9a-f]{16}$`)

// Check renders the page again, with the options in its stamp, and compares the two.
// If read is not nil, it also compares each file of details with what read returns for its name.
func Check(ctx context.Context, b *bundle.Bundle, page []byte, read func(name string) ([]byte, error)) error {
	match := stampPattern.FindSubmatch(page)
	if match == nil {
		return errors.New("the page is not a fanseal scoreboard: it names no renderer")
	}
	if version := string(match[1]); version != strconv.Itoa(rendererVersion) {
		return fmt.Errorf("%w (%s, and this is %d): check it with the fanseal that made it, or render it again with report BUNDLE -o DIR",
			ErrOtherRenderer, version, rendererVersion)
	}
	if batch := batchPattern.FindSubmatch(page); batch != nil && isID.MatchString(string(b.Batch)) && string(batch[1]) != string(b.Batch) {
		return fmt.Errorf("it is the page of the batch %s, and this bundle is the batch %s", batch[1], b.Batch)
	}
	values, err := url.ParseQuery(strings.ReplaceAll(string(match[2]), " ", "&"))
	if err != nil {
		return fmt.Errorf("the page's options are unreadable: %w", err)
	}
	options := Options{Group: values.Get("group"), Metric: values.Get("metric"), Goal: plan.Goal(values.Get("goal")), Published: values.Has("published")}
	var faults detailsFaults
	var checkDetails func(name string, content []byte) error
	if values.Has("details") {
		checkDetails = func(name string, content []byte) error {
			if read != nil {
				faults.compare(name, content, read)
			}
			return nil
		}
	}
	want, err := render(ctx, b, options, checkDetails)
	if err != nil {
		return fmt.Errorf("rendering the page again: %w", err)
	}
	// Another bundle's page has none of these files, which would be no news.
	if err := comparePages(string(page), string(want)); err != nil {
		return err
	}
	return faults.err()
}

// detailsFaults has the first few faults among the files of details, and counts the rest.
type detailsFaults struct {
	first []error
	more  int
}

func (f *detailsFaults) compare(name string, want []byte, read func(name string) ([]byte, error)) {
	const most = 5
	got, err := read(name)
	switch {
	case err == nil && bytes.Equal(got, want):
		return
	case len(f.first) == most:
		f.more++
		return
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("its file %s is missing; copy the folder %s with the page", name, DetailsFolder)
	case err == nil:
		err = fmt.Errorf("its file %s is not what the bundle gives", name)
	}
	f.first = append(f.first, err)
}

func (f *detailsFaults) err() error {
	if f.more > 0 {
		return errors.Join(append(f.first, fmt.Errorf("and likewise %s", plain.Count(f.more, "more file")))...)
	}
	return errors.Join(f.first...)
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
