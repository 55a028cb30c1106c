package sweep

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*`)
	secretName   = regexp.MustCompile(`(?i)PASS(WORD|WD|PHRASE)$|(^|_)(SECRET|TOKEN)$|(API|ACCESS|PRIVATE|SECRET|AUTH|LICENSE)_?KEY$`)
	// A tokenizer's special tokens are no secret.
	textToken   = regexp.MustCompile(`(?i)(^|_)(BOS|EOS|PAD|UNK|SEP|CLS|MASK|START|STOP|END)_TOKEN$`)
	threadCount = regexp.MustCompile(`^((OMP|OPENBLAS|GOTO|MKL|BLIS)_NUM|VECLIB_MAXIMUM)_THREADS$`)
	shellUse    = regexp.MustCompile(`\$[A-Z_]{2,}\b`)
)

// readEnv reads the variables into l.env, sorted by name. No message shows a value, which may be a secret.
func (l *loader) readEnv(node *input.Node) error {
	const most = 1000
	if l.keys.env = node; node.Kind != input.Map || len(node.Items) > most {
		return node.Errorf("env is a map of at most %d variables; write it as env: {NAME: value}", most)
	}
	return input.Visit(slices.SortedFunc(slices.Values(node.Items), func(a, b *input.Node) int { return strings.Compare(a.Key, b.Key) }), func(_ int, item *input.Node) error {
		name := variableName.FindString(item.Key)
		shown := input.Shorten(name)
		switch {
		case secretName.MatchString(name) && !textToken.MatchString(name):
			return item.Errorf("%s looks like a secret, and env is stored in the bundle for all to read; remove it, or rename it if it is none", shown)
		case name == "" || name != item.Key:
			return item.Errorf("a variable's name has only letters, digits and _, and starts with no digit; write NAME: value, with a space after the colon")
		case strings.HasPrefix(name, "FANSEAL_"):
			return item.Errorf("names such as %s are kept for fanseal; rename it", shown)
		case item.Kind == input.List || item.Kind == input.Map || item.Kind == input.Null:
			return item.Errorf(`%s needs one value; write a number or text, in quotes if it holds a bracket, or "" for an empty one`, shown)
		case shellUse.MatchString(item.Text):
			l.noticef(item.Place, "no shell reads %s, so its $ stays as it is; write the value out", shown)
		}
		if err := checkWord(item); err != nil {
			return err
		}
		l.env = append(l.env, wordAt(item, item.Text))
		return nil
	})
}

// variables returns the NAME=VALUE pairs. A count of threads also replaces each that a sandbox sets by itself.
func (l *loader) variables() (pairs []string) {
	var threads *input.Node
	for _, variable := range l.env {
		pairs = append(pairs, variable.Key+"="+variable.Text)
		if threadCount.MatchString(variable.Key) && (threads == nil || variable.Key == "OMP_NUM_THREADS") {
			threads = variable
		}
	}
	for _, pair := range guest.Lookup(record.Python).Env {
		if name, _, _ := strings.Cut(pair, "="); threads != nil && threadCount.MatchString(name) && l.keys.env.Get(name) == nil {
			pairs = append(pairs, name+"="+threads.Text)
		}
	}
	return pairs
}
