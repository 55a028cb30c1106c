package sweep

import (
	"cmp"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/internal/sample"
	"github.com/fanseal/fanseal/sweep/internal/series"
	"github.com/fanseal/fanseal/sweep/plan"
)

// wandbDistributions has ours for each of W&B's. One whose name starts with q_ also takes a step.
var wandbDistributions = map[string]string{
	"constant": sample.Choice, "categorical": sample.Choice, "categorical_w_probabilities": sample.Choice,
	"int_uniform": sample.IntUniform, "uniform": sample.Uniform, "q_uniform": sample.Uniform,
	"log_uniform": sample.LogUniform, "q_log_uniform": sample.LogUniform, "inv_log_uniform": sample.LogUniform,
	"log_uniform_values": sample.LogUniform, "q_log_uniform_values": sample.LogUniform, "inv_log_uniform_values": sample.LogUniform,
	"normal": sample.Normal, "q_normal": sample.Normal, "log_normal": sample.LogNormal, "q_log_normal": sample.LogNormal,
	"beta": sample.Beta, "q_beta": sample.Beta,
}

// isWandbForm reports whether a parameter is written in a way that only W&B has.
func isWandbForm(node *input.Node) bool {
	return slices.ContainsFunc([]string{"distribution", "probabilities", "min", "max"}, func(key string) bool { return node.Get(key) != nil })
}

func (l *loader) readWandbAxis(node *input.Node) (*axis, error) {
	name, err := distributionOf(node)
	if err != nil {
		return nil, err
	}
	d := plan.Dimension{Distribution: wandbDistributions[name], Arguments: []float64{0, 1}}
	first, second := &d.Arguments[0], &d.Arguments[1]
	fields := []input.Field{input.Keep("distribution", new(*input.Node))}
	switch d.Distribution {
	case sample.Choice:
		return l.readWandbChoice(node, name, fields)
	case sample.Normal, sample.LogNormal:
		fields = append(fields, input.Into("mu", first, input.Real), input.Into("sigma", second, input.Positive))
	case sample.Beta:
		*first, fields = 1, append(fields, input.Into("a", first, input.Positive), input.Into("b", second, input.Positive))
	default:
		fields = append(fields, input.Into("min", first, input.Real), input.Into("max", second, input.Real))
		if node.Get("min") == nil || node.Get("max") == nil {
			err = node.Errorf("%s needs both min and max; add the one that is missing", input.Shorten(node.Key))
		}
	}
	if strings.HasPrefix(name, "q_") {
		d.Step, fields = 1, append(fields, input.Into("q", &d.Step, input.Positive))
	}
	if err := cmp.Or(node.Fields(fields...), err); err != nil {
		return nil, err
	}
	if d.Distribution == sample.LogUniform && !strings.HasSuffix(name, "_values") {
		if err := l.raiseEnds(node, name, d.Arguments); err != nil {
			return nil, err
		}
	}
	found, err := newDistribution(node.Place, node.Key, d)
	if err == nil && l.root.Get("method").Text == "grid" && !l.isDriven() && (name == "int_uniform" || name == "q_uniform") {
		return gridOf(node, d)
	}
	return found, err
}

// distributionOf infers one as W&B does, if the parameter names none.
func distributionOf(node *input.Node) (string, error) {
	isInteger := func(end *input.Node) bool {
		text, _ := cmp.Or(end, node).JSON() // A mistake is reported when the end is read.
		return !input.IsFloat(text)
	}
	switch named := node.Get("distribution"); {
	case named != nil:
		return input.OneOf(slices.Sorted(maps.Keys(wandbDistributions))...)(named)
	case node.Get("probabilities") != nil:
		return "categorical", nil
	case isInteger(node.Get("min")) && isInteger(node.Get("max")):
		return "int_uniform", nil
	}
	return "uniform", nil
}

// raiseEnds turns the exponents that W&B takes into values.
func (l *loader) raiseEnds(node *input.Node, name string, ends []float64) error {
	const largest = 700
	if math.Abs(ends[0]) > largest || math.Abs(ends[1]) > largest {
		return node.Errorf("the ends of %s are powers of e, and a double cannot hold these; for values, write %[1]s_values", name)
	}
	likeValues := ends[0] > 0 && ends[0] < 1
	if name == "inv_log_uniform" {
		ends[0], ends[1] = -ends[1], -ends[0]
	}
	if ends[0], ends[1] = sample.Exp(ends[0]), sample.Exp(ends[1]); likeValues {
		l.noticef(node.Place, "the ends of %s are powers of e, so %s is from %.4g to %.4g; for values, write %[1]s_values", name, input.Shorten(node.Key), ends[0], ends[1])
	}
	return nil
}

// gridOf lists a distribution as W&B's grid does: int_uniform with its high end, and q_uniform without.
func gridOf(node *input.Node, d plan.Dimension) (found *axis, err error) {
	from, to, step := decimal(d.Arguments[0]), decimal(d.Arguments[1]), decimal(cmp.Or(d.Step, 1))
	if steps := new(big.Rat).Sub(to, from); d.Step != 0 && steps.Quo(steps, step).IsInt() {
		to.Sub(to, step)
	}
	found = newAxis(node.Place, node.Key, nil)
	if found.series, err = series.Range(from, to, step, plan.MaxTrials); err != nil {
		return nil, node.Errorf("in the grid of %s, %w", input.Shorten(node.Key), err)
	}
	return found, nil
}

func (l *loader) readWandbChoice(node *input.Node, name string, fields []input.Field) (*axis, error) {
	var values *input.Node
	var shares []float64
	key := "value"
	if name != "constant" {
		key, fields = "values", append(fields, input.Into("probabilities", &shares, input.Each(input.Amount)))
	}
	switch err := node.Fields(append(fields, input.Keep(key, &values))...); {
	case err != nil:
		return nil, err
	case values == nil:
		return nil, node.Errorf("%s has no %s; add that key", input.Shorten(node.Key), key)
	case name == "constant":
		return constantAxis(values, node.Key)
	case shares == nil || values.Kind != input.List:
		return l.listAxis(values, node.Key)
	}
	// Repeats are kept, since each has a probability.
	texts, err := input.Each((*input.Node).JSON)(values)
	total := 0.0
	for _, share := range shares {
		total += share
	}
	if err == nil && (len(shares) != len(texts) || math.Abs(total-1) > 1e-4) {
		err = node.Get("probabilities").Errorf("%s has %d values, and %d probabilities that come to %.4g; give each value one, so that they come to 1", input.Shorten(node.Key), len(texts), len(shares), total)
	}
	if err != nil {
		return nil, err
	}
	found := newAxis(node.Place, node.Key, texts)
	found.drawn.Arguments = shares
	return found, nil
}
