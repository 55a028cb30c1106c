package table

import (
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A row is a CSV record that is not blank, with its cells trimmed.
type row struct {
	input.Place
	cells []string
	// width counts the cells up to the last that is not empty.
	width int
	// beforeGap is set in a sample when a blank line follows the row.
	beforeGap bool
}

func newRow(at input.Place, cells []string) row {
	r := row{Place: at, cells: cells}
	for i, cell := range cells {
		if cells[i] = strings.TrimFunc(cell, isPadding); cells[i] != "" {
			r.width = i + 1
		}
	}
	return r
}

func (r row) filled() int {
	filled := 0
	for _, cell := range r.cells {
		if cell != "" {
			filled++
		}
	}
	return filled
}

// rows yields the records that are not blank, and stops after an error. It reuses their cells.
func rows(text input.Text, separator rune) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		reader := csv.NewReader(strings.NewReader(unpadQuotes(text.Content, separator)))
		reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
		for {
			cells, err := reader.Read()
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				at := input.Place{File: text.File}
				if parseErr, ok := errors.AsType[*csv.ParseError](err); ok {
					at.Line = parseErr.StartLine
				}
				yield(row{}, at.Errorf(`a quote is stray or never closed; put the whole cell in quotes, and write "" for a quote inside it`))
				return
			}
			line, _ := reader.FieldPos(0)
			if next := newRow(input.Place{File: text.File, Line: line}, cells); next.width > 0 && !yield(next, nil) {
				return
			}
		}
	}
}

func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' }

// unpadQuotes drops the spaces around quoted cells, which encoding/csv refuses.
func unpadQuotes(content string, separator rune) string {
	if !strings.Contains(content, ` "`) && !strings.Contains(content, `" `) {
		return content
	}
	var out strings.Builder
	for outside := true; content != ""; outside = !outside {
		span, rest, quote := strings.Cut(content, `"`)
		ends := func(c byte) bool { return c == '\n' || rune(c) == separator }
		if trimmed := strings.TrimLeft(span, " "); outside && (trimmed == "" && (!quote || out.Len() == 0) || trimmed != "" && ends(trimmed[0])) {
			span = trimmed
		}
		if trimmed := strings.TrimRight(span, " "); outside && trimmed != "" && ends(trimmed[len(trimmed)-1]) {
			span = trimmed
		}
		out.WriteString(span)
		if content = rest; quote {
			out.WriteByte('"')
		}
	}
	return out.String()
}

// A layout is one way to read a file: its separator, and the row that is the header.
type layout struct {
	separator rune
	header    row
	// first is the row below the header, if there is one.
	first row
	// titles counts the rows above the header. badRows counts the sampled rows with the wrong width.
	titles, badRows int
	// comments is set if the header is a comment, so that a later comment is no row.
	comments bool
}

// separators are in order of preference. A comma is the likeliest to be part of a cell.
var separators = []rune{'\t', ';', ',', '|'}

// detectLayout tries each separator on the first rows. Where none gives a header of
// several names, the file has one column, and its commas are part of its cells.
func detectLayout(text input.Text, choices []rune) layout {
	const sampleBytes = 1 << 20
	text.Content = text.Content[:min(len(text.Content), sampleBytes)]
	var best, single layout
	for _, separator := range choices {
		next := findHeader(sample(text, separator), text.Format1)
		next.separator = separator
		if next.header.width > 1 && (best.separator == 0 || next.betterThan(best)) {
			best = next
		}
		// A header with an empty cell after its one name still shows the separator.
		if len(single.header.cells) < 2 && (single.separator == 0 || separator == ';' || len(next.header.cells) > 1) {
			single = next
		}
	}
	if best.separator == 0 {
		return single
	}
	return best
}

func (l layout) betterThan(other layout) bool {
	if l.badRows != other.badRows {
		return l.badRows < other.badRows
	}
	return l.header.width > other.header.width
}

func sample(text input.Text, separator rune) []row {
	const sampleRows = 50
	var first []row
	for next, err := range rows(text, separator) {
		if err != nil || len(first) == sampleRows {
			break
		}
		if last := len(first) - 1; last >= 0 {
			first[last].beforeGap = next.Line > first[last].Line+1+strings.Count(strings.Join(first[last].cells, ""), "\n")
		}
		next.cells = slices.Clone(next.cells)
		first = append(first, next)
	}
	return first
}

