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
	// likeList matches thousands that could as well be a list. 1,024 and 1,234.5 could not.
	likeList   = regexp.MustCompile(`^[1-9]\d{0,2}(?:[, ][1-9]\d\d)+$`)
	withUnit   = regexp.MustCompile(`^-?(?:[$€£¥] ?\d[\d.,]*|\d[\d.,]*(?:%| ` + unitSymbol + `))$`)
	longList   = regexp.MustCompile(`^\d+(?:,\d+)+$`)
	pair       = regexp.MustCompile(`^\d+,(?:0|[1-9]\d*)$`)
	bracketed  = regexp.MustCompile(`^[\[(][^,]+(?:,[^,]*)+[\])]$`)
	accounting = regexp.MustCompile(`^\([\d.,]*\d\)$|^\d[\d.,]*-$`)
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
	format1  bool
}

func (t *Table) notation(separator rune) notation {
	found := notation{separator: separator, format1: t.format1}
	for _, column := range t.Columns {
		if found.isCommaText(column) {
			continue
		}
		for _, cell := range column.Values {
			r := readNumber(cell)
			found.point = found.point || r.point != "" && r.comma == "" && (strings.Count(cell, ",") < 2 || !t.format1)
			found.comma = found.comma || r.point == "" && r.comma != "" && strings.Count(cell, ".") < 2
			found.fraction = found.fraction || r.point == "" && strings.HasPrefix(strings.TrimPrefix(r.comma, "-"), "0.")
		}
	}
	return found
}

// isCommaText reports whether "64,32" in a column is text. In a comma-separated
// file any other text shows that it is, and in any file a list such as 64,32,16.
func (n notation) isCommaText(column plan.Column) bool {
	return slices.ContainsFunc(column.Values, func(cell string) bool {
		return (n.separator == ',' || !n.format1 && strings.Count(cell, ",") > 1 && longList.MatchString(cell)) && cell != "" && !looksNumeric(cell)
	})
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
		return r.comma, n.separator != ',' && (n.format1 || !n.point || n.fraction) || n.fraction && !n.point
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
			t.noticef(t.Row(at), "%s starts with a zero, so the column %s is read as text", input.Quote(column.Values[at]), input.Quote(column.Name))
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
	commasAreText := marks.isCommaText(column)
	if err := t.checkLists(column, marks, commasAreText); err != nil {
		return err
	}
	t.noticePairs(column, marks, commasAreText)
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
			return t.Row(i).Errorf("%s in the column %s can be read in two ways; write numbers with a decimal point and no thousands mark (1234, or 1.2340), and keep lists in a .jsonl file",
				input.Quote(cell), input.Quote(column.Name))
		case number != "":
			if column.Values[i], err = input.Canonical(number); err != nil {
				return t.Row(i).Errorf("in the column %s, %w, in a .jsonl file, since quotes mean nothing in CSV", input.Quote(column.Name), err)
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
	if !numbers && withUnit.MatchString(textCell) {
		t.noticef(t.Row(firstText), "%s in the column %s is text; for a number, leave out the unit", input.Quote(textCell), input.Quote(column.Name))
	}
	if !numbers && bracketed.MatchString(textCell) {
		t.noticef(t.Row(firstText), "%s in the column %s is text; keep lists in a .jsonl file", input.Quote(textCell), input.Quote(column.Name))
	}
	if numbers && firstText >= 0 {
		if accounting.MatchString(textCell) {
			return t.Row(firstText).Errorf("%s in the column %s looks like a negative number; write it with a minus in front", input.Quote(textCell), input.Quote(column.Name))
		}
		t.noticef(t.Row(firstText), "%s is text in the column %s, which also has numbers; check that it is meant", input.Quote(textCell), input.Quote(column.Name))
	}
	return nil
}

// checkLists refuses a column whose 128,256 could be a number or a list. Any number
// in it but a plain count shows that it is no list. So, less surely, does one like 1,200.
func (t *Table) checkLists(column plan.Column, marks notation, commasAreText bool) error {
	first, number, likely := -1, "", false
	for i, cell := range column.Values {
		if t.format1 || strings.TrimFunc(cell, isDigit) == "" || commasAreText && strings.Contains(cell, ",") {
			continue
		}
		read, sure := marks.number(cell, readNumber(cell))
		switch {
		case read == "" || !sure:
			continue
		case input.IsFloat(read) || !likeList.MatchString(cell):
			return nil
		case first < 0:
			first, number = i, read
		}
		likely = likely || !isDigit(rune(cell[1]))
	}
	if first < 0 {
		return nil
	}
	if !likely {
		return t.Row(first).Errorf("%s in the column %s can be read in two ways, as a number or a list; write %s with no thousands mark, or keep lists in a .jsonl file",
			input.Quote(column.Values[first]), input.Quote(column.Name), input.Shorten(number))
	}
	t.noticeNumber(first, column, number)
	return nil
}

// noticePairs tells of a column of decimal commas that could all be lists of two, as 64,32 could.
// Semicolons and a cell such as 0,5 leave no doubt.
func (t *Table) noticePairs(column plan.Column, marks notation, commasAreText bool) {
	isOther := func(cell string) bool {
		return strings.TrimFunc(cell, isDigit) != "" && !pair.MatchString(cell)
	}
	if commasAreText || marks.separator == ';' && marks.fraction || slices.ContainsFunc(column.Values, isOther) {
		return
	}
	at := slices.IndexFunc(column.Values, func(cell string) bool { return strings.Contains(cell, ",") })
	if at < 0 {
		return
	}
	cell := column.Values[at]
	if number, sure := marks.number(cell, readNumber(cell)); sure && input.IsFloat(number) {
		t.noticeNumber(at, column, number)
	}
}

func (t *Table) noticeNumber(row int, column plan.Column, number string) {
	t.noticef(t.Row(row), "%s in the column %s is read as the number %s; keep lists in a .jsonl file",
		input.Quote(column.Values[row]), input.Quote(column.Name), input.Shorten(number))
}

// hasLeadingZero recognises a code such as 007, whose zeros a number would lose.
func hasLeadingZero(cell string) bool {
	return len(cell) > 1 && cell[0] == '0' && strings.TrimFunc(cell, isDigit) == ""
}

func asText(cell string) string {
	if cell == "" {
		return ""
	}
	size := len(cell) + len(`""`)
	for _, c := range []byte(cell) {
		if c < ' ' {
			size += len(`u0000`)
		}
	}
	return string(record.AppendQuoted(make([]byte, 0, size), cell))
}
