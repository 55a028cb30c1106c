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
// has any, at a point: the values of its other parameters.
type join struct {
	now, old        *plan.Plan
	files, controls [][]link
	// points has the baseline's number for each of tonight's points, or -1.
	points []int
}

func newJoin(now, old *plan.Plan) *join {
	j := &join{now: now, old: old, files: joinFiles(now.Entries, old.Entries), controls: joinFiles(controlFiles(now), controlFiles(old))}
	if len(now.Entries) == 0 {
		j.files = [][]link{nil}
		if len(old.Entries) == 0 {
			j.files[0] = []link{{}}
		}
	}
	// A sweep may have both 2 and 2.0, so a point as it is written comes before its equals.
	byKey := map[record.Digest]int{}
	for point := range pointsOf(old) {
		written, plain := keysOf(old, point)
		if _, taken := byKey[plain]; !taken {
			byKey[plain] = point
		}
		byKey[written] = point
	}
	for point := range pointsOf(now) {
		written, plain := keysOf(now, point)
		before, found := byKey[written]
		if !found {
			before, found = byKey[plain]
		}
		if !found {
			before = -1
		}
		j.points = append(j.points, before)
	}
	return j
}

func controlFiles(p *plan.Plan) (files []plan.Entry) {
	for _, control := range p.Controls {
		files = append(files, control.Entry)
	}
	return files
}

// pointsOf returns how many trials each file has.
func pointsOf(p *plan.Plan) int { return p.Trials() / max(len(p.Entries), 1) }

// trials returns the baseline's trials that one of tonight's is, or may be.
func (j *join) trials(trial int) (links []link) {
	files, each, oldFirst, oldEach := j.files, len(j.points), 0, pointsOf(j.old)
	if trial >= j.now.Trials() {
		// Controls follow the candidates, and run at the first points only.
		trial -= j.now.Trials()
		files, each, oldFirst, oldEach = j.controls, j.now.TrialsEach(), j.old.Trials(), j.old.TrialsEach()
	}
	if point := j.points[trial%each]; point >= 0 && point < oldEach {
		for _, file := range files[trial/each] {
			links = append(links, link{oldFirst + file.before*oldEach + point, file.doubtful})
		}
	}
	return links
}

// keysOf identifies a point by its parameters, in whatever order they come: as written, and by their plain values.
func keysOf(p *plan.Plan, point int) (written, plain record.Digest) {
	params := p.Params(point)[min(len(p.Entries), 1):]
	slices.SortFunc(params, func(a, b plan.Param) int { return cmp.Compare(a.Name, b.Name) })
	written = record.Sum([]byte(params.JSON()))
	for i := range params {
		params[i].Value = plainValue(params[i].Value)
	}
	return written, record.Sum([]byte(params.JSON()))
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
