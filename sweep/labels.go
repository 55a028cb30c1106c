package sweep

import (
	"encoding/json"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/internal/glob"
	"github.com/fanseal/fanseal/sweep/plan"
)

// addLabels gives each entry the row that has its name, or its path.
func (l *loader) addLabels(node *input.Node, candidates []file) error {
	rows, err := l.readTable(node)
	if err != nil {
		return err
	}
	l.settleTypes(rows.Axis)
	nameColumn := slices.IndexFunc(rows.Columns, func(column plan.Column) bool { return column.Name == "name" })
	entries := map[string]int{}
	for i, candidate := range candidates {
		entries[norm.NFC.String(candidate.Path())] = i
	}
	for i, candidate := range candidates {
		entries[candidate.name] = i
	}
	labelled := map[int]int{}
	for row := range rows.Len() {
		at := rows.Row(row)
		var name string
		if nameColumn < 0 || json.Unmarshal([]byte(rows.Columns[nameColumn].Values[row]), &name) != nil || name == "" {
			return at.Errorf("this row of labels has no name; add name, with a candidate file's name")
		}
		entry, known := entries[norm.NFC.String(glob.Clean(name))]
		if !known {
			l.noticef(at, "no candidate file is named %s, so these labels are not used", input.Quote(name))
			continue
		}
		if line, repeated := labelled[entry]; repeated {
			return at.Errorf("%s has labels on line %d already; keep one row", input.Quote(name), line)
		}
		labelled[entry] = at.Line
		for i, column := range rows.Columns {
			if i != nameColumn && column.Values[row] != "" {
				l.Plan.Entries[entry].Labels = append(l.Plan.Entries[entry].Labels, plan.Param{Name: column.Name, Value: column.Values[row]})
			}
		}
	}
	for i, candidate := range candidates {
		if _, ok := labelled[i]; !ok {
			l.noticef(node.Place, "%s has no labels (%d of %d files have some)", candidate.name, len(labelled), len(candidates))
			break
		}
	}
	return nil
}
