package precheck

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

//go:embed missing_import.py
var missingImport string

var pythonCommand = regexp.MustCompile(`^python[0-9.]*$`)

// aboutImports asks for the first import that would fail in a Python program, or in a script that a command gives to Python.
func aboutImports(p *plan.Plan, stage *plan.Stage) *question {
	const script = "missing_import.py"
	template, main := plan.Template{Kind: record.KindProject, Steps: []string{"python3 " + script}}, stage.Main
	files := append([]plan.Source{stage.Main}, stage.Files...)
	if argv := stage.Template.Argv; stage.Language == record.Command && pythonCommand.MatchString(argv[0]) {
		args := slices.DeleteFunc(slices.Clone(argv[1:]), func(arg string) bool { return arg == "-u" })
		at := slices.IndexFunc(files, func(file plan.Source) bool { return len(args) > 0 && file.Name == path.Clean(args[0]) })
		if at < 0 {
			return nil
		}
		template.Steps, template.Argv, main = stage.Template.Steps, []string{argv[0], script}, files[at]
	} else if stage.Language != record.Python {
		return nil
	}
	if !strings.Contains(string(p.Sources[main.Digest]), "import") {
		return nil
	}

	add := func(name string, part plan.Part) {
		template.Files = append(template.Files, plan.FileTemplate{Path: name, Parts: []plan.Part{part}})
	}
	add(script, plan.Part{Text: record.Bytes(missingImport)})
	add("declared/"+main.Name, plan.Part{Source: main.Digest})
	// The first line names the main file. The others name whatever the work folder may hold.
	names := []string{main.Name}
	for _, file := range files {
		names = append(names, file.Name)
		if path.Ext(file.Name) == ".py" && !file.Large && file.Name != main.Name {
			add("declared/"+file.Name, plan.Part{Source: file.Digest})
		}
	}
	names = append(append(names, stage.Template.Folders...), plan.OutputsFolder)
	for _, entry := range p.Entries {
		names = append(names, "candidate", entry.Name, entry.Path)
	}
	add("names", plan.Part{Text: record.Bytes(strings.Join(names, "\n"))})
	return &question{template, importObjection}
}

// packages are the names on PyPI of common modules. No other is guessed, since a stranger may own a misspelt one.
var packages = map[string]string{
	"numpy": "numpy", "scipy": "scipy", "pandas": "pandas", "matplotlib": "matplotlib", "gymnasium": "gymnasium", "torch": "torch",
	"sklearn": "scikit-learn", "cv2": "opencv-python", "PIL": "pillow", "yaml": "pyyaml",
}

func importObjection(stdout string, room *record.Room) error {
	var missing struct {
		File, Module, Python string
		Line                 int
	}
	_ = json.Unmarshal([]byte(stdout), &missing) // anything but the script's report names no module
	if missing.Module == "" {
		return nil
	}
	module := plain.Line(missing.Module, 100)
	install := fmt.Sprintf("install it (%s -m pip install %s), or activate the virtual environment that has it",
		plain.Word(missing.Python), cmp.Or(packages[module], "PACKAGE"))
	if room.Provider != "bubblewrap" {
		install = "give the rooms an image that has it, in a rooms file"
	}
	return fmt.Errorf("%s:%d: the Python of the room %s, %s, has no module %s\n%s\nif it is your own, list it in the sweep, as in files: [%s.py]",
		plain.Text(missing.File), missing.Line, room.Name, plain.Line(missing.Python, 300), module, install, module)
}
