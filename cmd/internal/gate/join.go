package gate

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A join finds tonight's trials in the baseline. A trial is a file, if the sweep
// has any, at a point: the values of its other parameters. A suite's trial is only a point, which names its problem.
type join struct {
	now             *plan.Plan
	files, controls [][]link
	// byPoint has the baseline's trials. A sweep may have both 2 and 2.0, so each is there as it is written, and by its plain values.
	byPoint map[trialKey]int
	// fileOf has the index of each of both plans' entries, among the candidates or the controls.
	fileOf map[*plan.Entry]int
}

type trialKey struct {
	control bool
	file    int
	point   record.Digest
}

func newJoin(now, old *plan.Plan) *join {
	j := &join{now: now, files: joinFiles(candidateFiles(now), candidateFiles(old)), controls: joinFiles(controlFiles(now), controlFiles(old))}
	if len(candidateFiles(now)) == 0 {
		j.files = [][]link{nil}
		if len(candidateFiles(old)) == 0 {
			j.files[0] = []link{{}}
		}
	}
	j.byPoint, j.fileOf = map[trialKey]int{}, map[*plan.Entry]int{}
	for _, p := range []*plan.Plan{now, old} {
		for i := range candidateFiles(p) {
			j.fileOf[&p.Entries[i]] = i
		}
		for i := range p.Controls {
			j.fileOf[&p.Controls[i].Entry] = i
		}
	}
	for trial := range old.AllTrials() {
		written, plain := j.keysOf(old, trial)
		if _, taken := j.byPoint[plain]; !taken {
			j.byPoint[plain] = trial
		}
		j.byPoint[written] = trial
	}
	return j
}

func candidateFiles(p *plan.Plan) []plan.Entry {
	if p.Suite != nil {
		return nil
	}
	return p.Entries
}

func controlFiles(p *plan.Plan) (files []plan.Entry) {
	for _, control := range p.Controls {
		files = append(files, control.Entry)
	}
	return files
}

// trials returns the baseline's trials that one of tonight's is, or may be.
func (j *join) trials(trial int) (links []link) {
	files := j.files
	written, plain := j.keysOf(j.now, trial)
	if written.control {
		files = j.controls
	}
	for _, file := range files[written.file] {
		written.file, plain.file = file.before, file.before
		before, found := j.byPoint[written]
		if !found {
			before, found = j.byPoint[plain]
		}
		if found {
			links = append(links, link{before, file.doubtful})
		}
	}
	return links
}

// keysOf identifies a trial by its file and its other parameters, in whatever order they come: as written, and by their plain values.
func (j *join) keysOf(p *plan.Plan, trial int) (written, plain trialKey) {
	params, entry := p.Params(trial), p.Entry(p.CandidateOf(trial))
	if entry != nil {
		params = params[1:]
	}
	slices.SortFunc(params, func(a, b plan.Param) int { return cmp.Compare(a.Name, b.Name) })
	written = trialKey{p.IsControl(trial), j.fileOf[entry], record.Sum([]byte(params.JSON()))}
	for i := range params {
		params[i].Value = plainValue(params[i].Value)
	}
	return written, trialKey{written.control, written.file, record.Sum([]byte(params.JSON()))}
}

// stringOrNumber matches strings so as to pass over them.
var stringOrNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?[0-9][-+.0-9eE]*`)

// plainValue spells JSON one way, so that 2.0 is 2 and a map's keys have no order. A long integer keeps every digit.
func plainValue(text string) string {
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return plainNumber(text)
	}
	decoder := json.NewDecoder(strings.NewReader(stringOrNumber.ReplaceAllStringFunc(text, plainNumber)))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return text
	}
	sorted, err := json.Marshal(value)
	if err != nil {
		return text
	}
	return string(sorted)
}

func plainNumber(token string) string {
	if !strings.ContainsAny(token, ".eE") {
		return token
	}
	number, err := strconv.ParseFloat(token, 64)
	if err != nil {
		return token
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}
