package sweep

import (
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/internal/table"
	"github.com/fanseal/fanseal/sweep/plan"
)

// formWords are the keys with which this or another tool describes one parameter. A map that has one is not a group.
var formWords = strings.Fields(`value values range linspace logspace uniform log_uniform int_uniform parameters
	distribution probabilities min max low high lower upper from to start stop choice choices bounds`)

// membersOf returns the map of the parameters that are nested in a node, or nil if it is one parameter.
func (l *loader) membersOf(node *input.Node) *input.Node {
	isFormWord := func(item *input.Node) bool {
		word, _, _ := strings.Cut(item.Key, ":")
		return slices.Contains(formWords, word)
	}
	switch inner := node.Get("parameters"); {
	case l.format1 || node.Kind != input.Map || len(node.Items) == 0:
		return nil
	case inner != nil && len(node.Items) == 1:
		return inner
	case slices.ContainsFunc(node.Items, isFormWord):
		return nil
	case len(node.Items) == 1 && node.Items[0].Kind != input.Map: // It may be a misspelt form.
		return nil
	}
	return node
}

// readLeaves reads a parameter as one axis, or as one for each of those that are nested in it.
func (l *loader) readLeaves(node *input.Node, path []string) ([]*axis, error) {
	if members := l.membersOf(node); members != nil && node.Key != "" {
		if members.Kind != input.Map || len(members.Items) == 0 {
			return nil, members.Want("a map such as {lr: [0.1, 0.01]}")
		}
		return l.readMembers(members, path)
	}
	leaf, err := l.readAxis(node)
	if leaf == nil {
		return nil, err
	}
	leaf.path, leaf.Columns[0].Name = path, strings.Join(path, ".")
	return []*axis{leaf}, err
}

func (l *loader) readMembers(node *input.Node, parent []string) (leaves []*axis, err error) {
	tooMany := node.Errorf("%s has more names than the limit of %d; group values in one list or map", node.Key, table.MaxColumns)
	if len(node.Items) > table.MaxColumns {
		return nil, tooMany
	}
	err = l.eachWhole(node, func(_ int, item *input.Node) error {
		if len(leaves) > table.MaxColumns {
			return nil
		}
		found, err := l.readLeaves(item, append(slices.Clip(parent), item.Key))
		if item.Kind == input.String && table.IsFile(item.Text) && l.keys.files == nil && l.keys.task == nil {
			l.noticef(item.Place, "%s is the text %s; to read that file's rows, name it after candidates: or scenarios:", input.Shorten(item.Key), input.Quote(item.Text))
		}
		leaves = append(leaves, found...)
		return err
	})
	if len(leaves) > table.MaxColumns {
		return nil, tooMany
	}
	return leaves, err
}

// groups splits leaves into the runs that share their name at a depth. A table is a group by itself.
func groups(leaves []*axis, depth int) (all [][]*axis) {
	for start, end := 0, 1; start < len(leaves); end++ {
		if end == len(leaves) || leaves[end].path == nil || leaves[start].path == nil || leaves[end].path[depth] != leaves[start].path[depth] {
			all, start = append(all, leaves[start:end]), end
		}
	}
	return all
}

// nest puts one value of each leaf under its names, from a depth on.
func nest(leaves []*axis, values []string, depth int) (params plan.Params) {
	for _, group := range groups(leaves, depth) {
		param := plan.Param{Name: group[0].path[depth], Value: values[0]}
		if len(group[0].path) > depth+1 {
			param.Value = nest(group, values, depth+1).JSON()
		}
		params, values = append(params, param), values[len(group):]
	}
	return params
}

// tabulate makes one axis of several leaves, with a column for each outermost name. fill gives a row's value of each leaf.
func tabulate(leaves []*axis, rows int, fill func(row int, values []string) error) (*axis, error) {
	joined, values, bytesLeft := &axis{Place: leaves[0].Place}, make([]string, len(leaves)), plan.MaxManifestBytes
	for row := range rows {
		if err := fill(row, values); err != nil {
			return nil, err
		}
		for i, param := range nest(leaves, values, 0) {
			if row == 0 {
				joined.Columns = append(joined.Columns, plan.Column{Name: param.Name})
			}
			joined.Columns[i].Values = append(joined.Columns[i].Values, param.Value)
			bytesLeft -= len(param.Value) + quotesAndComma
		}
		if bytesLeft < 0 {
			return nil, planTooLarge(joined.Place)
		}
	}
	return joined, nil
}

// cross makes one axis of the first combinations of several leaves. The last changes fastest.
func cross(leaves []*axis, most int) (*axis, error) {
	return tabulate(leaves, combinations(leaves, most), func(row int, values []string) error {
		for i, leaf := range slices.Backward(leaves) {
			values[i], row = leaf.Columns[0].Values[row%leaf.Len()], row/leaf.Len()
		}
		return nil
	})
}

// combinations counts those of the axes' points, and stops at most.
func combinations(axes []*axis, most int) int {
	count := 1
	for _, a := range axes {
		count = min(count*a.len(), most)
	}
	return count
}

// joinNested replaces the leaves that are nested in one name by one axis of maps.
func joinNested(axes []*axis) (joined []*axis, err error) {
	bytesLeft := plan.MaxManifestBytes
	for _, group := range groups(axes, 0) {
		a := group[0]
		if len(a.path) > 1 {
			if a, err = cross(group, plan.MaxTrials); err != nil {
				return nil, err
			}
		}
		if bytesLeft -= a.bytes(); bytesLeft < 0 {
			return nil, planTooLarge(a.Place)
		}
		joined = append(joined, a)
	}
	return joined, nil
}
