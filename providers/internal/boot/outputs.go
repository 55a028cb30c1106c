package boot

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

//go:embed collect.sh
var collectSh string

// listBytes is ample for the names and sizes of a run's outputs.
const listBytes = 300 * record.MaxOutputFiles

// StreamBytes is the most that a launch writes to one stream for a job, its marks aside.
func StreamBytes(job providers.Job) int64 {
	if len(job.Request.Outputs) == 0 {
		return job.OutputBytes
	}
	return 2*job.OutputBytes + listBytes
}

// collector returns the script that prints a job's outputs, less the two variables that only the runner knows.
func collector(job providers.Job) string {
	var patterns []string
	for _, pattern := range job.Request.Outputs {
		patterns = append(patterns, expression(pattern))
	}
	return fmt.Sprintf("patterns=%s most_files=%d most_bytes=%d\n%s",
		posix.Quote(strings.Join(patterns, "\n")), record.MaxOutputFiles, job.OutputBytes, collectSh)
}

// expression returns a pattern of [record.Request.Keeps] as one for grep -E, which is given "./" and a path.
func expression(pattern string) string {
	text := `^\./`
	// No output has such a byte in its name, nor a backslash.
	for name := range strings.SplitSeq(strings.NewReplacer("\n", `\`, "\x00", `\`).Replace(pattern), "/") {
		switch {
		case name == "**":
			text += `([^/]+(/|$))*`
		case name != "" && strings.Trim(name, "*") == "":
			text += `[^/]+(/|$)`
		default:
			text += toGrep.Replace(regexp.QuoteMeta(name)) + `(/|$)`
		}
	}
	return text
}

// toGrep finishes a quoted name. Not every grep takes a backslash before a closing bracket.
var toGrep = strings.NewReplacer(`\\`, `\\`, `\*`, `[^/]*`, `\]`, `]`, `\}`, `[}]`)

var errOutputsUnread = errors.New("the program's outputs could not be read: it may have left a process that still writes")

// parseOutputs reads what collect.sh printed. The program may have forged it.
func parseOutputs(printed []byte, request *record.Request, limit int64) (files []record.File, over bool, _ error) {
	if string(printed) == "over\n" {
		return nil, true, nil
	}
	list, content, whole := bytes.Cut(append([]byte("\n"), printed...), []byte("\n\n"))
	kept := map[string]bool{}
	for _, line := range strings.Split(string(list), "\n")[1:] {
		digits, name, _ := strings.Cut(line, " ./")
		size, err := strconv.Atoi(strings.TrimSpace(digits))
		if err != nil || size < 0 || size > len(content) || kept[name] {
			return nil, false, errOutputsUnread
		}
		if request.Keeps(name) {
			files, kept[name], limit = append(files, record.HashedFile(name, content[:size])), true, limit-int64(size)
		}
		if content = content[size:]; limit < 0 || len(files) > record.MaxOutputFiles {
			return nil, true, nil
		}
	}
	insideAFile := func(file record.File) bool {
		for i, c := range file.Path {
			if c == '/' && kept[file.Path[:i]] {
				return true
			}
		}
		return false
	}
	if !whole || len(content) > 0 || slices.ContainsFunc(files, insideAFile) {
		return nil, false, errOutputsUnread
	}
	slices.SortFunc(files, func(a, b record.File) int { return strings.Compare(a.Path, b.Path) })
	return files, false, nil
}
