package guest

import (
	"slices"

	"github.com/fanseal/fanseal/sweep/plan"
)

// WantsNode reports whether some of a plan's candidates need node, though its program does not.
func WantsNode(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Entries, func(e plan.Entry) bool { return e.WantsNode }) ||
		slices.ContainsFunc(p.Controls, func(c plan.Control) bool { return c.WantsNode })
}
