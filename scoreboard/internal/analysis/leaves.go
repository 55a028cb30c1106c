package analysis

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/sweep/plan"
)

// appendLeaves adds a parameter or, if it is a map, its members under names such as optimizer.lr.
func appendLeaves(leaves plan.Params, param plan.Param, depth int) plan.Params {
	const deepest = 8
	var members map[string]json.RawMessage
	if depth == deepest || !strings.HasPrefix(param.Value, "{") || json.Unmarshal([]byte(param.Value), &members) != nil || len(members) == 0 {
		return append(leaves, param)
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		leaves = appendLeaves(leaves, plan.Param{Name: param.Name + "." + key, Value: string(members[key])}, depth+1)
	}
	return leaves
}

// leafColumns returns a column for each member of a column's maps, or nil if it has no maps or too many members.
func leafColumns(column plan.Column) (leaves []plan.Column) {
	const mostLeaves = 64
	if !slices.ContainsFunc(column.Values, func(value string) bool { return strings.HasPrefix(value, "{") }) {
		return nil
	}
	for row, value := range column.Values {
		for _, leaf := range appendLeaves(nil, plan.Param{Name: column.Name, Value: value}, 0) {
			at := slices.IndexFunc(leaves, func(c plan.Column) bool { return c.Name == leaf.Name })
			switch {
			case leaf.Value == "":
				continue
			case at < 0 && len(leaves) == mostLeaves:
				return nil
			case at < 0:
				at, leaves = len(leaves), append(leaves, plan.Column{Name: leaf.Name, Values: make([]string, len(column.Values))})
			}
			leaves[at].Values[row] = leaf.Value
		}
	}
	return leaves
}

// withLeaves returns a column followed by its leaves, and notes their names.
func (n Namer) withLeaves(column plan.Column) []plan.Column {
	leaves := leafColumns(column)
	for _, leaf := range leaves {
		n.leaves[column.Name] = append(n.leaves[column.Name], leaf.Name)
	}
	return append([]plan.Column{column}, leaves...)
}

// Flatten returns the parameters with each map's members in its place.
func (n Namer) Flatten(params plan.Params) plan.Params {
	flat := make(plan.Params, 0, len(params))
	for _, param := range params {
		if n.leaves[param.Name] == nil {
			flat = append(flat, param)
		} else {
			flat = appendLeaves(flat, param, 0)
		}
	}
	return flat
}

// FlatNames is [ParameterNames] for what [Namer.Flatten] returns.
func (n Namer) FlatNames() (names []string) {
	for _, name := range ParameterNames(n.plan) {
		if leaves := n.leaves[name]; leaves != nil {
			names = append(names, leaves...)
		} else {
			names = append(names, name)
		}
	}
	return names
}

// Scenario names a trial among those of its candidate, as in "angle=0.1, seed=3".
func (n Namer) Scenario(trial int) string { return n.varying(n.plan.ScenarioParams(trial)) }
