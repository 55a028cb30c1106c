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
	maxCells   = 10_000_000
	// maxRowCells bounds a CSV row with its empty cells, of which a spreadsheet may write 16,384.
	maxRowCells = 100_000
)

// A Table has at least one row and one column. Its values are canonical JSON
// texts, or empty where a row leaves a column out.
type Table struct {
	plan.Axis
	Notices []string
	// file and lines give the place of each row.
	file    string
	lines   []int32
	format1 bool
}

// Row returns the place of a row.
func (t *Table) Row(row int) input.Place { return input.Place{File: t.file, Line: int(t.lines[row])} }

// A Reader reads files of rows.
type Reader struct {
	// Encoding is the one that the sweep names, or nil.
	Encoding *input.Encoding
	// Format1 asks for the first release's reading, right or wrong.
	Format1 bool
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
func (r Reader) Parse(file string, data []byte) (*Table, error) {
	decode := input.Decode
	if r.Encoding != nil {
		decode = r.Encoding.Decode
	}
	text, err := decode(file, data)
	if err != nil {
		return nil, err
	}
	text.Format1 = r.Format1
	var table *Table
	if hasType(file, jsonTypes) {
		table, err = fromMaps(input.Place{File: file, Line: 1}, input.JSONLines(text))
	} else {
		table, err = fromCSV(text)
	}
	if err != nil {
		return nil, err
	}
	const fix = "if that is right, add the line encoding: windows-1252 to the sweep, or else name another, as in encoding: shift_jis"
	table.Notices = append(text.Notices(fix), table.Notices...)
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
	table, columns := &Table{file: start.File}, map[string]int{}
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
	for i := range table.Columns {
		table.pad(i)
	}
	return table, nil
}

func (t *Table) addMap(row *input.Node, columns map[string]int) error {
	if row.Kind != input.Map {
		return row.Errorf(`a row must be a map of names to values; write it as {"kp": 5}`)
	}
	t.lines = append(t.lines, int32(row.Line))
	for _, cell := range row.Items {
		if cell.Key == "" {
			return cell.Errorf("a value has no name; give it one")
		}
		if _, known := columns[cell.Key]; !known {
			columns[cell.Key] = len(t.Columns)
			t.Columns = append(t.Columns, plan.Column{Name: cell.Key})
		}
	}
	if err := checkSize(row.Place, len(t.lines), len(t.Columns)); err != nil {
		return err
	}
	for _, cell := range row.Items {
		value, err := cell.JSON()
		if err != nil {
			return err
		}
		t.pad(columns[cell.Key])[len(t.lines)-1] = value
	}
	return nil
}

// pad gives a column a value for each row. Until it has to, a column that rows leave out takes no memory.
func (t *Table) pad(index int) []string {
	column := &t.Columns[index]
	column.Values = append(column.Values, make([]string, len(t.lines)-len(column.Values))...)
	return column.Values
}

// addRow adds a row whose first columns hold the cells.
func (t *Table) addRow(at input.Place, cells []string) error {
	t.lines = append(t.lines, int32(at.Line))
	for i := range t.Columns {
		cell := ""
		if i < len(cells) {
			cell = cells[i]
		}
		t.Columns[i].Values = append(t.Columns[i].Values, cell)
	}
	return checkSize(at, len(t.lines), len(t.Columns))
}

func checkSize(at input.Place, rows, columns int) error {
	switch {
	case columns > MaxColumns:
		return at.Errorf("the table has more columns than the limit of %d; group values in one list or map", MaxColumns)
	case rows*max(columns, 1) > maxCells:
		return at.Errorf("the table has more cells than the limit of %d; split it", maxCells)
	}
	return nil
}

func (t *Table) noticef(at input.Place, format string, args ...any) {
	t.Notices = append(t.Notices, at.Noticef(format, args...))
}
