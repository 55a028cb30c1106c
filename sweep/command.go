package sweep

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/internal/glob"
	"github.com/fanseal/fanseal/sweep/internal/words"
	"github.com/fanseal/fanseal/sweep/plan"
)

var (
	assignment = regexp.MustCompile(`^([A-Za-z_]\w*)=`)
	scriptName = regexp.MustCompile(`(?i)^[^-].*\.(py|[cm]?js|ts|sh|bash|r|jl|rb|pl|lua|m|php|tcl|awk|jar)$`)
	shellName  = regexp.MustCompile(`^(ba|da|z|k)?sh$`)
	shellFlag  = regexp.MustCompile(`^-[a-z]*c$`)
)

func isModule(name string) bool { return strings.HasSuffix(name, ".wasm") }

// literal escapes text that is to reach the program as it is.
func literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

func wordAt(at *input.Node, text string) *input.Node {
	return &input.Node{Place: at.Place, Key: at.Key, Kind: input.String, Text: text}
}

// readCommandLine reads the command's words into l.command.
func (l *loader) readCommandLine(node *input.Node) error {
	const mostWords = 1000
	l.keys.command = node
	var all []*input.Node
	switch node.Kind {
	case input.List:
		for _, item := range node.Items {
			if item.Kind == input.List || item.Kind == input.Map || item.Kind == input.Null && item.Text == "" {
				return item.Errorf("this word of the command is not text; put quotes around it")
			}
			if item.Text == "|" || item.Text == ">" || item.Text == "&&" {
				l.noticef(item.Place, "no shell runs the command, so %s is only an argument; for a shell's meaning, put the line in a script", item.Text)
			}
			all = append(all, wordAt(item, item.Text))
		}
	case input.String, input.Bool:
		texts, err := words.Split(node.Text)
		if err != nil {
			return node.Wrap(err)
		}
		for _, text := range texts {
			all = append(all, wordAt(node, text))
		}
	default:
	}
	switch {
	case len(all) == 0 || strings.TrimSpace(all[0].Text) == "":
		return node.Errorf("the command names no program; write one such as command: python3 train.py ${args}")
	case len(all) > mostWords:
		return node.Errorf("the command has more words than the limit of %d; put them in a script or a file", mostWords)
	case assignment.MatchString(all[0].Text):
		return all[0].Errorf("no shell runs the command, so %s sets nothing; move it to env: {%s: ...}",
			input.Shorten(assignment.FindString(all[0].Text)), input.Shorten(assignment.FindStringSubmatch(all[0].Text)[1]))
	case all[0].Text == "cd" || all[0].Text == "source" || all[0].Text == "export":
		return all[0].Errorf("no shell runs the command, so there is no %s; put the line in a script and write command: sh run.sh ${args}", all[0].Text)
	}
	if err := input.Visit(all, func(_ int, word *input.Node) error { return checkWord(word) }); err != nil {
		return err
	}
	l.command = all
	l.noticeShellText()
	return nil
}

// noticeShellText warns of sh -c "... ${x}", the one way in which a value becomes code.
func (l *loader) noticeShellText() {
	at := slices.IndexFunc(l.command, func(word *input.Node) bool { return shellFlag.MatchString(word.Text) })
	if !shellName.MatchString(path.Base(l.command[0].Text)) || at < 0 || at+1 == len(l.command) {
		return
	}
	for _, name := range plan.Placeholders(l.command[at+1].Text) {
		if name != paramsName {
			l.noticef(l.command[at+1].Place, `the shell will read the value of ${%s} as code; write "$1" there, and add the words sh and ${%[1]s} after it`, input.Shorten(name))
			return
		}
	}
}

// findCommandFiles adds the files that the command starts with: a program, a script for it, or both.
// It rewrites their words as the sandbox knows them.
func (l *loader) findCommandFiles(f *fileList) error {
	if len(l.command) == 0 {
		return nil
	}
	first := l.command[0]
	own, err := l.isOwnProgram(f, first)
	if err != nil {
		return err
	}
	if own {
		if err := l.include(f, first); err != nil {
			return err
		}
		if !isModule(first.Text) {
			first.Text = "./" + first.Text
		}
	}
	return l.findScript(f, !own && !strings.Contains(first.Text, "${"))
}

