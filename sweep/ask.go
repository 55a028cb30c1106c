package sweep

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/internal/table"
	"github.com/fanseal/fanseal/sweep/plan"
)

// An asker holds what a driven study demands of its candidates.
type asker struct {
	declared []*axis
	// closed is set if a declared parameter varies. No other names are then taken.
	closed bool
	files  []string
	// taken has, for each name that is not a candidate's to give, where it comes from.
	taken map[string]string
	// words is the command, with the parameters of the scenarios and seeds.
	words commandLine
}

// ReadAsk reads a line such as {"candidates": [{"kp": 3}]}, and returns each candidate's
// complete parameters. The sweep must come from [LoadDriven].
func (s *Sweep) ReadAsk(line []byte) ([]plan.Params, error) {
	if s.asker == nil {
		return nil, errors.New("this sweep chooses its own candidates")
	}
	nodes, err := parseAsk(line)
	if err != nil {
		return nil, err
	}
	asked, names, size := make([]plan.Params, len(nodes)), map[string]bool{}, 0
	for i, node := range nodes {
		if asked[i], err = s.asker.read(node); err != nil {
			return nil, err
		}
		for _, param := range asked[i] {
			names[param.Name], size = true, size+len(param.Value)
		}
		// The round is stored as a table, in which even a gap takes room.
		if len(names) > table.MaxColumns || size+(i+1)*len(names)*quotesAndComma > plan.MaxManifestBytes {
			return nil, node.Errorf("the line has more than the limit of %d names, or of %s of values; ask for fewer at once", table.MaxColumns, input.FormatSize(plan.MaxManifestBytes))
		}
	}
	return asked, nil
}

// tooLarge stands in for NaN and the infinities, so that the error can name the candidate.
const tooLarge = "9e99999"

// parseAsk returns the candidates, each with its index as its place.
func parseAsk(line []byte) ([]*input.Node, error) {
	const shape = `write {"candidates": [{"kp": 3}, ...]}`
	if len(line) > input.MaxDocumentBytes {
		return nil, fmt.Errorf("the line is longer than the limit of %s; ask for fewer at once", input.FormatSize(input.MaxDocumentBytes))
	}
	text := input.ReplaceNonFinite(string(line), tooLarge)
	var parts struct{ Candidates []json.RawMessage }
	_ = json.Unmarshal([]byte(text), &parts) // ParseJSON, below, has the better message.
	root, rootErr := input.ParseJSON(input.Place{}, text)
	nodes := make([]*input.Node, min(len(parts.Candidates), input.MaxItems))
	for i := range nodes {
		node, err := input.ParseJSON(input.Place{File: fmt.Sprintf("candidates[%d]", i)}, string(parts.Candidates[i]))
		if err != nil {
			return nil, err
		}
		if rootErr == nil {
			nodes[i] = node
		}
	}
	switch list := root.Get("candidates"); {
	case rootErr != nil:
		return nil, rootErr
	case list == nil || list.Kind != input.List:
		return nil, errors.New("the line has no list of candidates; " + shape)
	case len(root.Items) > 1:
		return nil, errors.New("the line has a key other than candidates; " + shape)
	}
	return nodes, nil
}

func (a *asker) read(node *input.Node) (plan.Params, error) {
	if node.Kind != input.Map {
		return nil, node.Want(`a map of parameters, such as {"kp": 3}`)
	}
	if err := normalise(node); err != nil {
		return nil, err
	}
	for _, item := range node.Items {
		if use, taken := a.taken[item.Key]; taken {
			return nil, item.Errorf("the name %s already %s; leave it out, or rename one", input.Quote(item.Key), use)
		}
	}
	file, err := a.takeFile(node)
	if err != nil {
		return nil, err
	}
	params, err := a.complete(node, a.declared, nil)
	if params = append(file, params...); err != nil {
		return nil, err
	}
	if len(params) == 0 {
		return nil, node.Errorf(`this candidate has no parameters; give it one, as in {"kp": 3}`)
	}
	if err := a.words.with(params).check(); err != nil {
		return nil, node.Errorf("%w", input.First(err))
	}
	return params, nil
}

// normalise sorts the keys of every map, so that equal values have equal texts.
func normalise(node *input.Node) error {
	if node.Kind == input.Number && strings.HasSuffix(node.Text, tooLarge) {
		return node.Errorf("%s is NaN or infinite, which no parameter can be; ask for a finite number", input.Shorten(node.Key))
	}
	if node.Kind == input.Map {
		slices.SortFunc(node.Items, func(a, b *input.Node) int { return strings.Compare(a.Key, b.Key) })
	}
	for _, item := range node.Items {
		if err := normalise(item); err != nil {
			return err
		}
	}
	return nil
}

