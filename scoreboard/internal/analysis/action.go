package analysis

import (
	"cmp"
	"strings"

	"github.com/fanseal/fanseal/internal/plain"
	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/record"
)

// action says what a session's call asked for, as a person would type it.
func (t *Trial) action(asked *record.Request) string {
	var written, lines []string
	for _, file := range asked.Files {
		if file.Path != record.StdinPath || asked.Action() == "" {
			written = append(written, file.Path)
		}
	}
	switch s := asked.Sandbox; {
	case s != nil && s.Image+s.Context == "":
		lines = append(lines, "open the sandbox")
	case s != nil:
		lines = append(lines, "start "+cmp.Or(s.Image, "an image built from "+s.Context))
	}
	if asked.Label != "" {
		lines = append(lines, "name the session "+asked.Label)
	}
	if len(written) > 0 {
		lines = append(lines, "write "+strings.Join(written, ", "))
	}
	if asked.Action() != "" {
		lines = append(lines, processAction(asked))
	} else {
		for _, step := range asked.Steps {
			lines = append(lines, "$ "+step)
		}
	}
	if len(asked.Artifacts) > 0 {
		lines = append(lines, "read "+strings.Join(asked.Artifacts, ", "))
	}
	return cmp.Or(strings.Clone(plain.Clip(strings.Join(lines, "\n"), t.keepBytes)), "open the sandbox")
}

var processActions = map[record.Action]string{
	record.ActionInput: "send input to", record.ActionEndInput: "close the input of", record.ActionTerminate: "terminate", record.ActionKill: "kill", record.ActionWait: "wait for",
}

// typed quotes a word, and keeps a script's lines as lines. The views escape what else it holds.
func typed(word string) string {
	if strings.ContainsAny(word, plain.Layout) {
		return posix.Quote(word)
	}
	return plain.Word(word)
}

func processAction(asked *record.Request) string {
	if len(asked.Argv) == 0 {
		return cmp.Or(processActions[asked.Action()], string(asked.Action())) + " process " + asked.Process
	}
	var words, notes []string
	for _, pair := range asked.Env {
		name, value, _ := strings.Cut(pair, "=")
		words = append(words, name+"="+typed(value))
	}
	for _, word := range asked.Argv {
		words = append(words, typed(word))
	}
	for _, note := range [][2]string{{"in ", asked.Folder}, {"as ", asked.User}, {"in the background, as process ", asked.Process}} {
		if note[1] != "" {
			notes = append(notes, note[0]+note[1])
		}
	}
	return strings.TrimSuffix("$ "+strings.Join(words, " ")+"  # "+strings.Join(notes, ", "), "  # ")
}
