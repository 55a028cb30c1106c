package record

// An Action is the one step of a call that has an Argv or a Process, in a session with [Processes] or [System].
type Action string

// The actions. All but the first name their process, which is the session's until a wait for it has returned.
const (
	// ActionExec runs Argv to its end. What it leaves running stays.
	ActionExec Action = "exec"
	// ActionStart starts Argv with its input open, and returns at once.
	ActionStart Action = "start"
	// ActionInput sends the file at [StdinPath] to the process, and ActionEndInput closes its input.
	ActionInput    Action = "input"
	ActionEndInput Action = "end_input"
	// ActionTerminate and ActionKill signal the process's group.
	ActionTerminate Action = "terminate"
	ActionKill      Action = "kill"
	// ActionWait returns when the process has ended, with its exit code and all its output. At the time limit it kills it.
	ActionWait Action = "wait"
)

// StdinPath is the path of the request's file that is a process's input. It is not written.
const StdinPath = "/dev/stdin"

// Action returns what a session's call does with a process, or "" if its steps are commands for sh.
func (r *Request) Action() Action {
	if len(r.Steps) != 1 || len(r.Argv) == 0 && r.Process == "" {
		return ""
	}
	return Action(r.Steps[0])
}
