// Package plandiff says how two plans differ, in the words of a sweep file.
package plandiff

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A wording has a format for each way in which a fact can differ. Each takes the fact's name first.
type wording struct {
	added, gone, edited, count, value string
	// shown is how many differences are listed.
	shown int
}

var (
	overTime = wording{"%s is new", "%s is gone", "%s was edited", "%s had %s, and has %d", "%s was %s, and is %s", 5}
	inBundle = wording{
		"%s is only in the sweep", "%s is only in the bundle", "%s has other content in the bundle",
		"%s has %s in the bundle, and %d in the sweep", "%s is %s in the bundle, and %s in the sweep", 20,
	}
)

// Since says in what the asked plan departs from the stored one, or returns otherwise.
func Since(stored, asked *plan.Plan, otherwise string) string {
	return cmp.Or(strings.Join(overTime.compare(factsOf(stored), factsOf(asked), nil, nil), "; "), otherwise)
}

// Unexpected lists how a bundle's plan differs from that of a reader's sweep. It is empty only if the two are the same in all
// but their names and paths. That takes in the compiled requests, since honest sources could be stored beside others that ran.
func Unexpected(stored, expected *plan.Plan) ([]string, error) {
	was, err1 := json.Marshal(withoutPlaces(stored))
	is, err2 := json.Marshal(withoutPlaces(expected))
	storedID, err3 := stored.Identity()
	expectedID, err4 := expected.Identity()
	if err := errors.Join(err1, err2, err3, err4); err != nil || bytes.Equal(was, is) {
		return nil, err
	}
	switch found := inBundle.compare(withDetails(stored), withDetails(expected), stored.Sources, expected.Sources); {
	case len(found) > 0:
		return found, nil
	case storedID != expectedID:
		return []string{"its files or axes are ordered or grouped differently"}, nil
	}
	return []string{"its sources are the same, but the requests that were made of them are not; another version of fanseal made them, or they were tampered with"}, nil
}

// withoutPlaces leaves out what only says where the author kept the sweep's files.
func withoutPlaces(p *plan.Plan) *plan.Plan {
	bare := *p
	bare.Name, bare.Entries, bare.Controls = "", slices.Clone(p.Entries), slices.Clone(p.Controls)
	for i := range bare.Entries {
		bare.Entries[i].Path = ""
	}
	for i := range bare.Controls {
		bare.Controls[i].Path = ""
	}
	for _, stage := range []**plan.Stage{&bare.Program, &bare.Checker} {
		if *stage != nil {
			*stage = new(**stage)
			(*stage).Main.Name = ""
		}
	}
	return &bare
}

// withDetails adds the facts that a resume need not keep, or that follow from others there.
func withDetails(p *plan.Plan) facts {
	f := factsOf(p)
	for _, entry := range p.Entries {
		for _, label := range entry.Labels {
			f.set("the label "+plain.Line(label.Name, 80)+" of "+plain.Line(entry.Name, 200), label.Value)
		}
	}
	f.set("the confirmation's seeds", cmp.Or(p.Search, new(plan.Search)).Confirm.Seeds...)
	for _, problem := range cmp.Or(p.Suite, new(plan.Suite)).Problems {
		if problem.Unsupported != "" {
			f.set("the setting aside of the problem " + plain.Line(problem.Name, 200))
		}
	}
	return f
}

// compare says where a file differs if it has both texts.
func (w wording) compare(stored, asked facts, storedTexts, askedTexts plan.Sources) (found []string) {
	old := map[string]fact{}
	for _, f := range stored {
		old[f.name] = f
	}
	for _, f := range asked {
		was, existed := old[f.name]
		delete(old, f.name)
		switch {
		case !existed && f.emptyList():
		case !existed:
			found = append(found, fmt.Sprintf(w.added, f.name))
		case was.file != f.file:
			found = append(found, fmt.Sprintf(w.edited, f.name)+w.firstEdit(string(storedTexts[was.file]), string(askedTexts[f.file])))
		case !slices.Equal(was.values, f.values):
			found = append(found, w.change(f.name, was.values, f.values))
		}
	}
	for _, f := range stored {
		if _, gone := old[f.name]; gone && !f.emptyList() {
			found = append(found, fmt.Sprintf(w.gone, f.name))
		}
	}
	if len(found) > w.shown {
		found = append(found[:w.shown], plain.Count(len(found)-w.shown, "more difference"))
	}
	return found
}

func (w wording) firstEdit(was, is string) string {
	if was == "" || is == "" || !utf8.ValidString(was) || !utf8.ValidString(is) {
		return ""
	}
	was, is = strings.ReplaceAll(was, "\r\n", "\n"), strings.ReplaceAll(is, "\r\n", "\n")
	if was == is {
		return ": the two differ only in line ends, CRLF and LF"
	}
	at := 0
	for at < min(len(was), len(is)) && was[at] == is[at] {
		at++
	}
	// A long line is shown from shortly before the difference.
	from := max(strings.LastIndexByte(was[:at], '\n')+1, at-40)
	show := func(text string) string {
		for line := range strings.Lines(text[from:]) {
			return fmt.Sprintf("%.80q", line)
		}
		return "missing"
	}
	return ": " + fmt.Sprintf(w.value, fmt.Sprint("line ", strings.Count(was[:at], "\n")+1), show(was), show(is))
}

func (w wording) change(name string, was, is []string) string {
	at := 0
	for at < min(len(was), len(is)) && was[at] == is[at] {
		at++
	}
	switch {
	case len(was) != len(is):
		return fmt.Sprintf(w.count, name, plain.Count(len(was), "value"), len(is))
	case len(is) > 1:
		name = fmt.Sprintf("value %d of %s", at+1, name)
	}
	show := func(value string) string { return plain.Line(cmp.Or(value, "not set"), 60) }
	return fmt.Sprintf(w.value, name, show(was[at]), show(is[at]))
}
