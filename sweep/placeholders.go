package sweep

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/plan"
)

// The placeholders that are no parameter.
const (
	argsName   = "args"
	paramsName = "params"
)

// Linux takes 128 KiB in one argument or variable, and as a rule 2 MiB in all.
const (
	maxWordBytes     = 127 << 10
	maxAllWordsBytes = 1 << 20
)

var (
	// placeholder matches what [plan.Placeholders] does.
	placeholder  = regexp.MustCompile(`\$\$\{|\$\{[^{}]*\}`)
	likeVariable = regexp.MustCompile(`^[A-Z_][A-Z0-9_]+$|^[0-9@]$|:-`)
)

// A commandLine is the words that each trial fills in, and what it fills them with.
type commandLine struct {
	// command has the first stage's words, if it is a command or a module. In env, each Key is a variable's name.
	command, env []*input.Node
	// implied is set if the sweep has no command of its own.
	implied bool
	// parameters starts with the candidate file's name, if hasEntries is set.
	parameters []*parameter
	byName     map[string]*parameter
	hasEntries bool
	// open is set while an outside program may yet bring any name, and asked once it has.
	open, asked bool
}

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

// size returns the length of the longest value, and refuses one that no argument can hold.
func (p *parameter) size() (int, error) {
	for i := 0; !p.measured && i < len(p.Values); i++ {
		text := plan.Argument(p.Values[i])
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
	l.implied, l.open = l.keys.command == nil, l.isDriven() && !slices.ContainsFunc(g.declared, (*axis).varies)
	l.index()
}

func (c *commandLine) index() {
	c.byName = map[string]*parameter{}
	for _, p := range c.parameters {
		c.byName[p.Name] = p
	}
}

// with returns the command line of a candidate that was asked for. c has only the other parameters.
func (c *commandLine) with(candidate plan.Params) *commandLine {
	filled := *c
	filled.parameters, filled.open, filled.asked = nil, false, true
	for _, param := range candidate {
		filled.parameters = append(filled.parameters, &parameter{Column: plan.Column{Name: param.Name, Values: []string{param.Value}}})
	}
	filled.parameters = append(filled.parameters, c.parameters...)
	filled.index()
	return &filled
}

// find returns what ${name} stands for, which may be nested in a parameter, or nil.
func (c *commandLine) find(name string) *parameter {
	for i := 0; c.byName[name] == nil && i < len(c.parameters); i++ {
		outer := c.parameters[i]
		if !strings.HasPrefix(name, outer.Name+".") {
			continue
		}
		inner := &parameter{Place: outer.Place, Column: plan.Column{Name: name}, gap: outer.gap}
		for _, value := range outer.Values {
			if member, ok := (plan.Params{{Name: outer.Name, Value: value}}).Lookup(name); ok {
				inner.Values = append(inner.Values, member)
			} else if inner.gap == nil {
				inner.gap = &outer.Place
			}
		}
		if inner.Values != nil {
			c.byName[name] = inner
		}
	}
	return c.byName[name]
}

// options lists the parameters that ${args} passes.
func (c *commandLine) options() []*parameter {
	if c.hasEntries {
		return c.parameters[1:]
	}
	return c.parameters
}

// checkWord checks a word of the command, or a variable's value, as it is written.
func checkWord(word *input.Node) error {
	switch {
	case len(word.Text) > maxWordBytes:
		return tooLong(word, "a word of "+word.Key)
	case strings.Contains(placeholder.ReplaceAllLiteralString(word.Text, " "), "${"):
		return word.Errorf("a ${ in %s is never closed; add }, or write $${ for a plain ${", input.Shorten(word.Key))
	case strings.ContainsRune(word.Text, 0):
		return word.Errorf("%s holds a zero byte, which no argument or variable can; remove it", input.Shorten(word.Key))
	}
	return nil
}

func (l *loader) checkPlaceholders() error {
	err := l.check()
	if err == nil && !l.implied {
		l.noticeUnpassed(slices.Concat(l.command, l.env))
	}
	return err
}

// check checks that every trial can fill in the command and the variables.
func (c *commandLine) check() error {
	total, all := 0, slices.Concat(c.command, c.env)
	err := input.Visit(all, func(i int, word *input.Node) error {
		measure := c.measureWord
		if i < len(c.command) && c.isList(word.Text) {
			measure = c.measureOptions
		}
		size, err := measure(word)
		total += size
		return err
	})
	if err == nil && total > maxAllWordsBytes {
		return all[0].Errorf("the arguments and variables can come to more than the limit of %s; pass the values in the file ${params}", input.FormatSize(maxAllWordsBytes))
	}
	return err
}

// isList reports whether a word stands for all the parameters, since none of them has its name.
func (c *commandLine) isList(word string) bool {
	return plan.IsList(word) && (c.implied || c.byName[plan.Placeholders(word)[0]] == nil)
}

// measureJSON measures the parameters as one word. JSON holds no zero byte.
func (c *commandLine) measureJSON(word *input.Node) (total int, err error) {
	for _, p := range c.parameters {
		total += len(plan.Params{{Name: p.Name, Value: slices.MaxFunc(p.Values, func(a, b string) int { return len(a) - len(b) })}}.JSON())
	}
	if total > maxWordBytes {
		return 0, tooLong(word, "the JSON of the parameters")
	}
	return total, nil
}

func (c *commandLine) measureOptions(word *input.Node) (total int, err error) {
	if word.Text == plan.JSONPlaceholder {
		return c.measureJSON(word)
	}
	err = input.Visit(c.options(), func(_ int, p *parameter) error {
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
func (c *commandLine) measureWord(word *input.Node) (int, error) {
	size := len(placeholder.ReplaceAllString(word.Text, "${"))
	for _, name := range plan.Placeholders(word.Text) {
		more, err := c.measurePlaceholder(word, name)
		if size += more; err != nil {
			return 0, err
		}
		if size > maxWordBytes {
			return 0, tooLong(word, "the word with ${"+name+"}")
		}
	}
	return size, nil
}

func (c *commandLine) measurePlaceholder(word *input.Node, name string) (int, error) {
	switch p := c.find(name); {
	case name == paramsName && p != nil:
		return 0, word.Errorf("${params} is the file of all parameters, and one of them has that name; rename it")
	case name == paramsName:
		return len(plan.ParamsFile), nil
	case name == argsName && p != nil:
		return 0, word.Errorf("${args} stands for all parameters, and one of them has that name; rename it")
	case p == nil && plan.IsList("${"+name+"}"):
		return 0, word.Errorf("${%s} stands for several arguments; make it a word of its own in command", name)
	case p == nil && c.open && name != "":
		return 0, nil
	case p == nil && c.asked:
		return 0, word.Errorf("${%s} needs a value, and this candidate has none; give it one", input.Shorten(name))
	case p == nil:
		return 0, word.Errorf("nothing is named ${%s}; %s", input.Shorten(name), c.suggest(name))
	case p.gap != nil:
		return 0, p.gap.Errorf("this row has no %s, which ${%[1]s} needs at %s; give it one, or use ${args}, which leaves it out", input.Shorten(name), word.Place)
	default:
		return p.size()
	}
}

func (c *commandLine) suggest(name string) string {
	names := []string{argsName, paramsName}
	for _, p := range c.parameters {
		names = append(names, p.Name)
		var members map[string]json.RawMessage
		if strings.HasPrefix(name, p.Name+".") && json.Unmarshal([]byte(p.Values[0]), &members) == nil && len(members) > 0 {
			return "in " + input.Shorten(p.Name) + ", " + input.Suggest(name[len(p.Name)+1:], slices.Sorted(maps.Keys(members)))
		}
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
			outer, _, _ := strings.Cut(name, ".")
			passed[name], passed[outer] = true, true
		}
	}
	at := l.keys.command.Place
	if l.hasEntries && !passed["name"] && !passed[paramsName] {
		l.noticef(at, "the command never names the candidate's file; add ${name}, unless the program finds the file itself")
	}
	if passed[argsName] {
		l.noticeSwitches(at)
	}
	if passed[paramsName] || slices.ContainsFunc(words, func(word *input.Node) bool { return l.isList(word.Text) }) {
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
			l.noticef(at, "${args} passes %s as --%[1]s=%s; for argparse's store_true or nargs, write ${flags} in its place", input.Shorten(p.Name), input.Shorten(plan.Argument(p.Values[0])))
			return
		}
	}
}

// forms returns the first few texts that a word can come to, if it has at most one placeholder.
func (l *loader) forms(word string) (forms []string) {
	const most, longestPath = 100, 4096
	names, values := plan.Placeholders(word), []string{""}
	if len(names) > 0 {
		p := l.find(names[0])
		if len(names) > 1 || p == nil || l.hasEntries && p.Name == "name" {
			return nil
		}
		values = slices.DeleteFunc(slices.Clone(p.Values[:min(len(p.Values), most)]), func(value string) bool {
			return value == "" || len(value)+len(word) > longestPath
		})
	}
	for _, value := range values {
		forms = append(forms, placeholder.ReplaceAllStringFunc(word, func(found string) string {
			if found == "$${" {
				return "${"
			}
			return plan.Argument(value)
		}))
	}
	return forms
}
