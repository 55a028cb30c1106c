package plan

import (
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
		if asFlags := word == "${flags}" && !slices.ContainsFunc(params, func(param Param) bool { return param.Name == "flags" }); asFlags || word == "${args}" {
			for i, param := range params {
				// A candidate file's name is no option of its own program.
				if i > 0 || p.Entry(p.CandidateOf(trial)) == nil {
					expanded = append(expanded, option(param, asFlags)...)
				}
			}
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
			if at := slices.IndexFunc(params, func(param Param) bool { return param.Name == found[2:len(found)-1] }); at >= 0 {
				return argument(params[at].Value)
			}
			return ""
		}))
	}
	return expanded
}

// option returns the words that pass a parameter. As flags, they are what argparse's store_true and nargs take.
func option(param Param, asFlags bool) []string {
	words := []string{"--" + param.Name}
	var items []json.RawMessage
	switch {
	case asFlags && (param.Value == "false" || param.Value == "null"):
		return nil
	case asFlags && (param.Value == "true" || json.Unmarshal([]byte(param.Value), &items) == nil):
		for _, item := range items {
			words = append(words, argument(string(item)))
		}
	default:
		words[0] += "=" + argument(param.Value)
	}
	return words
}

// argument returns a string's own text, and any other value as JSON.
func argument(value string) string {
	var text string
	if strings.HasPrefix(value, `"`) && json.Unmarshal([]byte(value), &text) == nil {
		return text
	}
	return value
}
