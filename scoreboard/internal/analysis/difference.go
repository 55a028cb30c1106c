package analysis

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/scoreboard/internal/human"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Difference is the first place at which two answers differ, in stdout or in their files.
type Difference struct {
	// Gaps, which are safe to show, take the place of all else where only the metrics are compared.
	Gaps []grade.Gap
	// In is "stdout", or names an output file.
	In string
	// Offset counts bytes from 0, and Line counts from 1. A binary file has no Line, and its Sides are in hexadecimal.
	Offset, Line int
	Sides        [2]Side
	// Path is the JSON path of the first value that differs, if both texts are JSON there.
	Path string
	// Distance says how far apart the values are, if both are numbers.
	Distance string

	// waiting holds two files until [Locate] has their bytes.
	waiting *bundle.Run
}

// A Side is the text of one answer around a difference.
type Side struct {
	// Lacks is set if the answer has no such file. Both sides are then otherwise empty.
	Lacks bool
	// Byte names the first differing byte, or says why there is none.
	Byte string
	// At is the differing character, between the text Before and After it.
	Before, At, After string
	// Value is the JSON text at the difference's path.
	Value string
}

// Missing reports whether the difference is a file that one side lacks.
func (d *Difference) Missing() bool { return d.Sides[0].Lacks || d.Sides[1].Lacks }

// compareBytes compares stdout, and then the output files. It returns nil if they are the same.
func compareBytes(rule plan.Scoring, a, b *record.Result) (differences []*Difference) {
	if x, y := a.Last().Stdout, b.Last().Stdout; x != y {
		d := &Difference{In: "stdout"}
		if d.locateInText([2]string{string(x), string(y)}); d.Path == "" {
			// The metrics may be indented, or share their line with other output.
			d.locateInJSON([2]string{string(grade.MetricsOf(rule, x)), string(grade.MetricsOf(rule, y))})
		}
		differences = append(differences, d)
	}
	if d := compareFiles(a, b); d != nil {
		differences = append(differences, d)
	}
	return differences
}

// compareMetrics returns the first few metrics that are further apart than the rule allows, or nil.
func compareMetrics(rule plan.Agree, a, b record.Bytes) []*Difference {
	const most = 5
	gaps := grade.Gaps(rule, a, b, most)
	if gaps == nil {
		return nil
	}
	for i, gap := range gaps {
		gaps[i].Path, gaps[i].A, gaps[i].B = "the metric "+human.Short(gap.Path), human.Short(gap.A), human.Short(gap.B)
		if gap.Path == "" {
			gaps[i].Path = "the metrics line"
		}
	}
	return []*Difference{{Gaps: gaps}}
}

// Apart says how far apart a gap's values are, or "" unless both are finite numbers.
func Apart(gap grade.Gap) string {
	if math.IsInf(gap.Absolute, 0) {
		return ""
	}
	return human.Significant(gap.Absolute, 3) + " apart, or " + human.Significant(gap.Relative, 3) + " of the larger"
}

func (d *Difference) locateInText(texts [2]string) {
	const context = 160
	at := CommonPrefix(texts[0], texts[1])
	d.Offset, d.Line = at, 1+strings.Count(texts[0][:at], "\n")
	for i, text := range texts {
		start, end := plain.Boundary(text, at), at
		s := Side{Byte: "the end of the text"}
		if at < len(text) {
			s.Byte = fmt.Sprintf("0x%02x", text[at])
			_, size := utf8.DecodeRuneInString(text[start:])
			end = start + size
		}
		from := plain.Boundary(text, max(start-context, 0))
		if from > 0 {
			s.Before = "…"
		}
		// Cloning lets the rest of the output be freed.
		s.Before = strings.Clone(s.Before + text[from:start])
		s.At, s.After = strings.Clone(text[start:end]), strings.Clone(plain.Clip(text[end:], context))
		d.Sides[i] = s
	}
	if !json.Valid([]byte(texts[0])) || !json.Valid([]byte(texts[1])) {
		start := strings.LastIndexByte(texts[0][:at], '\n') + 1
		for i := range texts {
			texts[i], _, _ = strings.Cut(texts[i][start:], "\n")
		}
	}
	d.locateInJSON(texts)
}

// CommonPrefix returns the length of the prefix that two texts share.
func CommonPrefix(a, b string) int {
	at := 0
	for at < len(a) && at < len(b) && a[at] == b[at] {
		at++
	}
	return at
}

// locateInJSON walks two JSON texts token by token, to the first that is written differently.
func (d *Difference) locateInJSON(texts [2]string) {
	if !json.Valid([]byte(texts[0])) || !json.Valid([]byte(texts[1])) {
		return
	}
	nextA, nextB := jsonTokens(texts[0]), jsonTokens(texts[1])
	var path jsonPath
	for {
		a, b := nextA(), nextB()
		switch {
		case a == "" || b == "":
			return
		case a != b:
			d.Path = path.String()
			d.Sides[0].Value, d.Sides[1].Value = path.describe(a), path.describe(b)
			d.Distance = distance(a, b)
			return
		}
		path.advance(a)
	}
}

