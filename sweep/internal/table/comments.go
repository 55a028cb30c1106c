package table

import (
	"regexp"
	"slices"
	"strings"
)

// commented matches the first name of a header that np.savetxt or gnuplot wrote.
var commented = regexp.MustCompile(`^#+\s*([^#\s].*)$`)

// uncommented returns a row's cells without the # before the first, and reports
// whether that marked a comment. One that counts something, as in "# of runs", stays.
func (r row) uncommented() ([]string, bool) {
	cells := slices.Clone(r.cells[:r.width])
	match := commented.FindStringSubmatch(r.cells[0])
	if match == nil || strings.HasPrefix(match[1], "of ") || slices.Contains(cells, match[1]) {
		return cells, false
	}
	cells[0] = match[1]
	return cells, true
}

// isComment tells "# a note" from a value such as #1 or #ff0000.
func (r row) isComment() bool {
	return strings.HasPrefix(r.cells[0], "# ") || strings.HasPrefix(r.cells[0], "##") || r.cells[0] == "#" && r.width == 1
}

func isPhrase(cell string) bool { return strings.Contains(cell, " ") }

func all(cells []string, is func(string) bool) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return !is(cell) })
}

// headerAmongComments returns the index of the header in a file that starts with
// comments, where they may have as many commas as it has. It returns -1 if it cannot tell.
func headerAmongComments(rows []row) int {
	end := slices.IndexFunc(rows, func(r row) bool { return !strings.HasPrefix(r.cells[0], "#") })
	if end < 1 {
		return -1
	}
	below := rows[end]
	if !slices.ContainsFunc(below.cells, isValue) && !below.isNumbers() {
		if end+1 < len(rows) && isHeaderBelow(rows[:end], below, rows[end+1]) {
			return end
		}
		// Above words, only a comment that could name them all is a header.
		last := rows[end-1]
		if names, _ := last.uncommented(); last.width == 1 || last.filled() != below.width || all(names, isPhrase) {
			return -1
		}
	}
	found := 0
	for i := 1; i < end; i++ {
		if !rows[i].isComment() && !looksNumeric(below.cells[0]) {
			return -1
		}
		if !isNoteBelow(rows[found], rows[i], below) {
			found = i
		}
	}
	return found
}

// isHeaderBelow reports whether a row of words is the header, and the comments above it are prose.
func isHeaderBelow(comments []row, words, first row) bool {
	for _, comment := range comments {
		cells, marked := comment.uncommented()
		prose := all(cells, isPhrase) || slices.ContainsFunc(cells, isPhrase) && first.isNumbers()
		if !comment.isComment() || comment.width >= words.width && comment.width > 1 && (!marked || !prose) {
			return false
		}
	}
	names := words.cells[:words.width]
	return len(names) > 1 && fits(first, words) && slices.ContainsFunc(first.cells, looksNumeric) &&
		!areUnits(names) && len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names)
}

// isNoteBelow reports whether a comment only adds to the header above it: it gives
// units, holds a row of values, or is prose below names that fit the first row.
func isNoteBelow(header, comment, first row) bool {
	names, _ := header.uncommented()
	cells, _ := comment.uncommented()
	plain := !slices.ContainsFunc(names, isPhrase)
	switch {
	case strings.Trim(strings.Join(cells, ""), "#-= ") == "", slices.ContainsFunc(cells, isValue) && !namesColumns(cells, first):
		return true
	case !fits(first, header) || len(names) == 1:
		return len(cells) == len(names) && areUnits(cells)
	}
	return areUnits(cells) || plain && (all(cells, isPhrase) || !fits(first, comment) || all(cells, unit.MatchString))
}

// areUnits reports whether cells are units that could not as well be names, as m and g could.
func areUnits(cells []string) bool {
	return all(cells, func(cell string) bool { return unit.MatchString(cell) || noUnit.MatchString(cell) || cell == "1" }) &&
		slices.ContainsFunc(cells, func(cell string) bool { return len(cell) > 1 || cell == "-" })
}
