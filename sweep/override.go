package sweep

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/plan"
)

func (l *loader) override(g *grid, words []string) error {
	done := map[string]bool{}
	for _, word := range words {
		name, _, _ := strings.Cut(word, "=")
		if name = strings.TrimSpace(name); done[name] {
			return overridePlace(word).Errorf("%s is overridden twice; give its values once, and put quotes around braces so that the shell leaves them whole", input.Quote(name))
		}
		done[name] = true
	}
	return input.Visit(words, func(_ int, word string) error {
		node, err := parseOverride(word)
		if err != nil {
			return err
		}
		return l.replaceAxis(g, node)
	})
}

func overridePlace(word string) input.Place { return input.Place{File: input.Shorten(word)} }

// unspacedForm matches a form such as {range:[0,1,2]}, as people type it in a shell.
// YAML needs a space after the colon.
var unspacedForm = regexp.MustCompile(`^\s*\{\s*\w+:`)

// parseOverride reads name=values as if the file said name: [values]. A single
// value, list or form is read as name: value.
func parseOverride(word string) (*input.Node, error) {
	at := overridePlace(word)
	name, values, _ := strings.Cut(word, "=")
	if name = strings.TrimSpace(name); name == "" || strings.TrimSpace(values) == "" {
		return nil, at.Errorf("an override needs a name and values; write it as kp=10,20, and name the bundle's folder with -bundle")
	}
	node, err := input.ParseYAML(at, "["+unspacedForm.ReplaceAllString(values, "$0 ")+"]")
	if err != nil {
		return nil, err
	}
	node.Key = name
	for _, item := range node.Items {
		item.Key = name
	}
	if len(node.Items) == 1 && !strings.HasSuffix(values, ",") {
		return node.Items[0], nil
	}
	return node, nil
}

// pathTo returns the part of an axis's path that a dotted name stands for, or nil.
func (a *axis) pathTo(name string) []string {
	if a.path == nil && slices.ContainsFunc(a.Columns, func(column plan.Column) bool { return column.Name == name }) {
		return []string{name}
	}
	for depth := range a.path {
		if strings.Join(a.path[:depth+1], ".") == name {
			return slices.Clip(a.path[:depth+1])
		}
	}
	return nil
}

func (l *loader) replaceAxis(g *grid, node *input.Node) (err error) {
	var names, path []string
	var list *[]*axis
	var at int
	for _, axes := range []*[]*axis{&g.rows, &g.parameters, &g.scenarios} {
		for i, old := range *axes {
			for _, column := range old.Columns {
				names = append(names, column.Name)
			}
			// As in a placeholder, a parameter with the very name wins.
			if found := old.pathTo(node.Key); found != nil && (path == nil || len(found) < len(path)) {
				path, list, at = found, axes, i
			}
		}
	}
	if path != nil {
		if old := (*list)[at]; len(old.Columns) > 1 {
			return node.Errorf("%s is one column of the table at %s, and cannot change alone; edit the table", input.Quote(node.Key), old.Place)
		}
		end := at + 1
		for end < len(*list) && slices.Equal((*list)[end].pathTo(node.Key), path) {
			end++
		}
		replacement, err := l.readLeaves(node, path)
		if err == nil {
			*list = slices.Replace(*list, at, end, replacement...)
		}
		return err
	}
	if node.Key != "seeds" {
		return node.Errorf("the sweep has no parameter or scenario named %s; %s", input.Quote(node.Key), input.Suggest(node.Key, append(names, "seeds")))
	}
	g.seeds, err = l.readSeeds(node)
	return err
}