// jsonTokens returns a function that gives each token of valid JSON as it is written, and then "".
func jsonTokens(text string) func() string {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return func() string {
		start := decoder.InputOffset()
		if _, err := decoder.Token(); err != nil {
			return ""
		}
		return strings.TrimLeft(text[start:decoder.InputOffset()], " \t\r\n,:")
	}
}

// A jsonPath holds the objects and arrays that are open, outermost first.
type jsonPath []jsonLevel

type jsonLevel struct {
	object bool
	// key is the token that names the member being read, and is empty between members.
	key   string
	index int
}

func (p jsonPath) wantsKey() bool { return len(p) > 0 && p[len(p)-1].object && p[len(p)-1].key == "" }

// advance moves the path past a token.
func (p *jsonPath) advance(token string) {
	switch {
	case token == "{" || token == "[":
		*p = append(*p, jsonLevel{object: token == "{"})
		return
	case token == "}" || token == "]":
		*p = (*p)[:len(*p)-1]
	case p.wantsKey():
		(*p)[len(*p)-1].key = token
		return
	}
	if n := len(*p); n > 0 {
		(*p)[n-1].key = ""
		(*p)[n-1].index++
	}
}

var identifier = regexp.MustCompile(`^"[A-Za-z_][A-Za-z0-9_]*"$`)

func (p jsonPath) String() string {
	const maxBytes = 300
	path := "$"
	for _, level := range p[:min(len(p), maxBytes)] {
		switch {
		case !level.object:
			path += "[" + strconv.Itoa(level.index) + "]"
		case identifier.MatchString(level.key):
			path += "." + human.Short(plan.Argument(level.key))
		case level.key != "":
			path += "[" + human.Short(level.key) + "]"
		}
	}
	return plain.Clip(path, maxBytes)
}

func (p jsonPath) describe(token string) string {
	if p.wantsKey() && token != "}" {
		return "the key " + human.Short(token)
	}
	structure := map[string]string{"{": "an object", "[": "an array", "}": "the end of the object", "]": "the end of the array"}
	return strings.Clone(cmp.Or(structure[token], human.Short(token)))
}

// distance says how far apart two JSON numbers are. Where rounding may be the cause, it counts the doubles between them.
func distance(a, b string) string {
	x, okX := human.ParseNumber(a)
	y, okY := human.ParseNumber(b)
	if !okX || !okY {
		return ""
	}
	if m, n := wholeNumber(a), wholeNumber(b); m != nil && n != nil && m.Cmp(n) != 0 {
		return human.Thousands(m.Abs(m.Sub(m, n)).String()) + " apart"
	}
	// Doubles of one sign sort as their bits do, so the bits can number them.
	ordinal := func(x float64) uint64 {
		size := math.Float64bits(math.Abs(x))
		if x < 0 {
			return 1<<63 - size
		}
		return 1<<63 + size
	}
	const mostSteps = 10_000
	switch steps := ordinal(max(x, y)) - ordinal(min(x, y)); {
	case steps == 0:
		return "the same number, written differently"
	case steps <= mostSteps:
		return human.Count(int(steps), "unit") + " in the last place apart"
	default:
		gap := math.Abs(x - y)
		return Apart(grade.Gap{Absolute: gap, Relative: gap / max(x, -x, y, -y)})
	}
}

// wholeNumber keeps the digits that a double would lose. It returns nil for a fraction, or for more digits than are shown.
func wholeNumber(token string) *big.Int {
	if len(token) > human.MaxValueBytes {
		return nil
	}
	n, _ := new(big.Int).SetString(token, 10)
	return n
}

// Clause says in a few words where a trial's copies differ.
func (t *Trial) Clause(d *Difference) string {
	a, b := human.Short(t.differing[0].Room), human.Short(t.differing[1].Room)
	switch {
	case d.Gaps != nil:
		return fmt.Sprintf("%s is %s in %s and %s in %s", d.Gaps[0].Path, d.Gaps[0].A, a, d.Gaps[0].B, b)
	case d.Sides[0].Lacks:
		return fmt.Sprintf("%s is missing in %s, and not in %s", d.In, a, b)
	case d.Sides[1].Lacks:
		return fmt.Sprintf("%s is missing in %s, and not in %s", d.In, b, a)
	}
	return fmt.Sprintf("%s differs at byte %d", d.In, d.Offset)
}

// Clauses has the [Trial.Clause] of each difference.
func (t *Trial) Clauses() (clauses []string) {
	for _, d := range t.Differences {
		clauses = append(clauses, t.Clause(d))
	}
	return clauses
}
