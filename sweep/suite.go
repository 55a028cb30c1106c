package sweep

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/problems"
	"github.com/fanseal/fanseal/sweep/internal/glob"
	"github.com/fanseal/fanseal/sweep/internal/suite"
	"github.com/fanseal/fanseal/sweep/internal/suite/harbor"
	"github.com/fanseal/fanseal/sweep/internal/suite/humaneval"
	"github.com/fanseal/fanseal/sweep/internal/suite/test262"
	"github.com/fanseal/fanseal/sweep/plan"
)

// formats are the suites that can be read.
var formats = []suite.Format{harbor.Format, humaneval.Format, test262.Format}

// notWithSuite are the keys whose work a suite's reader does.
var notWithSuite = []string{
	"program", "command", "parameters", "candidates", "scenarios", "seeds", "search", "pass", "metric", "math",
	"checker", "checker_files", "controls", "files", "outputs", "env", "task",
}

// meantInSuite has the keys that people expect from the suites' own tools, for which the nearest spelling would mislead.
var meantInSuite = map[string]string{
	"pass@k": "pass_at", "k": "pass_at", "timeout": "limits: {time: ...}", "include": "suite: {include: ...}", "exclude": "suite: {exclude: ...}",
}

// loadSuite is the rest of [load] for a sweep that has a suite.
func (l *loader) loadSuite(overrides []string) (*Sweep, error) {
	for _, node := range l.root.Items {
		if meant := meantInSuite[strings.ToLower(node.Key)]; meant != "" {
			return nil, node.Errorf("unknown key %s; did you mean %s?", input.Quote(node.Key), meant)
		}
	}
	err := input.Join(l.readKeys(), l.readGrading(), l.checkRoomCount())
	for _, key := range notWithSuite {
		if node := l.root.Get(key); node != nil {
			err = input.Join(err, node.Errorf("a suite brings its own trials and scoring; remove %s", key))
		}
	}
	if len(overrides) > 0 || l.isDriven() {
		err = input.Join(err, l.keys.suite.Errorf("a suite has no parameters to override or to drive; choose its problems with include and exclude"))
	}
	l.Plan.Math, l.Plan.Suite = "", &plan.Suite{}
	b := &suite.Builder{Plan: l.Plan, Sweep: l.root, Noticef: l.noticef}
	chosen := &selection{used: map[*input.Node]bool{}}
	format, suiteErr := l.readSuite(b, chosen)
	if suiteErr == nil {
		suiteErr = l.readEntrants(b, format)
	}
	if err = input.Join(err, suiteErr); err != nil {
		return nil, err
	}
	if err := format.Read(b); err != nil {
		return nil, err
	}
	if err := l.checkSelection(b, chosen); err != nil {
		return nil, err
	}
	b.Finish()
	l.prepareWith(b.Prepare)
	l.explainPassAt()
	return l.finish()
}

func (l *loader) readSuite(b *suite.Builder, chosen *selection) (format suite.Format, err error) {
	node, names := l.keys.suite, []string{}
	for _, known := range formats {
		if names = append(names, known.Name); node.Get("format") != nil && node.Get("format").Text == known.Name {
			format = known
		}
	}
	if node.Kind != input.Map {
		return format, node.Want("a map such as {format: humaneval, path: HumanEval.jsonl.gz}")
	}
	fields := []input.Field{
		input.Into("format", &l.Plan.Suite.Format, input.OneOf(names...)),
		input.Into("path", &b.Path, l.readSuitePath),
		input.Into("include", &chosen.include, input.Each(readProblemPattern)),
		input.Into("exclude", &chosen.exclude, input.Each(readProblemPattern)),
	}
	for _, key := range format.Keys {
		fields = append(fields, input.Keep(key, new(*input.Node)))
	}
	switch err = node.Fields(fields...); {
	case err != nil:
	case format.Read == nil:
		err = node.Errorf("suite has no format; add format: with one of %s", strings.Join(names, ", "))
	case b.Path.By == nil:
		err = node.Errorf("suite has no path; add path: with its file or folder")
	}
	b.Wants = chosen.wants
	return format, err
}

func (l *loader) readSuitePath(node *input.Node) (suite.Path, error) {
	written, err := input.Word(node)
	return suite.Path{OnDisk: l.locate(written), Shown: glob.Clean(written), By: node}, err
}

func readProblemPattern(node *input.Node) (*input.Node, error) {
	if pattern, err := input.Word(node); err != nil || !doublestar.ValidatePattern(glob.Clean(pattern)) {
		return nil, node.Want(`a problem's name, or a pattern in quotes such as "test/built-ins/Math/**"`)
	}
	return node, nil
}

