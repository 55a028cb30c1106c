package bundle

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A few bytes of gzip can hold a huge line, and a few bytes of JSON a large struct.
// These limits keep a stranger's bundle cheap to refuse. The writer keeps them too.
const (
	// maxLineBytes is enough for a source or an answer whose every byte needs escaping.
	maxLineBytes     = 160 << 20
	maxPlanLineBytes = plan.MaxManifestBytes + 16<<20
	// maxBookkeepingBytes bounds each line of any other type, and
	// maxUnsignedBytes those lines together, between two checkpoints.
	maxBookkeepingBytes = 256 << 10
	maxUnsignedBytes    = 32 << 20
	maxSatOut           = 512
	// maxTextBytes bounds one string of a run. It is enough for the largest output in base64.
	maxTextBytes = plan.MaxOutputBytes * 3 / 2
	// maxSourcesBytes bounds the strings of a sources line together. A file may grow as it is compiled.
	maxSourcesBytes = 4 * plan.MaxSourceBytes
	// A text's lists may hold freeItems, and one more for each bytesPerItem of its length.
	// A run or a sources line may never hold more than maxItems.
	freeItems    = 1 << 14
	bytesPerItem = 12
	maxItems     = 1 << 19
)

func lineLimit(kind lineType) int {
	switch kind {
	case typePlan, typeRound:
		return maxPlanLineBytes
	case typeSources, typeRun:
		return maxLineBytes
	default:
		return maxBookkeepingBytes
	}
}

func tooLong(limit int) error {
	return fmt.Errorf("the line is longer than the limit of %s for its type", input.FormatSize(int64(limit)))
}

// checkWritten applies the limits to a line that has yet to get its link and its signature.
func checkWritten(text []byte) error {
	err := checkShape(text)
	if limit := lineLimit(typeOf(text)); len(text) > limit-smallLine {
		err = tooLong(limit)
	}
	if err != nil {
		return fmt.Errorf("a %s line cannot be stored: %w", typeOf(text), err)
	}
	return nil
}

// checkShape refuses a line or a receipt file that would swell as it is decoded. It allocates nothing.
func checkShape(text []byte) error {
	if len(text) < 2*freeItems {
		return nil
	}
	if !utf8.Valid(text) {
		return errEncoding
	}
	kind := typeOf(text)
	items, longest, total := measure(text)
	allowed := freeItems + len(text)/bytesPerItem
	if kind != typePlan && kind != typeReceipts {
		allowed = min(allowed, maxItems)
	}
	switch {
	case items > allowed:
		return fmt.Errorf("its lists hold %d items, and the limit for its size is %d", items, allowed)
	case kind == typeRun && longest > maxTextBytes:
		return fmt.Errorf("it holds a text longer than the limit of %s", input.FormatSize(maxTextBytes))
	case kind == typeSources && total > maxSourcesBytes:
		return fmt.Errorf("its sources are larger than the limit of %s", input.FormatSize(maxSourcesBytes))
	}
	return nil
}

// measure counts the items of the lists in a JSON text, and the bytes of its longest string and of all, with an escape as one.
// It leaves out a plan's values and seeds and a round's promoted, which are many and short, and decode to little.
func measure(text []byte) (items, longest, total int) {
	// counted is a stack of bits: whether each open bracket is that of a list whose items count.
	var counted uint64
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			length := 0
			for i++; i < len(text) && text[i] != '"'; i++ {
				if length++; text[i] != '\\' {
					continue
				}
				if bytes.HasPrefix(text[i:], []byte(`\u`)) {
					i += len(`u0000`)
				} else {
					i++
				}
			}
			longest, total = max(longest, length), total+length
		case '{', '[':
			if counted>>63 == 1 {
				return len(text), longest, total // no stored type is nested so deeply
			}
			counted <<= 1
			if text[i] == '[' && !bytes.HasSuffix(text[:i], []byte(`"values":`)) && !bytes.HasSuffix(text[:i], []byte(`"seeds":`)) &&
				!bytes.HasSuffix(text[:i], []byte(`"promoted":`)) {
				counted, items = counted|1, items+1
			}
		case '}', ']':
			counted >>= 1
		case ',':
			items += int(counted & 1)
		}
	}
	return items, longest, total
}
