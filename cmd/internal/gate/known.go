package gate

import (
	"slices"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/problems"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Known is a mismatch, or a suite's trial that can no longer run, that somebody has looked into and accepted.
type Known struct {
	// source is its file and line.
	source string
	// It covers the trials that have all these params, and this cause if that is set.
	params plan.Params
	cause  grade.Cause
	// rooms are those that may stand apart from the rest. They may be nil.
	rooms  []string
	reason string
	// pattern is the name or the problem among params, by which a suite's trials are matched.
	pattern string
}

// LoadKnown reads a file of accepted differences:
//
//	known:
//	  - params: {name: sort.js}
//	    cause: engine
//	    rooms: [goja]
//	    reason: The comparator is inconsistent, so the order is up to the engine.
func LoadKnown(path string) ([]Known, error) {
	root, _, err := input.Load(path)
	if err != nil {
		return nil, err
	}
	var list *input.Node
	if err := root.Fields(input.Keep("known", &list)); err != nil {
		return nil, err
	}
	if list == nil || list.Kind == input.Null || list.Kind == input.List && len(list.Items) == 0 {
		return nil, nil
	}
	return input.Each(readKnown)(list)
}

func readKnown(node *input.Node) (Known, error) {
	known := Known{source: node.String()}
	err := node.Fields(
		input.Into("params", &known.params, readParams),
		input.Into("cause", &known.cause, input.OneOf(
			grade.CauseEngine, grade.CauseLimit, grade.CauseNondeterministic, grade.CauseRoom, grade.CauseUnknown, grade.CauseUnsupported)),
		input.Into("rooms", &known.rooms, input.Each(input.RoomName)),
		input.Into("reason", &known.reason, input.Word),
	)
	if err == nil && (known.params == nil || known.reason == "") {
		err = node.Errorf("an accepted difference needs params and a reason, as in {params: {name: sort.js}, reason: why}")
	}
	for _, key := range []string{"name", "problem"} {
		if value := node.Get("params").Get(key); value != nil && value.Kind == input.String {
			known.pattern = value.Text
		}
	}
	return known, err
}

func readParams(node *input.Node) (plan.Params, error) {
	if node.Kind != input.Map || len(node.Items) == 0 {
		return nil, node.Want("a map of at least one parameter, such as {name: sort.js}")
	}
	params := make(plan.Params, len(node.Items))
	for i, item := range node.Items {
		value, err := item.JSON()
		if err != nil {
			return nil, err
		}
		params[i] = plan.Param{Name: item.Key, Value: value}
	}
	return params, nil
}

// covers reports whether the entry is about a trial. A file's path serves as its name too.
func (k *Known) covers(p *plan.Plan, trial int, cause grade.Cause) bool {
	var params plan.Params
	switch file := p.Entry(p.CandidateOf(trial)); {
	case p.Suite != nil && k.pattern != "" && k.pattern != file.Name:
		if !problems.Match(k.pattern, p.Problem(trial).Name) {
			return false
		}
		pattern := string(record.AppendQuoted(nil, k.pattern))
		params = plan.Params{{Name: "name", Value: pattern}, {Name: "problem", Value: pattern}}
	case file != nil:
		params = plan.Params{{Name: "name", Value: string(record.AppendQuoted(nil, place(file)))}}
	}
	params = append(params, p.Params(trial)...)
	lacks := func(wanted plan.Param) bool {
		return !slices.ContainsFunc(params, func(has plan.Param) bool {
			return has.Name == wanted.Name && plainValue(has.Value) == plainValue(wanted.Value)
		})
	}
	return (k.cause == "" || k.cause == cause) && !slices.ContainsFunc(k.params, lacks)
}
