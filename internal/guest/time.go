package guest

import "time"

// LongestWall is the most that a run with this time limit may take by the clock, in a room that
// costs nothing. A run that a busy machine holds up for longer is the room's fault.
func LongestWall(limit time.Duration) time.Duration { return 30*limit + time.Minute }

// KeptTime is how long a sandbox that serves several runs goes on taking new ones.
const KeptTime = time.Minute
