package plan

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// ParamsFile is the path for which ${params} stands.
const ParamsFile = ".fanseal/params.json"

// NoisePlaceholder stands for a trial's scenario and seed as JSON, from which randomness is seeded. No parameter has its name.
const NoisePlaceholder = "${}"

// placeholder matches ${NAME}, and the $${ that stands for a plain ${.
var placeholder = regexp.MustCompile(`\$\$\{|\$\{[^{}]*\}`)

// Placeholders returns each NAME that a word of a command holds as ${NAME}.
func Placeholders(word string) (names []string) {
	for _, found := range placeholder.FindAllString(word, -1) {
		if found != "$${" {
			names = append(names, found[2:len(found)-1])
		}
	}
	return names
}

// expand fills in a trial's parameters. It makes one pass, so a value is never read as a placeholder.
func (p *Plan) expand(words []string, trial int) (expanded []string) {
	if len(words) == 0 {
		return nil
	}
	params := p.Params(trial)
	for _, word := range words {
		// A parameter that is named flags, such as a compiler's, keeps its placeholder.
		if word == "${args}" || IsList(word) && !slices.ContainsFunc(params, func(param Param) bool { return "${"+param.Name+"}" == word }) {
			// A candidate file's name is no option of its own program.
			expanded = append(expanded, list(word, params, p.Entry(p.CandidateOf(trial)) != nil)...)
			continue
		}
		expanded = append(expanded, placeholder.ReplaceAllStringFunc(word, func(found string) string {
			switch found {
			case "$${":
				return "${"
			case NoisePlaceholder:
				return p.noise(trial)
			case "${params}":
				return ParamsFile
			}
			value, _ := params.Lookup(found[2 : len(found)-1])
			return Argument(value)
		}))
	}
	return expanded
}

// Lookup returns the JSON text of a parameter, or of what a path such as optimizer.lr leads to. A member with the very name wins.
func (ps Params) Lookup(name string) (string, bool) {
	if at := slices.IndexFunc(ps, func(param Param) bool { return param.Name == name }); at >= 0 {
		return ps[at].Value, true
	}
	outers := slices.DeleteFunc(slices.Clone(ps), func(param Param) bool { return !strings.HasPrefix(name, param.Name+".") })
	slices.SortFunc(outers, func(a, b Param) int { return len(a.Name) - len(b.Name) })
	for _, outer := range outers {
		var object map[string]json.RawMessage
		_ = json.Unmarshal([]byte(outer.Value), &object) // anything but an object has no members
		var members Params
		for key, value := range object {
			members = append(members, Param{Name: key, Value: string(value)})
		}
		if value, ok := members.Lookup(name[len(outer.Name)+1:]); ok {
			return value, true
		}
	}
	return "", false
}

// JSONPlaceholder stands, as a whole word, for all the parameters as JSON.
const JSONPlaceholder = "${wandb:args_json}"

// options has, for each word that stands for all the parameters, the words that pass one.
var options = map[string]func(Param) []string{
	"${args}":                      func(p Param) []string { return []string{"--" + p.Name + "=" + Argument(p.Value)} },
	"${flags}":                     flag,
	"${wandb:args}":                assign("--"),
	"${wandb:args_no_hyphens}":     assign(""),
	"${wandb:args_append_hydra}":   assign("+"),
	"${wandb:args_override_hydra}": assign("++"),
	"${wandb:args_no_equals}":      func(p Param) []string { return []string{"--" + p.Name, pythonArgument(p.Value)} },
	"${wandb:args_no_boolean_flags}": func(p Param) []string {
		if p.Value == "true" || p.Value == "false" {
			return flag(p)
		}
		return assign("--")(p)
	},
}

// IsList reports whether a whole word of a command, such as ${args}, stands for all the parameters.
func IsList(word string) bool { return options[word] != nil || word == JSONPlaceholder }

func list(word string, params Params, hasEntry bool) (words []string) {
	if word == JSONPlaceholder {
		return []string{params.JSON()}
	}
	for i, param := range params {
		if i > 0 || !hasEntry {
			words = append(words, options[word](param)...)
		}
	}
	return words
}

// flag returns what argparse's store_true and nargs take.
func flag(param Param) []string {
	words := []string{"--" + param.Name}
	var items []json.RawMessage
	switch {
	case param.Value == "false" || param.Value == "null":
		return nil
	case param.Value == "true" || json.Unmarshal([]byte(param.Value), &items) == nil:
		for _, item := range items {
			words = append(words, Argument(string(item)))
		}
	default:
		words[0] += "=" + Argument(param.Value)
	}
	return words
}

func assign(prefix string) func(Param) []string {
	return func(p Param) []string { return []string{prefix + p.Name + "=" + pythonArgument(p.Value)} }
}

var (
	stringOrWord = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|true|false|null`)
	pythonWords  = map[string]string{"true": "True", "false": "False", "null": "None"}
)

// pythonArgument is [Argument] with Python's True, False and None.
func pythonArgument(value string) string {
	return Argument(stringOrWord.ReplaceAllStringFunc(value, func(found string) string { return cmp.Or(pythonWords[found], found) }))
}

// Argument returns a parameter's value as a command gets it: a string's own text, and any other value as JSON.
func Argument(value string) string {
	var text string
	if strings.HasPrefix(value, `"`) && json.Unmarshal([]byte(value), &text) == nil {
		return text
	}
	return value
}
