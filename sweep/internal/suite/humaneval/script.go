package humaneval

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

//go:embed python/*.py
var python embed.FS

// script joins modules, with those that all need, into one that gives its job to the named function. Importing them
// would cost a run more than most samples do. Their other imports, a line each, come first, where a room can load them ahead.
func script(function string, modules ...string) []byte {
	modules = slices.Concat([]string{"plain_data", "channel"}, modules)
	var imports, rest strings.Builder
	for _, module := range modules {
		text, _ := python.ReadFile("python/" + module + ".py") // it is embedded
		for line := range strings.Lines(string(text)) {
			switch words := strings.Fields(line); {
			case !strings.HasPrefix(line, "import ") && !strings.HasPrefix(line, "from "):
				rest.WriteString(line)
			case !slices.Contains(modules, words[1]) && !strings.Contains(imports.String(), line):
				imports.WriteString(line)
			}
		}
	}
	return fmt.Appendf(nil, "%s\n%s\n\nserve(%s)\n", &imports, &rest, function)
}

func template(script plan.Part, job []plan.Part) plan.Template {
	return plan.Template{
		Kind: record.KindProject, Steps: []string{"python3 " + guest.FixedScript},
		Files: []plan.FileTemplate{{Path: guest.FixedScript, Parts: []plan.Part{script}}, {Path: ".fanseal/job", Parts: job}},
	}
}