// A selection is a suite's include and exclude.
type selection struct {
	include, exclude []*input.Node
	used             map[*input.Node]bool
	// example is the name of some problem, for a pattern that has matched none.
	example string
}

func (s *selection) wants(name string) bool {
	s.example = name
	included, excluded := s.match(s.include, name), s.match(s.exclude, name)
	return (included || len(s.include) == 0) && !excluded
}

// match reports whether any of the patterns matches, and marks each that does as used.
func (s *selection) match(patterns []*input.Node, name string) (matched bool) {
	for _, node := range patterns {
		if node.Text == name || problems.Match(glob.Clean(node.Text), name) {
			matched, s.used[node] = true, true
		}
	}
	return matched
}

func (l *loader) checkSelection(b *suite.Builder, s *selection) (err error) {
	if s.example == "" {
		return b.Path.By.Errorf("%s has no problems in the format %s; check path and format", b.Path.Shown, l.Plan.Suite.Format)
	}
	for _, node := range s.include {
		if !s.used[node] {
			err = input.Join(err, node.Errorf("%s matches no problem; their names are like %s", input.Quote(node.Text), input.Quote(s.example)))
		}
	}
	for _, node := range s.exclude {
		if !s.used[node] {
			l.noticef(node.Place, "%s excludes no problem; their names are like %s", input.Quote(node.Text), input.Quote(s.example))
		}
	}
	switch {
	case err != nil:
	case len(l.Plan.Suite.Problems) == 0:
		err = l.keys.suite.Errorf("exclude leaves no problem; remove a pattern")
	case len(l.Plan.Entries) == 0:
		err = l.keys.suite.Errorf("no entrant has a sample for any of these problems; check samples, and include")
	}
	return err
}

// readEntrants reads samples and pass_at. With no samples, the problems' own solutions are graded.
func (l *loader) readEntrants(b *suite.Builder, format suite.Format) (err error) {
	s, samples := l.Plan.Suite, l.keys.samples
	switch {
	case !format.HasSamples:
		for _, node := range []*input.Node{samples, l.keys.passAt} {
			if node != nil {
				err = input.Join(err, node.Errorf("%s tests the rooms' engines, and has no entrants; remove %s", format.Name, node.Key))
			}
		}
		return err
	case samples == nil:
		s.Entrants, b.Samples = []plan.Entrant{{Name: suite.OwnSolutions, Reference: true}}, []suite.Path{{By: l.keys.suite}}
	case samples.Kind != input.Map || len(samples.Items) == 0:
		err = samples.Want("a map from each entrant's name to its samples, such as {my-model: samples.jsonl}")
	default:
		err = input.Visit(samples.Items, func(_ int, node *input.Node) error {
			if node.Key == "" || input.Printable(node.Key) != node.Key {
				return node.Errorf("an entrant needs a name of one line, such as my-model")
			}
			path, err := l.readSuitePath(node)
			s.Entrants, b.Samples = append(s.Entrants, plan.Entrant{Name: node.Key, Reference: node.Text == suite.OwnSolutions}), append(b.Samples, path)
			return err
		})
	}
	if s.PassAt = []int{1}; l.keys.passAt == nil {
		return err
	}
	each, passErr := input.Each(input.Whole(1, plan.MaxPassAt))(l.keys.passAt)
	if s.PassAt = each; passErr == nil && len(slices.Compact(slices.Sorted(slices.Values(each)))) < len(each) {
		passErr = l.keys.passAt.Want("a list of different whole numbers, such as [1, 10]")
	}
	return input.Join(err, passErr)
}

// explainPassAt tells of the problems that an entrant has no samples for, or too few for some k.
func (l *loader) explainPassAt() {
	s := l.Plan.Suite
	for entrant, about := range s.Entrants {
		counts := make([]int, len(s.Problems))
		for i := range l.Plan.Entries {
			if at := l.Plan.Entries[i].Place; at.Entrant == entrant {
				counts[at.Problem]++
			}
		}
		sampled := slices.DeleteFunc(slices.Clone(counts), func(n int) bool { return n == 0 })
		if missing := len(counts) - len(sampled); missing > 0 {
			l.noticef(l.keys.suite.Place, "%s has no sample for %d of %d problems, such as %s; those count as failed",
				about.Name, missing, len(counts), s.Problems[slices.Index(counts, 0)].Name)
		}
		for _, k := range s.PassAt {
			if len(sampled) > 0 && slices.Min(sampled) < k {
				fewest := slices.Min(sampled)
				l.noticef(l.keys.passAt.Place, "%s will have no pass@%d: that takes %[2]d samples of each problem, and %[4]s has %[3]d",
					about.Name, k, fewest, s.Problems[slices.Index(counts, fewest)].Name)
			}
		}
	}
}
