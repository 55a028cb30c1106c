package table

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A reading is a cell's number if the decimal mark is a point, and if it is a
// comma. Either is "" if the cell is then no number: "1,234" has both, "0,5" only one.
type reading struct{ point, comma string }

var (
	groupedPoint = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(?:[, '’\x{a0}\x{202f}\x{2009}]\d{3})+(?:\.\d+)?$`)
	groupedComma = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(?:[. '’\x{a0}\x{202f}\x{2009}]\d{3})+(?:,\d+)?$`)
	accounting   = regexp.MustCompile(`^\([\d.,]*\d\)$|^\d[\d.,]*-$`)
)

func readNumber(cell string) reading {
	if strings.ContainsFunc(cell, func(r rune) bool { return r >= utf8.RuneSelf }) {
		cell = strings.Replace(width.Fold.String(cell), "\u2212", "-", 1)
	}
	if cell == "" || strings.IndexByte("+-.,0123456789", cell[0]) < 0 {
		return reading{}
	}
	var r reading
	if input.IsDecimal(cell) {
		r.point = cell
		if !strings.Contains(cell, ".") {
			return reading{cell, cell}
		}
	} else if plain := strings.Replace(cell, ",", ".", 1); input.IsDecimal(plain) {
		r.comma = plain
	}
	if hasGroup(cell) {
		r.point, r.comma = cmp.Or(r.point, ungroup(cell, '.', groupedPoint)), cmp.Or(r.comma, ungroup(cell, ',', groupedComma))
	}
	return r
}

// hasGroup reports whether a cell has a mark followed by exactly three digits.
// It is a quick check that saves most cells from the regular expressions.
func hasGroup(cell string) bool {
	for {
		cell = strings.TrimLeftFunc(cell, isDigit)
		if cell == "" {
			return false
		}
		cell = strings.TrimLeftFunc(cell, func(r rune) bool { return !isDigit(r) })
		if len(cell)-len(strings.TrimLeftFunc(cell, isDigit)) == 3 {
			return true
		}
	}
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

// ungroup returns a cell of the given form as a plain decimal, or else "".
func ungroup(cell string, mark rune, form *regexp.Regexp) string {
	if !form.MatchString(cell) {
		return ""
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == mark:
			return '.'
		case r == '-' || isDigit(r):
			return r
		}
		return -1
	}, cell)
}

func looksNumeric(cell string) bool { return readNumber(cell) != reading{} }

// A notation is the evidence in a file's cells for which decimal mark it uses.
type notation struct {
	separator rune
	// point and comma are set if some cell is a number only with that mark.
	point, comma bool
	// fraction is set by a cell such as 0,5, which is unlikely to be a list.
	fraction bool
}

func (t *Table) notation(separator rune) notation {
	found := notation{separator: separator}
	for _, column := range t.Columns {
		if isCommaText(column, separator) {
			continue
		}
		for _, cell := range column.Values {
			r := readNumber(cell)
			found.point = found.point || r.point != "" && r.comma == "" && strings.Count(cell, ",") < 2
			found.comma = found.comma || r.point == "" && r.comma != "" && strings.Count(cell, ".") < 2
			found.fraction = found.fraction || r.point == "" && strings.HasPrefix(strings.TrimPrefix(r.comma, "-"), "0.")
		}
	}
	return found
}

// isCommaText reports whether a column of a comma-separated file holds text,
// so that a quoted "64,32" in it is text as well.
func isCommaText(column plan.Column, separator rune) bool {
	return separator == ',' && slices.ContainsFunc(column.Values, func(cell string) bool { return cell != "" && !looksNumeric(cell) })
}

// number picks a cell's reading. It reports false where that would be a guess.
func (n notation) number(cell string, r reading) (string, bool) {
	switch {
	case r.comma == "" && strings.Count(cell, ",") < 2, r.point == r.comma:
		return r.point, true
	case r.comma == "":
		return r.point, n.point
	case r.point == "" && strings.Count(cell, ".") > 1 && !n.comma:
		return "", true // An address or a version, such as 10.200.100.100.
	case r.point == "":
		return r.comma, n.separator != ',' || n.fraction && !n.point
	case n.point && !n.comma:
		return r.point, true
	case n.comma && !n.point:
		return r.comma, true
	}
	return r.point, r.point == cell && !n.comma && n.separator != ';'
}

// typeCells turns each cell into JSON text: a number, true, false, null or a string.
func (t *Table) typeCells(separator rune) error {
	marks := t.notation(separator)
	for _, column := range t.Columns {
		if at := slices.IndexFunc(column.Values, hasLeadingZero); at >= 0 {
			t.noticef(t.Rows[at], "%s starts with a zero, so the column %s is read as text", input.Quote(column.Values[at]), input.Quote(column.Name))
			for i, cell := range column.Values {
				column.Values[i] = asText(cell)
			}
		} else if err := t.typeColumn(column, marks); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) typeColumn(column plan.Column, marks notation) error {
	commasAreText := isCommaText(column, marks.separator)
	numbers, floats, firstText, textCell := false, false, -1, ""
	for i, cell := range column.Values {
		r := readNumber(cell)
		if commasAreText && strings.Contains(cell, ",") {
			r = reading{}
		}
		number, sure := marks.number(cell, r)
		var err error
		switch word := strings.ToLower(cell); {
		case !sure:
			return t.Rows[i].Errorf("%s in the column %s can be read in two ways; write numbers with a decimal point and no thousands mark (1234, or 1.2340), and keep lists in a .jsonl file",
				input.Quote(cell), input.Quote(column.Name))
		case number != "":
			if column.Values[i], err = input.Canonical(number); err != nil {
				return t.Rows[i].Errorf("in the column %s, %w (in a .jsonl file)", input.Quote(column.Name), err)
			}
			numbers, floats = true, floats || input.IsFloat(number)
		case word == "true" || word == "false" || word == "null" || word == "":
			column.Values[i] = word
		default:
			if column.Values[i] = asText(cell); firstText < 0 {
				firstText, textCell = i, cell
			}
		}
	}
	for i, value := range column.Values {
		if floats && value != "" && (value[0] == '-' || isDigit(rune(value[0]))) {
			column.Values[i] = input.AsFloat(value)
		}
	}
	if numbers && firstText >= 0 {
		if accounting.MatchString(textCell) {
			return t.Rows[firstText].Errorf("%s in the column %s looks like a negative number; write it with a minus in front", input.Quote(textCell), input.Quote(column.Name))
		}
		t.noticef(t.Rows[firstText], "%s is text in the column %s, which also has numbers; check that it is meant", input.Quote(textCell), input.Quote(column.Name))
	}
	return nil
}

// hasLeadingZero recognises a code such as 007, whose zeros a number would lose.
func hasLeadingZero(cell string) bool {
	return len(cell) > 1 && cell[0] == '0' && strings.TrimFunc(cell, isDigit) == ""
}

func asText(cell string) string {
	if cell == "" {
		return ""
	}
	return string(record.AppendQuoted(make([]byte, 0, len(cell)+2), cell))
}
