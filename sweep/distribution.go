package sweep

import (
	"math"
	"slices"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/internal/sample"
	"github.com/fanseal/fanseal/sweep/plan"
)

// distributionAxis reads {uniform: [low, high]} and its like.
func distributionAxis(node *input.Node, name string) (*axis, error) {
	if node.Kind != input.List || len(node.Items) != 2 {
		return nil, node.Errorf("%s takes two numbers, [low, high]; write both", node.Key)
	}
	ends, err := input.Each(input.Real)(node)
	if err != nil {
		return nil, err
	}
	return newDistribution(node.Place, name, plan.Dimension{Distribution: node.Key, Arguments: ends})
}

func newDistribution(at input.Place, name string, d plan.Dimension) (*axis, error) {
	const mostExact = 1e15
	low, high := d.Arguments[0], d.Arguments[1]
	isWhole := func(x float64) bool { return x == math.Trunc(x) && math.Abs(x) <= mostExact }
	switch shown := input.Shorten(name); {
	case !slices.Contains([]string{sample.Uniform, sample.LogUniform, sample.IntUniform}, d.Distribution):
	case low >= high:
		return nil, at.Errorf("the low end of %s is not below its high end; put the smaller first, or write one value for a constant", shown)
	case d.Distribution == sample.LogUniform && low <= 0:
		return nil, at.Errorf("the ends of %s are values and not exponents; write two above 0, such as 1e-5 and 0.1", shown)
	case d.Distribution == sample.IntUniform && (!isWhole(low) || !isWhole(high)):
		return nil, at.Errorf("the ends of %s must be whole numbers, of at most 15 digits; for fractions, use uniform", shown)
	}
	found := newAxis(at, name, nil)
	found.drawn = d
	return found, nil
}

// isDrawn reports whether an axis needs a search, since it is more than a list of points.
func (a *axis) isDrawn() bool { return a.drawn.Arguments != nil }

func (a *axis) varies() bool { return a.len() != 1 }

// spaceOf describes leaves whose series have been expanded.
func spaceOf(leaves []*axis) (space []plan.Dimension) {
	for _, leaf := range leaves {
		d := leaf.drawn
		if d.Path, d.Values = leaf.path, leaf.Columns[0].Values; d.Values != nil {
			d.Distribution = sample.Choice
		}
		space = append(space, d)
	}
	return space
}

// draw returns the first points of a sample of the leaves.
func draw(leaves []*axis, method plan.Method, seed int64, count int) (*axis, error) {
	space := spaceOf(leaves)
	sequences := sample.Sequences(method, seed, space)
	valueOf := make([]func(float64) (string, error), len(space))
	for i, d := range space {
		valueOf[i] = sample.Values(d)
	}
	return tabulate(leaves, count, func(_ int, values []string) (err error) {
		for i, next := range sequences {
			if values[i], err = valueOf[i](next()); err != nil {
				return leaves[i].Wrap(err)
			}
		}
		return nil
	})
}