// takeFile removes the name from a candidate, and returns it, if the sweep has candidate files.
func (a *asker) takeFile(node *input.Node) (plan.Params, error) {
	if len(a.files) == 0 {
		return nil, nil
	}
	name := a.files[0]
	switch given := node.Get("name"); {
	case given == nil && len(a.files) > 1:
		return nil, node.Errorf(`the sweep has %d candidate files; pick one, as in "name": %s`, len(a.files), input.Quote(name))
	case given == nil:
	case given.Kind != input.String || !slices.Contains(a.files, given.Text):
		return nil, node.Errorf("no candidate file is named %s; %s", input.Quote(given.Text), input.Suggest(given.Text, a.files))
	default:
		name, node.Items = given.Text, slices.DeleteFunc(node.Items, func(item *input.Node) bool { return item == given })
	}
	return plan.Params{{Name: "name", Value: string(record.AppendQuoted(nil, name))}}, nil
}

// complete returns a map's members: the declared ones in their order, and then the others.
func (a *asker) complete(given *input.Node, leaves []*axis, parent []string) (params plan.Params, err error) {
	declared := groups(leaves, len(parent))
	names := make([]string, len(declared))
	for i, group := range declared {
		names[i] = group[0].path[len(parent)]
	}
	var others plan.Params
	for _, item := range given.Items {
		switch outer, _, dotted := strings.Cut(item.Key, "."); {
		case slices.Contains(names, item.Key):
			continue
		case item.Key == "":
			return nil, item.Errorf("a parameter has no name; give it one")
		case a.closed && dotted && slices.Contains(names, outer):
			return nil, item.Errorf("the sweep declares no %s; give %s as a map", input.Quote(item.Key), input.Quote(outer))
		case a.closed:
			return nil, item.Errorf("the sweep declares no %s; %s", input.Quote(strings.Join(append(parent, item.Key), ".")), input.Suggest(item.Key, names))
		}
		value, err := item.JSON()
		if others = append(others, plan.Param{Name: item.Key, Value: value}); err != nil {
			return nil, err
		}
	}
	for i, group := range declared {
		value, err := a.member(given, group, group[0].path[:len(parent)+1:len(parent)+1])
		if params = append(params, plan.Param{Name: names[i], Value: value}); err != nil {
			return nil, err
		}
	}
	return append(params, others...), nil
}

// member returns the value of a declared parameter, which is at path.
func (a *asker) member(parent *input.Node, leaves []*axis, path []string) (string, error) {
	first, given := leaves[0], parent.Get(path[len(path)-1])
	switch nested := len(first.path) > len(path); {
	case nested && given == nil:
		given = &input.Node{Place: parent.Place}
		fallthrough
	case nested && given.Kind == input.Map:
		members, err := a.complete(given, leaves, path)
		return members.JSON(), err
	case nested:
		return "", given.Want("a map, with keys such as " + input.Quote(first.path[len(path)]))
	case given != nil:
		return given.JSON()
	case first.varies():
		return "", parent.Errorf("%s is missing, and the sweep declares that it varies; give it a value", input.Shorten(first.Columns[0].Name))
	}
	return first.Columns[0].Values[0], nil
}

// newAsker relies on [loader.listParameters].
func (l *loader) newAsker(g *grid) (*asker, error) {
	a := &asker{declared: g.declared, closed: slices.ContainsFunc(g.declared, (*axis).varies), taken: map[string]string{}, words: l.commandLine}
	for _, entry := range l.Plan.Entries {
		a.files = append(a.files, entry.Name)
	}
	if l.hasEntries && len(a.files) == 0 {
		a.taken["name"], a.words.hasEntries = "holds a control's name", false
	}
	if g.seeds != nil || l.search.confirm != nil {
		a.taken["seed"] = "comes from the seeds"
	}
	for _, scenario := range g.scenarios {
		for _, column := range scenario.Columns {
			a.taken[column.Name] = "comes from the scenarios at " + scenario.String()
		}
	}
	a.words.parameters = slices.DeleteFunc(slices.Clone(l.parameters), func(p *parameter) bool { return a.taken[p.Name] == "" })
	if len(l.Plan.Controls) > 0 && len(g.declared) > 0 {
		l.noticef(l.keys.controls.Place, "an outside program chooses the parameters, so the controls run without any")
	}
	// A constant must have one text, whether it is given or filled in.
	return a, input.Visit(g.declared, func(_ int, leaf *axis) error {
		if leaf.varies() {
			return nil
		}
		node, err := input.ParseJSON(leaf.Place, leaf.Columns[0].Values[0])
		if err == nil && normalise(node) == nil {
			leaf.Columns[0].Values[0], err = node.JSON()
		}
		return err
	})
}
