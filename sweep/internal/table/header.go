package table

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/plan"
)

var year = regexp.MustCompile(`^(19\d|20[0-3])\d$`)

// isValue reports whether a cell is a number that is unlikely to be a column's name.
func isValue(cell string) bool { return looksNumeric(cell) && !year.MatchString(cell) }

// addHeader names the columns, and makes room for their rows. first is the row below the header, if that is known.
func (t *Table) addHeader(header, first row, rows int) error {
	names := slices.Clone(header.cells[:header.width])
	if err := checkSize(header.Place, 0, len(names)); err != nil {
		return err
	}
	if !t.format1 {
		var marked bool
		if names, marked = header.uncommented(); marked {
			t.noticef(header.Place, "the # marks the header as a comment, so the first column is named %s", input.Quote(names[0]))
		}
		if err := t.refuseNumbers(newRow(header.Place, names)); err != nil {
			return err
		}
	}
	if at := slices.IndexFunc(names, looksNumeric); at >= 0 {
		if !namesColumns(names, first) {
			return header.Errorf("%s is a number where a column's name should be; start the file with a header of names", input.Quote(names[at]))
		}
		t.noticeOfName(header.Place, names[at])
	}
	for i, name := range names {
		if name != "" && slices.Contains(names[:i], name) {
			return header.Errorf("the column %s is repeated; rename or remove one", input.Quote(name))
		}
		t.Columns = append(t.Columns, plan.Column{Name: name, Values: make([]string, 0, min(rows, maxCells/len(names)))})
	}
	return nil
}

func (t *Table) noticeOfName(header input.Place, name string) {
	t.noticef(header, "this line is read as the header, so %s is a column's name; if it holds values, add a header above it", input.Quote(name))
}

// namesColumns tells a header that has numbers among its names from a first row of
// values: its numbers are years, or they are whole and a word stands above a number.
func namesColumns(names []string, first row) bool {
	wordAboveNumber := false
	for i, name := range names {
		if looksNumeric(name) && strings.TrimFunc(name, isDigit) != "" {
			return false
		}
		wordAboveNumber = wordAboveNumber || name != "" && !looksNumeric(name) && i < first.width && looksNumeric(first.cells[i])
	}
	return wordAboveNumber || !slices.ContainsFunc(names, isValue)
}

const unitSymbol = `(?:[pnµμumcdkMG]?(?:[mgsAKNJVΩlL]|mol|Hz|Pa|Wh?|Nm|Ns|rad|[Oo]hms?|i?B|eV)|deg[CF]?|°[CF]?|%|[$€£¥]|USD|EUR|` +
	`min|h|hr|rpm|dB|bar|psi|ft|in|lb|px|(?i:sec|second|minute|hour|day|meter|metre|degree|radian|byte|step)s?)(?:\^?-?\d|[²³])?`

var (
	unit = regexp.MustCompile(`^(?:1/)?` + unitSymbol + `(?:[ /*·.(]+` + unitSymbol + `\)?)*$|^[\[(](?:\D|1/).*[\])]$`)
	// noUnit is what a row of units has for a column without one.
	noUnit = regexp.MustCompile(`^(?:[\[(]?[-–—]*[\])]?|#? ?(?i:units?):?)$`)
)

// dropUnits removes a first row that gives the unit of each column of numbers. A
// row such as "auto,auto" or "baseline,-" is a candidate, and stays. Beside a unit, 1 is
// that of a pure number, though "min,1" is likelier a candidate.
func (t *Table) dropUnits() {
	var aboveNumbers, known, minutes, one, unknown bool
	for _, column := range t.Columns {
		cell, below := column.Values[0], column.Values[1:]
		at := slices.IndexFunc(below, func(cell string) bool { return cell != "" })
		switch numbers := at >= 0 && looksNumeric(below[at]); {
		case noUnit.MatchString(cell):
			aboveNumbers = aboveNumbers || numbers && cell != ""
		case numbers && (cell == "1" || cell == "[1]" || cell == "(1)"):
			one = true
		case !numbers || looksNumeric(cell):
			return
		case cell == "min":
			minutes = true
		case unit.MatchString(cell):
			known = true
		default:
			unknown = true
		}
	}
	if !known && (one || !minutes && (unknown || !aboveNumbers)) {
		return
	}
	t.noticef(t.Row(0), "skipped as a row of units; if it holds values, move it down")
	t.lines = t.lines[1:]
	for i := range t.Columns {
		t.Columns[i].Values = t.Columns[i].Values[1:]
	}
}
