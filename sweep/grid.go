package sweep

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/internal/series"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A grid holds the axes whose combinations are the trials. Candidate files are not among them.
type grid struct {
	// rows has the table of candidates, if there is one. Until the grid is expanded, each nested parameter is an axis.
	rows, parameters, scenarios []*axis
	// declared are the parameters as they were before that.
	declared []*axis
	// seeds is nil in a sweep without any.
	seeds *axis
}

// named lists the axes whose names the user chose.
func (g *grid) named() []*axis { return slices.Concat(g.rows, g.parameters, g.scenarios) }

func (g *grid) all() []*axis {
	if g.seeds == nil {
		return g.named()
	}
	return append(g.named(), g.seeds)
}

// readGrid returns, with an error, the axes that it could read.
func (l *loader) readGrid(overrides []string) (*grid, error) {
	g := &grid{}
	var err error
	add := func(axes *[]*axis, node *input.Node) {
		found, failure := l.readAxes(node)
		*axes, err = append(*axes, slices.DeleteFunc(found, func(a *axis) bool { return a == nil })...), input.Join(err, failure)
	}
	if node := l.keys.candidates; node != nil && node.Kind != input.Map {
		add(&g.rows, node)
	}
	if node := l.keys.parameters; node != nil && node.Kind != input.Map {
		err = input.Join(err, node.Want("a map such as {kp: [5, 10]}, and put rows or a table under candidates"))
	} else if node != nil {
		add(&g.parameters, node)
	}
	if node := l.keys.scenarios; node != nil {
		add(&g.scenarios, node)
	}
	if node := l.keys.seeds; node != nil {
		var failure error
		g.seeds, failure = l.readSeeds(node)
		err = input.Join(err, failure)
	}
	if err != nil || len(l.misspelt) > 0 {
		return g, err // An override may name an axis that is missing.
	}
	if err := l.override(g, overrides); err != nil {
		return g, err
	}
	return g, l.settleSearch(g)
}

// readAxes reads a map of axes, or a table, which is one axis.
func (l *loader) readAxes(node *input.Node) ([]*axis, error) {
	if node.Kind != input.Map {
		rows, err := l.tableAxis(node)
		return []*axis{rows}, err
	}
	return l.readMembers(node, nil)
}

// checkNames refuses a name that is used twice.
func (g *grid) checkNames(hasFiles, confirms bool) error {
	uses := map[string]string{}
	if hasFiles {
		uses["name"] = "holds the candidate file's name"
	}
	if g.seeds != nil {
		uses["seed"] = "comes from seeds"
	} else if confirms {
		uses["seed"] = "comes from search.confirm"
	}
	return input.Visit(slices.Concat(groups(g.rows, 0), groups(g.parameters, 0), groups(g.scenarios, 0)), func(_ int, group []*axis) error {
		a := group[0]
		for _, column := range a.Columns {
			if a.path != nil {
				column.Name = a.path[0]
			}
			if use, taken := uses[column.Name]; taken {
				return a.Errorf("the name %s is used twice, and already %s; rename one", input.Quote(column.Name), use)
			}
			uses[column.Name] = "comes from " + a.String()
		}
		return nil
	})
}

// checkSize refuses too many trials.
func (l *loader) checkSize(g *grid, entries, controls int) error {
	at, parameters := l.root.Place, g.parameters
	switch s := &l.search; {
	case l.isDriven():
		entries, parameters = 0, nil
	case s.samples() || s.capsGrid(parameters):
		parameters = []*axis{{Place: cmp.Or(s.node, l.root).Place, Axis: newAxis(at, "", nil).Axis, series: series.Series{Len: s.count}}}
	}
	candidates, each := slices.Concat(g.rows, parameters), g.all()[len(g.rows)+len(g.parameters):]
	trials := product(big.NewInt(int64(max(entries, 1))), candidates)
	trials = product(trials.Add(trials, big.NewInt(int64(controls))), each)
	if trials.Cmp(big.NewInt(plan.MaxTrials)) <= 0 {
		return nil
	}
	if axes := slices.Concat(candidates, each); len(axes) > 0 {
		at = slices.MaxFunc(axes, func(a, b *axis) int { return a.len() - b.len() }).Place
	}
	return at.Errorf("the sweep has %s trials, more than the limit of %d; take fewer points on this axis, its longest, or split the sweep",
		input.Shorten(trials.String()), plan.MaxTrials)
}

func product(n *big.Int, axes []*axis) *big.Int {
	for _, a := range axes {
		n.Mul(n, big.NewInt(int64(a.len())))
	}
	return n
}

// expand writes the grid into the plan.
func (l *loader) expand(g *grid) (err error) {
	bytesLeft := plan.MaxManifestBytes
	for _, a := range g.all() {
		if a.series.Len > 0 {
			if err := l.expandSeries(a, bytesLeft); err != nil {
				return err
			}
		}
		l.settleTypes(a.Axis)
		if bytesLeft -= a.bytes(); bytesLeft < 0 {
			return planTooLarge(a.Place)
		}
	}
	g.declared = g.parameters
	if g.parameters, err = l.choosePoints(g.declared); err != nil {
		return err
	}
	if g.scenarios, err = joinNested(g.scenarios); err != nil {
		return err
	}
	for _, a := range slices.Concat(g.rows, g.parameters) {
		if !l.isDriven() {
			l.Plan.CandidateAxes = append(l.Plan.CandidateAxes, a.Axis)
		}
	}
	for _, a := range g.scenarios {
		l.Plan.ScenarioAxes = append(l.Plan.ScenarioAxes, a.Axis)
	}
	if g.seeds != nil {
		l.Plan.Seeds = g.seeds.Columns[0].Values
	}
	return nil
}

// settleTypes takes the point from whole floats in format 1, which has none.
func (l *loader) settleTypes(a plan.Axis) {
	if l.format1 {
		wholeAsIntegers(a)
	}
}
