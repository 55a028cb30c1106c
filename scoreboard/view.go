package scoreboard

import (
	"context"
	"html/template"
	"strings"

	"github.com/fanseal/fanseal/bundle"
)

var pageFuncs = template.FuncMap{"count": count}

type view struct{ Stamp, Name, Summary string }

func newView(ctx context.Context, b *bundle.Bundle, options Options) (*view, error) {
	var summary strings.Builder
	if err := Summary(&summary, b); err != nil {
		return nil, err
	}
	return &view{Stamp: stamp(options), Name: short(b.Plan.Name), Summary: summary.String()}, ctx.Err()
}
