package table

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
)

const asSavetxt = `as np.savetxt does with delimiter="," and header="kp,kd"`

var notFinite = regexp.MustCompile(`^[-+]?(?i:nan|inf)$`)

func isPrintedNumber(cell string) bool { return looksNumeric(cell) || notFinite.MatchString(cell) }

// splitNumbers returns the numbers in a cell that has several and nothing else, and the mark between them.
func splitNumbers(cell string) (numbers []string, mark rune) {
	for _, mark := range slices.Concat(separators, []rune{' '}) {
		var parts []string
		for part := range strings.FieldsFuncSeq(cell, func(r rune) bool { return r == mark }) {
			if parts = append(parts, part); len(parts) > MaxColumns {
				break // A cell may be as long as the file.
			}
		}
		if len(parts) > 1 && all(parts, func(part string) bool { return isPrintedNumber(strings.TrimSpace(part)) }) {
			return parts, mark
		}
	}
	return nil, 0
}

// isUnsplit reports whether a cell is several numbers, and cannot be read as one.
func isUnsplit(cell string) bool {
	numbers, _ := splitNumbers(cell)
	return numbers != nil && !looksNumeric(cell)
}

// isNumbers reports whether a row has only numbers, however they are separated.
func (r row) isNumbers() bool {
	return all(r.cells, func(cell string) bool { return cell == "" || isPrintedNumber(cell) || isUnsplit(cell) })
}

// refuseNumbers keeps a line of numbers from naming a column.
func (t *Table) refuseNumbers(header row) error {
	if !header.isNumbers() {
		return nil
	}
	if at := slices.IndexFunc(header.cells, isUnsplit); at >= 0 {
		return header.Errorf("%s is numbers where a column's name should be; start the file with a header of names, and separate the columns with commas, %s",
			input.Quote(header.cells[at]), asSavetxt)
	}
	if !slices.ContainsFunc(header.cells, looksNumeric) {
		t.noticeOfName(header.Place, header.cells[header.width-1])
	}
	return nil
}

// checkOneColumn refuses a table of one name whose rows are really several columns.
// Without a #, "hidden layers" above "64 32" may be meant, and so only gets a notice.
func (t *Table) checkOneColumn(header, first row) error {
	names, marked := header.uncommented()
	cell := first.cells[0]
	words := len(strings.FieldsFunc(names[0], func(r rune) bool { return r == ' ' || slices.Contains(separators, r) }))
	numbers, mark := splitNumbers(cell)
	if marked && (isUnsplit(cell) || len(numbers) == words || words > 1 && len(strings.Fields(cell)) == words) {
		return unsplitError(header.Place, mark)
	}
	onePerWord := func(cell string) bool {
		numbers, _ := splitNumbers(cell)
		return len(numbers) == words
	}
	if !isUnsplit(cell) || !all(t.Columns[0].Values, onePerWord) {
		return nil
	}
	if slices.ContainsFunc(numbers, input.IsFloat) {
		return unsplitError(header.Place, mark)
	}
	t.noticef(first.Place, "%s is text in the one column %s; for several columns, put commas between the names and between the values",
		input.Quote(cell), input.Quote(names[0]))
	return nil
}

// unsplitError is for a row whose numbers have another mark between them than the header's names.
func unsplitError(at input.Place, mark rune) error {
	if mark == ' ' || mark == 0 {
		return at.Errorf("spaces separate these columns; save the table with commas, %s", asSavetxt)
	}
	return at.Errorf("%s separates the numbers and not the header's names; use commas for both, %s", strconv.QuoteRune(mark), asSavetxt)
}
