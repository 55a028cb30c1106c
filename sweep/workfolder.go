package sweep

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/internal/glob"
	"github.com/fanseal/fanseal/sweep/plan"
)

func (l *loader) readOutputs(node *input.Node) (err error) {
	const most = 100
	if l.keys.outputs = node; len(node.Items) > most {
		return node.Errorf("outputs has more patterns than the limit of %d; name a folder, or use *", most)
	}
	if l.root.Get("limits").Get("output") == nil {
		l.Plan.Limits.OutputBytes = plan.MaxOutputBytes
	}
	l.outputs, err = distinct(readPattern)(node)
	return err
}

// A pattern that matches nothing is no error, so a stray space or comma would lose the files in silence.
var likeSeveralPatterns = regexp.MustCompile(`^\s|\s$|, |[ ,]\*|\.\w+[ ,]`)

func readPattern(node *input.Node) (string, error) {
	const longest, mostStars = 255, 8
	written, err := input.Word(node)
	pattern := glob.Clean(written)
	switch top, _, _ := strings.Cut(pattern, "/"); {
	case err != nil || len(pattern) > longest || strings.Count(pattern, "*") > mostStars || strings.ContainsFunc(pattern, func(r rune) bool { return unicode.Is(unicode.C, r) }):
		return "", node.Want(`a short path or pattern, such as "*.npy"`)
	case !isLocal(pattern) || strings.HasPrefix(pattern, "~/") || slices.Contains(strings.Split(written, "/"), ".."):
		return "", node.Errorf("outputs are paths inside the work folder, and %s is not; have the program write there, and name it as %s", input.Quote(written), input.Quote(path.Base(pattern)))
	case strings.ContainsAny(pattern, "?[{"):
		return "", node.Errorf("outputs know only * and **, and %s has more; put * in that place, or list each name", input.Quote(written))
	case likeSeveralPatterns.MatchString(written):
		return "", node.Errorf(`%s is one pattern, with its spaces and commas; write a list such as [a.csv, "*.npy"], or * in their place`, input.Quote(written))
	case top == runtimeFolder:
		return "", node.Errorf("the sandbox keeps %s for itself; have the program write elsewhere", runtimeFolder)
	case pattern == ".":
		return "**", nil
	}
	return pattern, nil
}

// emptyOutputFolders leaves out the contents of a folder that is both in files and in outputs. They are an earlier run's.
func (l *loader) emptyOutputFolders(f *fileList) {
	f.shared = slices.DeleteFunc(f.shared, func(found file) bool {
		folder := glob.Clean(found.by.Text)
		if !strings.HasPrefix(found.name, folder+"/") || !slices.Contains(l.outputs, folder) {
			return false
		}
		if found.name = folder; !slices.ContainsFunc(f.folders, named(folder)) {
			f.folders = append(f.folders, found)
		}
		return true
	})
}

// equipStages gives the variables and the outputs to the stages that have a work folder.
func (l *loader) equipStages(f *fileList) error {
	const asCommand = "to run it in node, write a command such as command: node trial.js ${args}"
	p, variables, equipped := l.Plan, l.variables(), false
	for _, stage := range []*plan.Stage{p.Program, p.Checker} {
		if stage == nil || stage.Template.Kind != record.KindProject {
			continue
		}
		template := &stage.Template
		template.Env, equipped = slices.Clone(variables), true
		if stage.Language == record.WASI {
			template.Env = append(template.Env, "FANSEAL_NOISE="+plan.NoisePlaceholder)
		}
		if slices.ContainsFunc(slices.Concat(template.Argv, template.Env), func(word string) bool { return slices.Contains(plan.Placeholders(word), paramsName) }) {
			template.Files = append(template.Files, plan.FileTemplate{Path: plan.ParamsFile, Parts: []plan.Part{{Slot: plan.SlotParamsJSON}}})
		}
	}
	switch {
	case len(variables) == 0:
	case p.Task != nil && !equipped:
		return l.keys.env.Errorf("env does not reach a task's session; set the variables in its image")
	case p.Task != nil:
		l.noticef(l.keys.env.Place, "env reaches the checker, and not the task's session")
	case !equipped:
		return l.keys.env.Errorf("embedded JavaScript has no variables; pass the values as parameters, or %s", asCommand)
	}
	if l.outputs == nil {
		return nil
	}
	if p.Program.Template.Kind != record.KindProject {
		return l.keys.outputs.Errorf(`embedded JavaScript has no files; write them with require("fs"), which runs the program in node, or remove outputs`)
	}
	p.Program.Template.Outputs = l.outputs
	kept := record.Request{Outputs: l.outputs}
	inputs := slices.Concat(f.program, f.shared)
	if at := slices.IndexFunc(inputs, func(f file) bool { return kept.Keeps(f.name) }); at >= 0 {
		l.noticef(l.keys.outputs.Place, "outputs match %s, which the sweep supplies, so each run keeps it too; narrow the pattern, or list a folder by the same name in files and outputs, which then starts empty", inputs[at].name)
	}
	for _, own := range slices.Concat(f.checker, f.checkerFiles, f.checkerFolders) {
		if top, _, _ := strings.Cut(own.name, "/"); top == plan.OutputsFolder {
			return own.by.Errorf("%s would lie in %s, where the checker finds the program's outputs; move it", own.Path(), plan.OutputsFolder)
		}
	}
	return nil
}
