package sweep

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/internal/sample"
	"github.com/fanseal/fanseal/sweep/internal/series"
	"github.com/fanseal/fanseal/sweep/internal/table"
	"github.com/fanseal/fanseal/sweep/plan"
)

// An axis is a [plan.Axis] whose length is known. A series gets its values only
// after the grid's size has been checked.
type axis struct {
	input.Place
	plan.Axis
	series series.Series
	// floats is set for a series that was written with a float.
	floats bool
	// gaps has, for a table's column, the first row that leaves it out.
	gaps map[string]*input.Place
	// path is a parameter's name, after those that it is nested in. A table has none.
	path []string
	// drawn is a distribution, which has no values, or has the probabilities of the values.
	drawn plan.Dimension
}

func newAxis(at input.Place, name string, values []string) *axis {
	return &axis{Place: at, Axis: plan.Axis{Columns: []plan.Column{{Name: name, Values: values}}}}
}

func (a *axis) len() int { return max(a.Len(), a.series.Len) }

// bytes is what the values take in the manifest.
func (a *axis) bytes() (size int) {
	for _, column := range a.Columns {
		for _, value := range column.Values {
			size += len(value) + quotesAndComma
		}
	}
	return size
}

// readAxis reads one parameter's values, in any of their forms.
func (l *loader) readAxis(node *input.Node) (*axis, error) {
	const forms = "a value, a list, or one of {values: [...]}, {value: ...}, {range: [...]}, {linspace: [...]}, {logspace: [...]}, " +
		"{uniform: [...]}, {log_uniform: [...]}, {int_uniform: [...]} and {parameters: {...}}"
	if err := l.checkSpelling(node); err != nil {
		return nil, err
	}
	switch {
	case node.Key == "":
		return nil, node.Errorf("a parameter has no name; give it one")
	case l.wandb && isWandbForm(node):
		return l.readWandbAxis(node)
	case node.Kind == input.Null && node.Text == "", node.Kind == input.Map && len(node.Items) != 1:
		return nil, node.Want(forms)
	case node.Kind == input.List:
		return l.listAxis(node, node.Key)
	case node.Kind != input.Map:
		return constantAxis(node, node.Key)
	}
	name := node.Key
	var found *axis
	form := func(key string, read func(*input.Node, string) (*axis, error)) input.Field {
		return input.Into(key, &found, func(n *input.Node) (*axis, error) { return read(n, name) })
	}
	fields := []input.Field{
		form("values", l.listAxis), form("value", constantAxis),
		form("range", seriesAxis), form("linspace", seriesAxis), form("logspace", seriesAxis),
	}
	if !l.format1 {
		fields = append(fields, form(sample.Uniform, distributionAxis), form(sample.LogUniform, distributionAxis), form(sample.IntUniform, distributionAxis))
		if key, keys := node.Items[0].Key, input.Keys(fields); input.Nearest(key, keys) == "" {
			return nil, node.Items[0].Errorf("unknown key %s; to nest it in %s write {parameters: {%s: ...}}, or else %s", input.Quote(key), input.Shorten(name), input.Shorten(key), input.Suggest(key, keys))
		}
	}
	err := node.Fields(fields...)
	if given := node.Items[0]; err == nil && given.Key == "range" && found.len() == 1 && given.Items[0].Text != given.Items[1].Text {
		l.noticef(node.Place, "the range of %s has one point; its third number is the step, and that of linspace is a count", input.Shorten(name))
	}
	return found, err
}

func constantAxis(node *input.Node, name string) (*axis, error) {
	value, err := node.JSON()
	return newAxis(node.Place, name, []string{value}), err
}

func (l *loader) listAxis(node *input.Node, name string) (*axis, error) {
	if node.Kind != input.List || len(node.Items) == 0 {
		return nil, node.Want("a list of at least one value")
	}
	values := make([]string, len(node.Items))
	err := input.Visit(node.Items, func(i int, item *input.Node) (err error) {
		values[i], err = item.JSON()
		return err
	})
	if err != nil {
		return nil, err
	}
	found := newAxis(node.Place, name, values)
	l.dropRepeats(found, func(row int) input.Place { return node.Items[row].Place })
	return found, nil
}

