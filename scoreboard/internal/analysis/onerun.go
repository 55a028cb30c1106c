package analysis

import (
	"math"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/record"
)

// CallOf describes one run by itself, without its files. Its excerpts have keepBytes each.
func CallOf(b *bundle.Bundle, run *bundle.Run, keepBytes int) *Call {
	if run.Answer != nil && len(run.Answer.Artifacts) > 0 {
		bare, answer := *run, *run.Answer
		bare.Answer, answer.Artifacts, run = &answer, nil, &bare
	}
	t := Trial{Number: run.Trial, bundle: b, keepBytes: keepBytes, keepCalls: math.MaxInt}
	return t.newCall(run)
}

// ExcerptOf keeps the start and the end of a text, with keepBytes between them.
func ExcerptOf(text record.Bytes, keepBytes int) Excerpt { return newExcerpt("", text, keepBytes) }