// findHeader takes the first row that is not a title as the header.
func findHeader(rows []row, format1 bool) layout {
	if len(rows) == 0 {
		return layout{}
	}
	titles := countTitles(rows, format1)
	found := layout{header: rows[titles], titles: titles}
	_, marked := found.header.uncommented()
	found.comments = marked && !format1
	for _, next := range rows[titles+1:] {
		if found.comments && next.isComment() {
			continue
		}
		if found.first.cells == nil {
			found.first = next
		}
		if !fits(next, found.header) {
			found.badRows++
		}
	}
	if found.first.cells == nil {
		found.badRows++ // A header with no rows below it is probably the wrong one.
	}
	return found
}

func countTitles(rows []row, format1 bool) int {
	const mostTitles = 10
	if at := headerAmongComments(rows); at >= 0 && !format1 {
		return at
	}
	for i := 1; i < min(len(rows)-1, mostTitles+1); i++ {
		cells := rows[i].cells
		names := !slices.ContainsFunc(cells, looksNumeric)
		if !format1 {
			names = !slices.ContainsFunc(cells, isValue) && !looksNumeric(cells[0]) && !rows[i].isNumbers()
		}
		if names && areTitles(rows[:i], rows[i], rows[i+1]) {
			return i
		}
	}
	return 0
}

// areTitles reports whether the rows above header are titles. It needs good
// evidence, since mistaking the real header for a title would lose a row.
func areTitles(above []row, header, first row) bool {
	last := above[len(above)-1]
	comments, narrower, oneCell := true, true, true
	for _, title := range above {
		comments = comments && strings.HasPrefix(title.cells[0], "#") && (title.filled() == 1 || title.filled() != first.filled())
		narrower = narrower && title.filled() < header.filled() && title.width < header.width
		oneCell = oneCell && title.filled() == 1
	}
	switch {
	case strings.HasPrefix(header.cells[0], "#") && header.filled() == 1, !fits(first, header):
		return false
	case comments, narrower && (oneCell || last.beforeGap):
		return true
	}
	// In a file of one column, a title is a phrase above a name above a number.
	return oneCell && header.filled() == 1 && strings.Contains(above[0].cells[0], " ") &&
		!strings.Contains(header.cells[0], " ") && looksNumeric(first.cells[0]) && !looksNumeric(last.cells[0])
}

func fits(next, header row) bool {
	return len(next.cells) >= header.width && next.width <= header.width
}

var separatorLine = regexp.MustCompile(`\A"?(?i:sep)=([\t,;|:])"?[ ,;]*\n`)

func fromCSV(text input.Text) (*Table, error) {
	choices := separators
	if match := separatorLine.FindStringSubmatch(text.Content); match != nil {
		choices, text.Content = []rune(match[1]), text.Content[len(match[0])-1:]
	}
	found := detectLayout(text, choices)
	table := &Table{file: text.File, format1: text.Format1}
	header, err := table.addRows(text, found)
	if err != nil {
		return nil, err
	}
	if len(table.lines) == 0 {
		return nil, input.Place{File: text.File, Line: max(header.Line, 1)}.Errorf("the table has no rows; write a header of names, and a line below it for each row")
	}
	if !table.format1 {
		if len(header.cells) == 1 && len(choices) > 1 && found.first.cells != nil {
			if err := table.checkOneColumn(header, found.first); err != nil {
				return nil, err
			}
		}
		table.dropUnits()
	}
	if err := table.dropUnnamed(header.Place); err != nil {
		return nil, err
	}
	if err := table.refuseTotals(); err != nil {
		return nil, err
	}
	if len(header.cells) == 1 && len(choices) > 1 {
		found.separator = ',' // With one column, no semicolon hints at decimal commas.
	}
	return table, table.typeCells(found.separator)
}