// tableAxis reads a list of maps, or the file that holds one.
func (l *loader) tableAxis(node *input.Node) (*axis, error) {
	rows, err := l.readTable(node)
	if err != nil {
		return nil, err
	}
	found := &axis{Place: node.Place, Axis: rows.Axis}
	l.dropRepeats(found, rows.Row)
	return found, nil
}

func (l *loader) readTable(node *input.Node) (*table.Table, error) {
	if node.Kind == input.List {
		if err := l.checkSpelling(node); err != nil {
			return nil, err
		}
		return table.FromList(node)
	}
	if unzipped, zipped := strings.CutSuffix(node.Text, ".gz"); zipped && table.IsFile(unzipped) {
		return nil, node.Errorf("%s is compressed; unzip it, and name %s", input.Shorten(node.Text), input.Shorten(unzipped))
	}
	if node.Kind != input.String || !table.IsFile(node.Text) {
		if node.Key == "candidates" {
			return nil, node.Want(`a list of maps, a .csv or .jsonl file, or {files: "submissions/*.js"}`)
		}
		return nil, node.Want("a list of maps, or a .csv or .jsonl file")
	}
	path := l.locate(node.Text)
	data, err := input.ReadFile(path, node.Text, table.MaxBytes)
	if err != nil {
		return nil, node.Wrap(err)
	}
	rows, err := l.tables.Parse(path, data)
	if err == nil {
		l.Notices = append(l.Notices, rows.Notices...)
	}
	return rows, err
}

// keepDistinct keeps the first of each set of equal rows, and returns the first that it dropped, or -1. 2 and 2.0 are equal.
// placeOf is needed only for rows with gaps.
func (a *axis) keepDistinct(placeOf func(row int) input.Place) (first int, repeated string) {
	seen, rows := map[string]struct{}{}, a.Len()
	cells := make([]string, len(a.Columns))
	a.gaps = map[string]*input.Place{}
	kept, first := 0, -1
	for row := range rows {
		for i, column := range a.Columns {
			cells[i] = plan.WholeAsIntegers(column.Values[row])
			column.Values[kept] = column.Values[row]
			if cells[i] == "" && a.gaps[column.Name] == nil {
				a.gaps[column.Name] = new(placeOf(row))
			}
		}
		// JSON text has no raw line break.
		point := strings.Join(cells, "\n")
		if seen[point] = struct{}{}; len(seen) > kept {
			kept++
		} else if first < 0 {
			first, repeated = row, point
		}
	}
	for i := range a.Columns {
		a.Columns[i].Values = a.Columns[i].Values[:kept]
	}
	return first, repeated
}

func (l *loader) dropRepeats(a *axis, placeOf func(row int) input.Place) {
	rows := a.Len()
	first, repeated := a.keepDistinct(placeOf)
	switch kept := a.Len(); {
	case first >= 0 && len(a.Columns) == 1:
		l.noticef(placeOf(first), "%s has the value %s more than once, which counts as one point (%d of %d kept)",
			input.Shorten(a.Columns[0].Name), input.Shorten(repeated), kept, rows)
	case first >= 0:
		l.noticef(placeOf(first), "this row repeats an earlier one, and counts as one point with it (%d of %d kept)", kept, rows)
	}
}

func seriesAxis(node *input.Node, name string) (*axis, error) {
	shape := "three numbers, [first, last, count]"
	if node.Key == "range" {
		shape = "three numbers, [from, to, step]"
	}
	if node.Kind != input.List || len(node.Items) != 3 {
		return nil, node.Errorf("%s takes %s; write all three", node.Key, shape)
	}
	found := newAxis(node.Place, name, nil)
	var numbers [3]*big.Rat
	for i, item := range node.Items {
		text, err := item.JSON()
		if err != nil {
			return nil, err
		}
		var ok bool
		if numbers[i], ok = new(big.Rat).SetString(text); !ok {
			return nil, item.Want(shape)
		}
		isCount := i == 2 && node.Key != "range"
		found.floats = found.floats || !isCount && input.IsFloat(text)
	}
	var err error
	if found.series, err = newSeries(node, numbers); err != nil {
		return nil, node.Errorf("in the %s of %s, %w", node.Key, input.Shorten(name), err)
	}
	return found, nil
}

