package guest

import (
	"time"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// LongestWall is the most that a run with this time limit may take by the clock, in a room that
// costs nothing. A run that a busy machine holds up for longer is the room's fault.
func LongestWall(limit time.Duration) time.Duration { return 30*limit + time.Minute }

// KeptTime is how long a sandbox that serves several runs goes on taking new ones.
const KeptTime = time.Minute

// SmokeTime is the highest time limit of a sandbox in a room's smoke test.
const SmokeTime = 40 * time.Second

// SandboxTime is the longest that a stage may use one paid sandbox, which may serve several runs.
func SandboxTime(p *plan.Plan, stage record.Stage) time.Duration {
	if p.Fresh == plan.FreshProgram {
		return p.TimeLimit(stage) + KeptTime
	}
	return p.TimeLimit(stage)
}
