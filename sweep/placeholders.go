package sweep

import (
	"encoding/json"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/plan"
)

// The placeholders that are no parameter.
const (
	argsName   = "args"
	flagsName  = "flags"
	paramsName = "params"
)

// Linux takes 128 KiB in one argument or variable, and as a rule 2 MiB in all.
const (
	maxWordBytes     = 127 << 10
	maxAllWordsBytes = 1 << 20
)

var (
	// closed matches what [plan.Placeholders] does.
	closed       = regexp.MustCompile(`\$\$\{|\$\{[^{}]*\}`)
	likeVariable = regexp.MustCompile(`^[A-Z_][A-Z0-9_]+$|^[0-9@]$|:-`)
)

// A parameter is what a placeholder can stand for.
type parameter struct {
	input.Place
	plan.Column
	// gap is the first row that leaves it out, if one does.
	gap *input.Place
	// longest and hasNUL are set once it is measured.
	measured, hasNUL bool
	longest          int
}

// argument returns a value as the program gets it.
func argument(value string) string {
	var text string
	if strings.HasPrefix(value, `"`) && json.Unmarshal([]byte(value), &text) == nil {
		return text
	}
	return value
}

// size returns the length of the longest value, and refuses one that no argument can hold.
func (p *parameter) size() (int, error) {
	for i := 0; !p.measured && i < len(p.Values); i++ {
		text := argument(p.Values[i])
		p.longest, p.hasNUL = max(p.longest, len(text)), p.hasNUL || strings.ContainsRune(text, 0)
	}
	if p.measured = true; p.hasNUL || strings.ContainsRune(p.Name, 0) {
		return 0, p.Errorf("%s holds a zero byte, which no argument or variable can; pass it in the file ${params}", input.Shorten(p.Name))
	}
	return p.longest, nil
}

// listParameters fills l.parameters from a grid that has been expanded.
func (l *loader) listParameters(g *grid, f *fileList) {
	if entries := slices.Concat(f.candidates, f.controls); len(entries) > 0 {
		names := &parameter{Place: entries[0].by.Place, Column: plan.Column{Name: "name"}}
		for _, entry := range entries {
			quoted, _ := json.Marshal(entry.name) // A string always encodes.
			names.Values = append(names.Values, string(quoted))
		}
		l.parameters, l.hasEntries = append(l.parameters, names), true
	}
	for _, a := range g.all() {
		for _, column := range a.Columns {
			l.parameters = append(l.parameters, &parameter{Place: a.Place, Column: column, gap: a.gaps[column.Name]})
		}
	}
	l.byName = map[string]*parameter{}
	for _, p := range l.parameters {
		l.byName[p.Name] = p
	}
}

// options lists the parameters that ${args} passes.
func (l *loader) options() []*parameter {
	if l.hasEntries {
		return l.parameters[1:]
	}
	return l.parameters
}

// checkWord checks a word of the command, or a variable's value, as it is written.
func checkWord(word *input.Node) error {
	switch {
	case len(word.Text) > maxWordBytes:
		return tooLong(word, "a word of "+word.Key)
	case strings.Contains(closed.ReplaceAllLiteralString(word.Text, " "), "${"):
		return word.Errorf("a ${ in %s is never closed; add }, or write $${ for a plain ${", input.Shorten(word.Key))
	case strings.ContainsRune(word.Text, 0):
		return word.Errorf("%s holds a zero byte, which no argument or variable can; remove it", input.Shorten(word.Key))
	}
	return nil
}

// checkPlaceholders checks that every trial can fill in the command and the variables.
func (l *loader) checkPlaceholders() error {
	total, all := 0, slices.Concat(l.command, l.env)
	err := input.Visit(all, func(i int, word *input.Node) error {
		measure := l.measureWord
		if i < len(l.command) && (word.Text == "${args}" && (l.byName[argsName] == nil || l.keys.command == nil) || word.Text == "${flags}" && l.byName[flagsName] == nil) {
			measure = l.measureOptions
		}
		size, err := measure(word)
		total += size
		return err
	})
	if err == nil && total > maxAllWordsBytes {
		return all[0].Errorf("the arguments and variables can come to more than the limit of %s; pass the values in the file ${params}", input.FormatSize(maxAllWordsBytes))
	}
	if err == nil && l.keys.command != nil {
		l.noticeUnpassed(all)
	}
	return err
}

func (l *loader) measureOptions(word *input.Node) (total int, err error) {
	err = input.Visit(l.options(), func(_ int, p *parameter) error {
		size, err := p.size()
		size += len("--=" + p.Name)
		if total += size; size > maxWordBytes {
			return tooLong(word, "--"+p.Name)
		}
		return err
	})
	return total, err
}

// measureWord returns the most bytes that a word can come to.
func (l *loader) measureWord(word *input.Node) (int, error) {
	size := len(closed.ReplaceAllString(word.Text, "${"))
	for _, name := range plan.Placeholders(word.Text) {
		more, err := l.measurePlaceholder(word, name)
		if size += more; err != nil {
			return 0, err
		}
		if size > maxWordBytes {
			return 0, tooLong(word, "the word with ${"+name+"}")
		}
	}
	return size, nil
}

