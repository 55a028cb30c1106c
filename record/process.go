package record

// An Action is the one step of a call that has an Argv or a Process, in a session with [Processes] or [System].
type Action string

// The actions. All but the first name their process, which is the session's until a wait for it has returned.
const (
	// Exec runs Argv to its end. What it leaves running stays.
	Exec Action = "exec"
	// Start starts Argv with its input open, and returns at once.
	Start Action = "start"
	// Input sends the call's [Stdin] to the process, and EndInput closes its input.
	Input    Action = "input"
	EndInput Action = "end_input"
	// Terminate and Kill signal the process's group.
	Terminate Action = "terminate"
	Kill      Action = "kill"
	// Wait returns when the process has ended, with its exit code and all its output. At the time limit it kills it.
	Wait Action = "wait"
)

// Stdin is the path of the request's file that is a process's input. It is not written.
const Stdin = "/dev/stdin"

// Action returns what a session's call does with a process, or "" if its steps are commands for sh.
func (r *Request) Action() Action {
	if len(r.Steps) != 1 || len(r.Argv) == 0 && r.Process == "" {
		return ""
	}
	return Action(r.Steps[0])
}