// findScript includes the file that the first argument names, options aside. An interpreter
// must have it. To a program of the user's own, it could as well be one to write.
func (l *loader) findScript(f *fileList, ofTheRoom bool) error {
	at := 1 + slices.IndexFunc(l.command[1:], func(word *input.Node) bool { return !strings.HasPrefix(word.Text, "-") })
	script := l.command[at]
	interpreted := ofTheRoom && (at == 1 || at == 2 && l.command[1].Text == "-u")
	isScript := scriptName.MatchString(script.Text)
	switch {
	case at == 0 || strings.Contains(script.Text, "${") || !interpreted && !isScript:
		return nil
	case path.IsAbs(script.Text):
		return l.checkAbsolute(script)
	case interpreted && isScript || l.isFile(script.Text):
		return l.include(f, script)
	}
	return nil
}

// isOwnProgram tells a file of the sweep's from a program of the room's, and from one that each trial chooses.
func (l *loader) isOwnProgram(f *fileList, word *input.Node) (bool, error) {
	text := word.Text
	_, notVirtual := os.Stat(filepath.Join(l.locate(text), "..", "..", "pyvenv.cfg"))
	switch {
	case strings.Contains(text, " ") && !strings.HasPrefix(text, "${") && !l.isFile(text):
		return false, word.Errorf("no program is named %s; give each word its own place in the list, or write the command as one string", input.Quote(text))
	case strings.Contains(text, "${"):
		return false, nil
	case notVirtual == nil && strings.Contains(text, "/") && !path.IsAbs(text):
		return false, word.Errorf("%s belongs to a virtual environment, which cannot travel as a file; activate it, and write %s", input.Shorten(text), input.Shorten(path.Base(text)))
	case isModule(text):
		return true, nil
	case path.IsAbs(text):
		return false, l.checkAbsolute(word)
	case strings.ContainsAny(text, `/\`):
		return true, nil
	case l.isFile(text) || scriptName.MatchString(text) || slices.ContainsFunc(f.shared, named(text)):
		return false, word.Errorf("%s would be looked for among the room's programs; write ./%[1]s for the file here, or name its interpreter first", input.Shorten(text))
	}
	return false, nil
}

// checkAbsolute refuses a path that leads into the sweep's folder, since it means a place in the room.
func (l *loader) checkAbsolute(word *input.Node) error {
	if l.isFile(word.Text) && glob.Contains(l.folder, word.Text) {
		return word.Errorf("%s is a path on this machine, which a sandbox cannot see; write it from the sweep's folder, starting with ./", input.Shorten(word.Text))
	}
	return nil
}

func named(name string) func(file) bool { return func(f file) bool { return f.name == name } }

func (l *loader) isFile(written string) bool {
	info, err := os.Stat(l.locate(written))
	return err == nil && !info.IsDir()
}

// include makes a word's file the stage's program, or if it has one, a declared file.
func (l *loader) include(f *fileList, word *input.Node) error {
	var found file
	if at := slices.IndexFunc(f.shared, named(glob.Clean(word.Text))); at >= 0 {
		found, f.shared = f.shared[at], slices.Delete(slices.Clone(f.shared), at, at+1)
		found.Named, found.by = true, word
	} else {
		one, err := l.findOne(word)
		if err != nil {
			return err
		}
		found = one[0]
	}
	if len(f.program) == 0 {
		f.program = []file{found}
	} else {
		f.shared = append(f.shared, found)
	}
	word.Text = literal(found.name)
	return nil
}

// impliedCommand gives a module, or candidate files that are modules, the command that runs them.
func (l *loader) impliedCommand(f *fileList) error {
	if l.format1 || l.keys.command != nil || l.keys.task != nil {
		return nil
	}
	entries := slices.Concat(f.candidates, f.controls)
	switch {
	case len(f.program) > 0 && isModule(f.program[0].name) && len(entries) > 0:
		return l.keys.program.Errorf(`%s would not know which candidate file to read; in place of program, write command: [%[1]s, "${name}", "${args}"]`, f.program[0].Path())
	case len(f.program) > 0 && isModule(f.program[0].name):
		l.command = []*input.Node{wordAt(l.keys.program, literal(f.program[0].name)), wordAt(l.keys.program, "${args}")}
	case len(f.program) == 0 && len(entries) > 0 && isModule(entries[0].name):
		l.command = []*input.Node{wordAt(entries[0].by, "${name}"), wordAt(entries[0].by, "${args}")}
	}
	return nil
}