func (l *loader) measurePlaceholder(word *input.Node, name string) (int, error) {
	switch p := l.byName[name]; {
	case name == paramsName && p != nil:
		return 0, word.Errorf("${params} is the file of all parameters, and one of them has that name; rename it")
	case name == paramsName:
		return len(plan.ParamsFile), nil
	case name == argsName && p != nil:
		return 0, word.Errorf("${args} stands for all parameters, and one of them has that name; rename it")
	case name == argsName, name == flagsName && p == nil:
		return 0, word.Errorf("${%s} stands for several arguments; make it a word of its own in command", name)
	case p == nil:
		return 0, word.Errorf("nothing is named ${%s}; %s", input.Shorten(name), l.suggest(name))
	case p.gap != nil:
		return 0, p.gap.Errorf("this row has no %s, which ${%[1]s} needs at %s; give it one, or use ${args}, which leaves it out", input.Shorten(name), word.Place)
	default:
		return p.size()
	}
}

func (l *loader) suggest(name string) string {
	names := []string{argsName, paramsName}
	for _, p := range l.parameters {
		names = append(names, p.Name)
	}
	switch {
	case input.Nearest(name, names) != "":
	case name == "seed":
		return "add seeds: 3"
	case name == "name":
		return `add candidates: {files: "submissions/*"}`
	case likeVariable.MatchString(name):
		return "no variable of this machine is passed on, so write the value out, or $${ for a plain ${"
	}
	return input.Suggest(name, names)
}

func tooLong(word *input.Node, what string) error {
	return word.Errorf("%s can be longer than the limit of %s; pass the value in a file, such as ${params}", input.Shorten(what), input.FormatSize(maxWordBytes))
}

func (l *loader) noticeUnpassed(words []*input.Node) {
	passed := map[string]bool{}
	for _, word := range words {
		for _, name := range plan.Placeholders(word.Text) {
			passed[name] = true
		}
	}
	at := l.keys.command.Place
	if l.hasEntries && !passed["name"] && !passed[paramsName] {
		l.noticef(at, "the command never names the candidate's file; add ${name}, unless the program finds the file itself")
	}
	if passed[argsName] {
		l.noticeSwitches(at)
	}
	if passed[argsName] || passed[paramsName] || passed[flagsName] && l.byName[flagsName] == nil {
		return
	}
	// A module's random numbers follow the seed by themselves.
	passed["seed"] = passed["seed"] || l.Plan.Seeds != nil && isModule(l.command[0].Text)
	for _, p := range l.options() {
		if !passed[p.Name] {
			l.noticef(at, "the command never passes %s, so its value changes nothing; add ${%[1]s}, ${args} or ${params}", input.Shorten(p.Name))
		}
	}
}

// noticeSwitches points to ${flags} if a declared script may refuse what ${args} makes of a boolean or a list.
func (l *loader) noticeSwitches(at input.Place) {
	for _, p := range l.options() {
		switched := slices.ContainsFunc(p.Values, func(value string) bool { return value == "true" || value == "false" || strings.HasPrefix(value, "[") })
		if switched && slices.ContainsFunc(l.command, func(word *input.Node) bool { return strings.HasSuffix(word.Text, ".py") }) {
			l.noticef(at, "${args} passes %s as --%[1]s=%s; for argparse's store_true or nargs, write ${flags} in its place", input.Shorten(p.Name), input.Shorten(argument(p.Values[0])))
			return
		}
	}
}

// forms returns the first few texts that a word can come to, if it has at most one placeholder.
func (l *loader) forms(word string) (forms []string) {
	const most, longestPath = 100, 4096
	names, values := plan.Placeholders(word), []string{""}
	if len(names) > 0 {
		p := l.byName[names[0]]
		if len(names) > 1 || p == nil || l.hasEntries && p.Name == "name" {
			return nil
		}
		values = slices.DeleteFunc(slices.Clone(p.Values[:min(len(p.Values), most)]), func(value string) bool {
			return value == "" || len(value)+len(word) > longestPath
		})
	}
	for _, value := range values {
		forms = append(forms, closed.ReplaceAllStringFunc(word, func(found string) string {
			if found == "$${" {
				return "${"
			}
			return argument(value)
		}))
	}
	return forms
}

// explainBraces replaces a syntax error that comes of a placeholder without quotes, inside brackets.
func explainBraces(path string, syntax error) error {
	if !strings.Contains(syntax.Error(), "expected ',' or") {
		return syntax
	}
	data, _ := input.ReadFile(path, path, input.MaxDocumentBytes) // With no text there is nothing to explain.
	text, _ := input.Decode(path, data)
	const most = 1000
	found := regexp.MustCompile(`\$\{[^}\n]*\}`).FindAllStringIndex(text.Content, most)
	// failsWith reports whether the text still fails once all but its first few placeholders are plain words.
	failsWith := func(kept int) bool {
		masked := []byte(text.Content)
		for _, at := range found[kept:] {
			masked[at[0]+1], masked[at[1]-1] = '_', '_'
		}
		_, err := input.Parse(input.Text{File: path, Content: string(masked)})
		return err != nil && err.Error() == syntax.Error()
	}
	first := sort.Search(len(found), failsWith) - 1
	if first < 0 {
		return syntax
	}
	at := input.Place{File: path, Line: 1 + strings.Count(text.Content[:found[first][0]], "\n")}
	return at.Errorf(`inside brackets, YAML takes the { of %s for a map; put quotes around the word, as in "%[1]s"`, input.Shorten(text.Content[found[first][0]:found[first][1]]))
}