// addRows reads the header and the rows below it.
func (t *Table) addRows(text input.Text, found layout) (header row, err error) {
	count, err := countRows(text, found)
	if err != nil && !t.format1 {
		return header, err
	}
	t.lines = make([]int32, 0, count)
	noticed := map[string]bool{}
	skip := func(line row, why string) {
		if !noticed[why] {
			t.noticef(line.Place, "%s", why)
		}
		noticed[why] = true
	}
	for next, err := range rows(text, found.separator) {
		switch {
		case err != nil:
		case next.Line < found.header.Line:
			skip(next, "skipped as a title, since line "+strconv.Itoa(found.header.Line)+" is the header")
		case header.cells == nil:
			header = next
			header.cells = slices.Clone(next.cells)
			err = t.addHeader(header, found.first, count)
		case found.comments && next.isComment():
			skip(next, "skipped as a comment, as is any later line that starts with a # and a space")
		case !fits(next, header):
			err = wrongWidth(next, header, found.separator)
		case len(t.lines) > 0 && header.width > 1 && slices.Equal(next.cells, header.cells):
			skip(next, "skipped, since it repeats the header, as is any later line that does")
		default:
			err = t.addRow(next.Place, next.cells)
		}
		if err != nil {
			return header, err
		}
	}
	return header, nil
}

// countRows refuses a table that is too large before encoding/csv, which has no limit, stores any of it.
func countRows(text input.Text, found layout) (rows int, err error) {
	at, cells, quoted, filled := input.Place{File: text.File, Line: 1}, 1, false, false
	for _, c := range []byte(text.Content) {
		switch {
		case c == '"':
			quoted = !quoted
		case c == '\n':
			if at.Line++; !quoted {
				cells, filled = 1, false
			}
		case rune(c) == found.separator && !quoted:
			if cells++; cells > maxRowCells {
				return 0, checkSize(at, 0, cells)
			}
		case c > ' ' && !filled && at.Line > found.header.Line:
			rows, filled = rows+1, true
			if err := checkSize(at, rows, min(found.header.width, MaxColumns)); err != nil {
				return 0, err
			}
		}
	}
	return rows, nil
}

func wrongWidth(next, header row, separator rune) error {
	if numbers, mark := splitNumbers(next.cells[0]); next.width == 1 && (len(numbers) == header.width || isUnsplit(next.cells[0])) {
		return unsplitError(next.Place, mark)
	}
	cells, fix := len(next.cells), "give every row all its cells, and remove any notes above or below the table"
	if next.width > header.width {
		cells, fix = next.width, "name every column, remove any title, and quote cells that hold a "+strconv.QuoteRune(separator)
	}
	if separator == ',' && cells > header.width {
		fix += ", such as decimal commas"
	}
	return next.Errorf("the header on line %d has %d columns and this row has %d; %s", header.Line, header.width, cells, fix)
}

// dropUnnamed removes the columns without a name that hold nothing, or only the
// row numbers that pandas and R write.
func (t *Table) dropUnnamed(header input.Place) error {
	var named []plan.Column
	for i, column := range t.Columns {
		switch {
		case column.Name != "":
			named = append(named, column)
		case i == 0 && (countsFrom(0, column.Values) || countsFrom(1, column.Values)):
			t.noticef(header, "the first column has no name and only numbers the rows, so it is left out")
		case slices.ContainsFunc(column.Values, func(cell string) bool { return cell != "" }):
			return header.Errorf("column %d has values and no name; name it, or remove it", i+1)
		}
	}
	t.Columns = named
	return nil
}

var totalsLabel = regexp.MustCompile(`(?i)^(grand )?totals?:?$`)

// refuseTotals keeps a spreadsheet's last line from becoming a candidate.
func (t *Table) refuseTotals() error {
	last := len(t.lines) - 1
	label := t.Columns[0].Values[last]
	hasSum := slices.ContainsFunc(t.Columns, func(column plan.Column) bool { return looksNumeric(column.Values[last]) })
	if last > 1 && hasSum && totalsLabel.MatchString(label) {
		return t.Row(last).Errorf("the last row, %s, looks like a row of totals; remove it, or move it up if it is meant", input.Quote(label))
	}
	return nil
}

func countsFrom(first int, cells []string) bool {
	for i, cell := range cells {
		if cell != strconv.Itoa(first+i) {
			return false
		}
	}
	return true
}
