// Package table reads rows of parameters from a list of maps, from JSON Lines,
// or from CSV as people and spreadsheets save it.
package table

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/plan"
)

// Limits on a table.
const (
	MaxBytes   = plan.MaxManifestBytes
	MaxColumns = 1000
	MaxCells   = 10_000_000
)

// A Table has at least one row and one column. Its values are canonical JSON
// texts, or empty where a row leaves a column out.
type Table struct {
	plan.Axis
	// Rows has the place of each row.
	Rows    []input.Place
	Notices []string
}

var (
	separatedTypes = []string{".csv", ".tsv"}
	jsonTypes      = []string{".jsonl", ".ndjson", ".json"}
)

// IsFile reports whether a file's name is a table's.
func IsFile(name string) bool { return hasType(name, separatedTypes) || hasType(name, jsonTypes) }

func hasType(name string, types []string) bool {
	return slices.Contains(types, strings.ToLower(path.Ext(name)))
}

// Parse reads a file's content, in the format that its name gives.
func Parse(file string, data []byte) (*Table, error) {
	text, err := input.Decode(file, data)
	if err != nil {
		return nil, err
	}
	var table *Table
	if hasType(file, jsonTypes) {
		table, err = fromMaps(input.Place{File: file, Line: 1}, input.JSONLines(text))
	} else {
		table, err = fromCSV(text)
	}
	if err != nil {
		return nil, err
	}
	table.Notices = append(text.Notices(), table.Notices...)
	return table, nil
}

// FromList reads a list of maps.
func FromList(list *input.Node) (*Table, error) {
	if len(list.Items) == 0 {
		return nil, list.Want("at least one map of names to values")
	}
	return fromMaps(list.Place, func(yield func(*input.Node, error) bool) {
		for _, row := range list.Items {
			if !yield(row, nil) {
				return
			}
		}
	})
}

func fromMaps(start input.Place, rows iter.Seq2[*input.Node, error]) (*Table, error) {
	table, columns := &Table{}, map[string]int{}
	for row, err := range rows {
		if err == nil {
			err = table.addMap(row, columns)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(table.Columns) == 0 {
		return nil, start.Errorf(`there are no values here; write one map for each row, such as {"kp": 5}`)
	}
	return table, nil
}

func (t *Table) addMap(row *input.Node, columns map[string]int) error {
	if row.Kind != input.Map {
		return row.Errorf(`a row must be a map of names to values; write it as {"kp": 5}`)
	}
	for _, cell := range row.Items {
		if cell.Key == "" {
			return cell.Errorf("a value has no name; give it one")
		}
		if _, known := columns[cell.Key]; known {
			continue
		}
		if err := checkSize(row.Place, len(t.Rows)+1, len(t.Columns)+1); err != nil {
			return err
		}
		columns[cell.Key] = len(t.Columns)
		t.Columns = append(t.Columns, plan.Column{Name: cell.Key, Values: make([]string, len(t.Rows))})
	}
	last := len(t.Rows)
	if err := t.addRow(row.Place, nil); err != nil {
		return err
	}
	for _, cell := range row.Items {
		value, err := cell.JSON()
		if err != nil {
			return err
		}
		t.Columns[columns[cell.Key]].Values[last] = value
	}
	return nil
}

// addRow adds a row whose first columns hold the cells.
func (t *Table) addRow(at input.Place, cells []string) error {
	t.Rows = append(t.Rows, at)
	for i := range t.Columns {
		cell := ""
		if i < len(cells) {
			cell = cells[i]
		}
		t.Columns[i].Values = append(t.Columns[i].Values, cell)
	}
	return checkSize(at, len(t.Rows), len(t.Columns))
}

func checkSize(at input.Place, rows, columns int) error {
	switch {
	case columns > MaxColumns:
		return at.Errorf("the table has more columns than the limit of %d; group values in one list or map", MaxColumns)
	case rows*max(columns, 1) > MaxCells:
		return at.Errorf("the table has more cells than the limit of %d; split it", MaxCells)
	}
	return nil
}

func (t *Table) noticef(at input.Place, format string, args ...any) {
	t.Notices = append(t.Notices, at.Noticef(format, args...))
}
