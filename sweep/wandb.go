package sweep

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/sweep/plan"
)

// isWandb tells a Weights & Biases sweep by the keys that ours lack.
func isWandb(root *input.Node) bool {
	return cmp.Or(root.Get("method"), root.Get("run_cap"), root.Get("job")) != nil
}

// unused returns fields that only say why they have no effect.
func (l *loader) unused(why string, keys ...string) (fields []input.Field) {
	for _, key := range keys {
		fields = append(fields, input.Field{Key: key, Read: func(node *input.Node) error {
			l.noticef(node.Place, "%s is not used: %s", key, why)
			return nil
		}})
	}
	return fields
}

// wandbFields are the keys that only W&B has.
func (l *loader) wandbFields() []input.Field {
	return slices.Concat(
		[]input.Field{
			{Key: "method", Read: func(node *input.Node) error {
				err := l.readWandbMethod(node)
				l.search.misread = l.search.misread || err != nil
				return err
			}},
			input.Into("run_cap", &l.search.count, input.Whole(1, mostSampled)),
		},
		l.unused("every run goes to its end; to spend less on poor candidates, add seeds and search.halving", "early_terminate"),
		l.unused("nothing is sent to W&B", "entity", "project", "description", "apiVersion", "kind"),
		l.unused("fanseal starts the runs itself, in its rooms", "controller", "scheduler", "job", "image_uri"),
		l.unused("one number ranks the candidates; name it with metric", "metrics"),
	)
}

func (l *loader) readWandbMethod(node *input.Node) error {
	if node.Text == string(plan.Halton) {
		return node.Errorf("method at the top makes this a W&B file, which has no halton; move it under search")
	}
	method, err := input.OneOf("grid", "random", "bayes", "custom")(node)
	switch {
	case err != nil:
		return err
	case l.isDriven() && method != "bayes":
		l.noticef(node.Place, "method is not used, since an outside program chooses the candidates")
	case l.isDriven():
	case method == "bayes":
		return node.Errorf("bayes needs an optimiser; run python -m fanseal.optuna %s, or change the method to random", node.File)
	case method == "custom":
		return node.Errorf("a custom method needs a program to choose the candidates; connect yours to enqueue -drive, or change the method to random")
	case method == "random":
		l.search.method = plan.Random
		if l.root.Get("run_cap") == nil {
			l.noticef(node.Place, "W&B would search without end, and fanseal draws %d candidates; set the number with run_cap", defaultSample)
		}
	}
	return nil
}

// translateWandb rewrites what W&B means differently by a key that we have too.
func (l *loader) translateWandb() error {
	if parameters := l.root.Get("parameters"); parameters != nil {
		asYAML11(parameters)
	}
	if job := cmp.Or(l.root.Get("job"), l.root.Get("image_uri")); job != nil && l.root.Get("program") == nil {
		return job.Errorf("%s names code that W&B Launch keeps, which fanseal cannot fetch; put the script beside this file, and add program: train.py", job.Key)
	}
	if l.root.Get("method") == nil {
		stray := cmp.Or(l.root.Get("run_cap"), l.root.Get("job"))
		return stray.Errorf("%s belongs to a W&B file, which needs a method; add method: random, or remove %[1]s", stray.Key)
	}
	search := l.root.Get("search")
	if twice := cmp.Or(search.Get("method"), search.Get("candidates")); twice != nil && !l.isDriven() {
		return twice.Errorf("in a W&B file, method and run_cap choose the candidates; remove search.%s", twice.Key)
	}
	return l.translateCommand()
}

var (
	yaml11Booleans = map[string]string{
		"yes": "true", "Yes": "true", "YES": "true", "on": "true", "On": "true", "ON": "true",
		"no": "false", "No": "false", "NO": "false", "off": "false", "Off": "false", "OFF": "false",
	}
	groupedDigits = regexp.MustCompile(`^[-+]?[1-9][0-9_]*(\.[0-9_]*)?$`)
)

// asYAML11 gives yes, off and 1_000 the types that they have in W&B, which reads YAML 1.1.
func asYAML11(node *input.Node) {
	switch plain := node.Plain && node.Kind == input.String; {
	case plain && yaml11Booleans[node.Text] != "":
		node.Kind, node.Text = input.Bool, yaml11Booleans[node.Text]
	case plain && groupedDigits.MatchString(node.Text):
		node.Kind, node.Text = input.Number, strings.ReplaceAll(node.Text, "_", "")
	}
	for _, item := range node.Items {
		asYAML11(item)
	}
}
