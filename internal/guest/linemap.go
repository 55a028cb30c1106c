package guest

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// lineMap reduces a source map to what js/trace.js reads. It has an entry for
// each compiled line, separated by semicolons: the written line, and then a
// column and a line wherever that changes. A line of generated code has an
// empty entry. "1;;4,20,5" says that line 3 was line 4, and from column 20 line 5.
func lineMap(sourceMap []byte, source string) (string, error) {
	var parsed struct {
		Sources  []string `json:"sources"`
		Mappings string   `json:"mappings"`
	}
	if err := json.Unmarshal(sourceMap, &parsed); err != nil {
		return "", fmt.Errorf("reading esbuild's source map: %w", err)
	}
	entries := strings.Split(parsed.Mappings, ";")
	file, line := 0, 1
	for i, segments := range entries {
		var entry []string
		column, last := 0, 0
		for segment := range strings.SplitSeq(segments, ",") {
			fields := decodeVLQ(segment)
			if len(fields) < 4 {
				continue
			}
			column, file, line = column+fields[0], file+fields[1], line+fields[2]
			if line == last || parsed.Sources[file] != source {
				continue
			}
			if last != 0 {
				entry = append(entry, strconv.Itoa(column))
			}
			entry, last = append(entry, strconv.Itoa(line)), line
		}
		entries[i] = strings.Join(entry, ",")
	}
	return strings.Join(entries, ";"), nil
}

// decodeVLQ reads a source map's numbers: five bits to a base-64 digit, low bits
// first, with the sign lowest of all.
func decodeVLQ(segment string) []int {
	const digits, more = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", 32
	var numbers []int
	value, shift := 0, 0
	for i := range len(segment) {
		digit := strings.IndexByte(digits, segment[i])
		value |= digit % more << shift
		shift += 5
		if digit < more {
			numbers = append(numbers, value>>1*(1-value&1*2))
			value, shift = 0, 0
		}
	}
	return numbers
}

// writtenLine returns the written line at which a compiled line starts.
func writtenLine(lineMap string, printed int) int {
	entries := strings.Split(lineMap, ";")
	first, _, _ := strings.Cut(entries[min(printed, len(entries))-1], ",")
	if line, err := strconv.Atoi(first); err == nil {
		return line
	}
	return 1
}
