package sweep

import (
	"errors"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/sweep/internal/glob"
	"github.com/fanseal/fanseal/sweep/internal/words"
	"github.com/fanseal/fanseal/sweep/plan"
)

var (
	wholeMacro = regexp.MustCompile(`^\$\{([^{}]*)\}$`)
	envMacro   = regexp.MustCompile(`\$\{envvar:(\w*)\}`)
)

// translateCommand replaces W&B's program and command by a command of ours.
func (l *loader) translateCommand() (err error) {
	program, command := l.root.Get("program"), l.root.Get("command")
	switch {
	case program != nil && (program.Kind != input.String || program.Text == ""):
		return program.Want("the path of one file")
	case command == nil && program == nil:
		return nil
	case command == nil && !slices.Contains([]string{"", ".py"}, path.Ext(program.Text)):
		return program.Errorf("method at the top makes this a W&B file, whose program is a Python script; write search: {method: random} in its place, or add a command")
	case command == nil:
		command = &input.Node{Place: program.Place, Key: "command", Kind: input.String, Text: "${interpreter} ${program} ${args}"}
	}
	l.findAgentsFolder(program)
	items := command.Items
	if command.Kind == input.String {
		texts, err := words.Split(command.Text)
		if err != nil {
			return command.Wrap(err)
		}
		for _, text := range texts {
			items = append(items, wordAt(command, text))
		}
	} else if command.Kind != input.List {
		return command.Want("a list of words")
	}
	translated := &input.Node{Place: command.Place, Key: "command", Kind: input.List}
	err = input.Visit(items, func(_ int, item *input.Node) error {
		word, err := l.translateWord(item, program)
		if word != nil {
			translated.Items = append(translated.Items, word)
		}
		return err
	})
	l.root.Items = append(slices.DeleteFunc(l.root.Items, func(item *input.Node) bool { return item == program || item == command }), translated)
	return err
}

// findAgentsFolder follows W&B, whose paths start where its agent does, if the program is not beside the sweep file.
func (l *loader) findAgentsFolder(program *input.Node) {
	if program == nil || l.isFile(program.Text) {
		return
	}
	if info, _ := os.Stat(glob.Locate(".", glob.Clean(program.Text))); info != nil && !info.IsDir() {
		l.folder, l.finder.Folder = ".", "."
		l.noticef(program.Place, "%s is not beside this file, so its paths are taken from the current folder, as W&B takes them", input.Shorten(program.Text))
	}
}

// translateWord returns nil for a word that has no use here.
func (l *loader) translateWord(word, program *input.Node) (*input.Node, error) {
	if word.Kind != input.String {
		return word, nil
	}
	macro := wholeMacro.FindStringSubmatch(word.Text)
	if macro == nil || envMacro.MatchString(word.Text) {
		return l.fillVariables(word)
	}
	switch name := macro[1]; {
	case name == "env":
		return nil, nil
	case name == "interpreter":
		return wordAt(word, "python3"), nil
	case name == "program" && program == nil:
		return nil, word.Errorf("${program} stands for nothing; add program: train.py")
	case name == "program":
		return wordAt(program, literal(program.Text)), nil
	case name == "args_json_file":
		return wordAt(word, "${"+paramsName+"}"), nil
	case plan.IsList("${wandb:" + name + "}"):
		return wordAt(word, "${wandb:"+name+"}"), nil
	}
	return word, nil
}

// fillVariables takes each ${envvar:NAME} from the sweep's env. To W&B, the rest of the word is plain text.
func (l *loader) fillVariables(word *input.Node) (*input.Node, error) {
	var text strings.Builder
	if rest := envMacro.ReplaceAllString(word.Text, ""); strings.Contains(rest, "${") {
		l.noticef(word.Place, "%s is passed as it is, since W&B fills in only whole words; to pass a value, give its macro a word of its own", input.Quote(word.Text))
	}
	done := 0
	for _, at := range envMacro.FindAllStringSubmatchIndex(word.Text, -1) {
		name := word.Text[at[2]:at[3]]
		value := l.root.Get("env").Get(name)
		if value == nil {
			return nil, word.Errorf("no variable of this machine is passed on, so ${envvar:%s} has no value; add env: {%[1]s: ...}, or write the value out", input.Shorten(name))
		}
		if text.WriteString(literal(word.Text[done:at[0]]) + value.Text); text.Len() > maxWordBytes {
			return nil, tooLong(word, "a word of command")
		}
		done = at[1]
	}
	return wordAt(word, text.String()+literal(word.Text[done:])), nil
}

// findWandbFiles adds the program, wherever the command has it, and the modules beside it that it imports.
func (l *loader) findWandbFiles(f *fileList) error {
	for _, word := range l.command {
		included := slices.ContainsFunc(slices.Concat(f.program, f.shared), func(found file) bool { return found.by == word })
		if word.Key == "program" && !included && (l.isFile(word.Text) || scriptName.MatchString(word.Text)) {
			if err := l.include(f, word); err != nil {
				return err
			}
		}
	}
	for _, script := range slices.Concat(f.program, f.shared) {
		if path.Ext(script.name) == ".py" && slices.Contains(l.command, script.by) {
			return l.findImports(f, script)
		}
	}
	return nil
}

func (l *loader) findImports(f *fileList, script file) error {
	queue, seen := []file{script}, map[string]bool{}
	for i := 0; i < len(queue); i++ {
		source, _ := input.ReadFile(l.locate(queue[i].Path()), queue[i].Path(), plan.MaxSourceBytes) // Reading it into the plan reports a failure.
		for _, module := range guest.PythonImports(string(source)) {
			if seen[module] {
				continue
			}
			found, err := l.findModule(script, module)
			if err != nil {
				return err
			}
			queue, seen[module] = append(queue, found...), true
		}
	}
	declared := indexOf(f.program, f.shared)
	added := slices.DeleteFunc(queue, declared.has)
	if f.shared = append(f.shared, added...); len(added) > 0 {
		l.noticef(script.by.Place, "what %s imports goes with it, into the sandbox and the bundle: %s; list that in files to end this notice", script.name, input.Shorten(plain.List(namesOf(added), "and")))
	}
	standsIn := func(found file) bool {
		return strings.HasSuffix("/"+found.name, "/wandb.py") || strings.Contains("/"+found.name, "/wandb/__init__.py")
	}
	if seen["wandb"] && !slices.ContainsFunc(f.shared, standsIn) {
		l.noticef(script.by.Place, "%s uses wandb, but a sandbox has no network, and the metrics are the last JSON on stdout; see docs/wandb.md for a stand-in", script.name)
	}
	return nil
}

// findModule finds the source of a module or a package beside the script, if there is one.
func (l *loader) findModule(script file, module string) ([]file, error) {
	stem := path.Join(path.Dir(script.Path()), module)
	isPackage := l.isFile(stem + "/__init__.py")
	if !isPackage && l.isFile(stem+".py") {
		return l.findOne(wordAt(script.by, stem+".py"))
	}
	// W&B keeps its logs, with copies of the code, in a folder of its own name.
	if info, _ := os.Stat(l.locate(stem)); info == nil || !info.IsDir() || module == "wandb" && !isPackage {
		return nil, nil
	}
	found, err := l.findAll(true)(wordAt(script.by, stem+"/**/*.py"))
	if errors.Is(err, glob.ErrNothing) {
		return nil, nil
	}
	return found, err
}