func newSeries(node *input.Node, numbers [3]*big.Rat) (series.Series, error) {
	if node.Key == "range" {
		return series.Range(numbers[0], numbers[1], numbers[2], plan.MaxTrials)
	}
	count := numbers[2]
	if !count.IsInt() || count.Sign() <= 0 || count.Cmp(big.NewRat(plan.MaxTrials, 1)) > 0 {
		return series.Series{}, fmt.Errorf("the third number is the count of points; write a whole number from 1 to the limit of %d", plan.MaxTrials)
	}
	if node.Key == "linspace" {
		return series.Linspace(numbers[0], numbers[1], int(count.Num().Int64())), nil
	}
	return series.Logspace(numbers[0], numbers[1], int(count.Num().Int64()))
}

// readSeeds reads a count, or a list of integers.
func (l *loader) readSeeds(node *input.Node) (*axis, error) {
	if node.Kind == input.List {
		for _, item := range node.Items {
			text, err := item.JSON()
			if err != nil {
				return nil, err
			}
			if _, err := strconv.ParseInt(plan.WholeAsIntegers(text), 10, 64); err != nil {
				return nil, item.Want("whole numbers")
			}
		}
		seeds, err := l.listAxis(node, "seed")
		if err == nil {
			wholeAsIntegers(seeds.Axis) // Random generators refuse a seed of 1e3.
		}
		return seeds, err
	}
	count, err := input.Whole(1, plan.MaxTrials)(node)
	if err != nil {
		return nil, node.Want("a count from 1 to the limit of " + strconv.Itoa(plan.MaxTrials) + ", or a list of whole numbers")
	}
	seeds := newAxis(node.Place, "seed", nil)
	seeds.series = series.Linspace(new(big.Rat), big.NewRat(int64(count-1), 1), count)
	return seeds, nil
}

func wholeAsIntegers(a plan.Axis) {
	for _, column := range a.Columns {
		for i, value := range column.Values {
			column.Values[i] = plan.WholeAsIntegers(value)
		}
	}
}

// quotesAndComma is what the manifest adds to each value.
const quotesAndComma = 3

// expandSeries computes a series' values, which may take bytesLeft of the
// manifest. The values share one string, to save memory.
func (l *loader) expandSeries(a *axis, bytesLeft int) error {
	if check := a.series.Check; check != nil {
		if err := check(); err != nil {
			return a.Errorf("in the range of %s, %w", input.Shorten(a.Columns[0].Name), err)
		}
	}
	const usualLength, mostEqual = 8, 100_000
	var text strings.Builder
	text.Grow(min(a.series.Len*usualLength, bytesLeft))
	scratch, previous, count, equal := make([]byte, 0, 32), 0.0, 0, 0
	for point := range a.series.Points {
		if count > 0 && point == previous {
			if equal++; equal > mostEqual && !l.format1 {
				return a.Errorf("more points of %s are equal as doubles than the limit of %d; take fewer", input.Shorten(a.Columns[0].Name), mostEqual)
			}
			continue
		}
		scratch = input.AppendFloat(scratch[:0], point)
		if bytesLeft -= len(scratch) + quotesAndComma; bytesLeft < 0 {
			return planTooLarge(a.Place)
		}
		text.Write(append(scratch, ' '))
		previous, count, a.floats = point, count+1, a.floats || point != math.Trunc(point)
	}
	column := &a.Columns[0]
	column.Values = strings.Fields(text.String())
	if a.floats {
		for i, value := range column.Values {
			column.Values[i] = input.AsFloat(value)
		}
	}
	if count < a.series.Len {
		l.noticef(a.Place, "some points of %s are equal as doubles, and count as one (%d of %d kept)", input.Shorten(column.Name), count, a.series.Len)
	}
	return nil
}
