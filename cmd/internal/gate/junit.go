package gate

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/sweep/plan"
)

type junitCase struct {
	XMLName xml.Name      `xml:"testcase"`
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
}

var (
	junitFailures = []category{mismatch, worseMismatch, regression, lostSupport, unchecked, failed}
	junitSkipped  = []category{accepted, oldMismatch, wasFailure, notPassed, unsupported}
)

func (r *Result) count(of []category) (n int) {
	for _, c := range of {
		n += r.sections[c].count
	}
	return n
}

// JUnit writes one test case for the batch as a whole, and one for each trial.
func (r *Result) JUnit(w io.Writer) error {
	p := r.batch.Plan
	whole := junitCase{Class: oneLine(p.Name), Name: "the batch is whole"}
	errored := r.sections[incomplete].count
	if r.batchProblems > 0 {
		whole.Error = &junitMessage{oneLine(strings.Join(r.Problems[:r.batchProblems], "; "))}
		errored++
	}
	attr := func(name, value string) xml.Attr { return xml.Attr{Name: xml.Name{Local: name}, Value: value} }
	totals := []xml.Attr{
		attr("name", whole.Class),
		attr("tests", strconv.Itoa(p.Trials()+1)),
		attr("failures", strconv.Itoa(r.count(junitFailures))),
		attr("errors", strconv.Itoa(errored)),
		attr("skipped", strconv.Itoa(r.count(junitSkipped))),
		attr("time", strconv.FormatFloat(r.batch.Wall.Seconds(), 'f', 3, 64)),
	}
	suites := xml.StartElement{Name: xml.Name{Local: "testsuites"}, Attr: totals}
	suite := xml.StartElement{Name: xml.Name{Local: "testsuite"}, Attr: totals}

	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	out := xml.NewEncoder(w)
	out.Indent("", "  ")
	err := errors.Join(out.EncodeToken(suites), out.EncodeToken(suite), out.Encode(whole))
	for trial := range p.Graded {
		if err == nil {
			err = out.Encode(r.junitCase(whole.Class, trial))
		}
	}
	return errors.Join(err, out.EncodeToken(suite.End()), out.EncodeToken(suites.End()), out.EncodeToken(xml.CharData("\n")), out.Close())
}

// junitCase names a trial by its parameters, which stay the same when its number changes. A group is a class.
func (r *Result) junitCase(class string, trial int) junitCase {
	c := junitCase{Class: class, Name: cmp.Or(oneLine(describeTrial(r.batch.Plan, trial)), "the trial")}
	if file := r.batch.Plan.Entry(r.batch.Plan.CandidateOf(trial)); file != nil {
		if at := slices.IndexFunc(file.Labels, func(label plan.Param) bool { return label.Name == r.options.Label }); at >= 0 {
			c.Class += "." + oneLine(strings.Trim(file.Labels[at].Value, `"`))
		}
	}
	a := r.assess(trial)
	message := &junitMessage{oneLine(r.title(a.category) + ": trial " + strconv.Itoa(trial) + ", " + a.detail)}
	switch {
	case slices.Contains(junitFailures, a.category):
		c.Failure = message
	case a.category == incomplete:
		c.Error = message
	case slices.Contains(junitSkipped, a.category):
		c.Skipped = message
	}
	return c
}
