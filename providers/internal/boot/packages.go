package boot

import (
	"context"
	"fmt"
	"strings"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// Packages returns a digest of the packages that the sandbox's interpreters can load,
// for a room that no image's digest describes. It gives the scripts' advice to notice.
func (f Facts) Packages(ctx context.Context, run RunFunc, notice func(format string, args ...any)) (record.Digest, error) {
	var digests []byte
	for _, language := range guest.Languages {
		if f.Versions[language.Name] == "" {
			continue
		}
		job := ScriptJob(language.Name, providers.Limits{MemoryBytes: 256 << 20, OutputBytes: 64 << 10}, language.Script("packages"))
		answer, err := run(ctx, Options{Language: language.Name}, job)
		if err == nil && answer.Ending != record.EndOK {
			err = fmt.Errorf("it ended with %s: %.300q", answer.Ending, answer.Result.Last().Stderr)
		}
		if err != nil {
			return record.Digest{}, fmt.Errorf("listing the packages of %s: %w", language.Interpreter, err)
		}
		digest, advice, _ := strings.Cut(string(answer.Result.Last().Stdout), "\n")
		digests = fmt.Appendln(digests, language.Name, digest)
		for line := range strings.Lines(advice) {
			notice("%s", strings.TrimSpace(line))
		}
	}
	return record.Sum(digests), nil
}
