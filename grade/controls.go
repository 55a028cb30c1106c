package grade

import "fmt"

// Surprise describes how a control, numbered from 0, has given the wrong result.
// It returns "" if it has not.
func (t *Tally) Surprise(control int) string {
	c := &t.plan.Controls[control]
	standing, each := t.Standing(t.plan.Candidates()+control), t.plan.TrialsEach()
	switch {
	case c.MustPass && standing.Passed+standing.Incomplete < each:
		return fmt.Sprintf("%s must pass, and passed %d of %d trials", c.Name, standing.Passed, each)
	case !c.MustPass && standing.Passed > 0:
		return fmt.Sprintf("%s must fail, and passed %d of %d trials", c.Name, standing.Passed, each)
	}
	return ""
}

// Surprises lists every control's [Tally.Surprise].
func (t *Tally) Surprises() []string {
	var all []string
	for control := range t.plan.Controls {
		if surprise := t.Surprise(control); surprise != "" {
			all = append(all, surprise)
		}
	}
	return all
}
