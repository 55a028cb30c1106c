package engine

import "strings"

// BareMark starts a bare script: one that runs other texts as they are, in a realm with all that the engine has.
// No program can be one, since a runtime's text comes first. For it an unhandled rejection is no error,
// and __fanseal has those of these that the engine can give:
//
//	global                      the realm's global object
//	script(name, text, parsed)  parses a global script, calls parsed if it is a function, runs the script and returns its value
//	source(name, text)          lets modules and import() find a text as "./name", or as JSON if they ask for that type
//	module(name, ended)         starts a source as a module. It calls ended() after it has run, or else
//	                            ended(step, thrown), where step is "parse", "link" or "run"
//	later(milliseconds, f)      calls f this long after the promise jobs, in place of any earlier f
//	realm()                     makes a realm, and returns an object with its global and script
//	detach(buffer)              detaches an ArrayBuffer
//	collect()                   collects garbage
//	undetectable()              returns an object like document.all, whose calls return null
const BareMark = `"bare realm";`

// Bare reports whether the job's script starts with [BareMark].
func (h *Host[V]) Bare() bool { return strings.HasPrefix(h.job.Code, BareMark) }

// Later asks for a call of a function, this long after the promise jobs.
func (h *Host[V]) Later(milliseconds int, function V) {
	h.Wait(milliseconds)
	h.later = function
}

// loopBare is [Host.loop] for a bare script.
func (h *Host[V]) loopBare(instance Instance[V]) (thrown V, ok bool) {
	thrown, ok = instance.Turn(func() (V, bool) { return instance.Eval(h.job.Code, scriptName) })
	for ok && h.alarm != nil {
		h.job.Sleep(*h.alarm)
		h.alarm = nil
		thrown, ok = instance.Turn(func() (V, bool) { return instance.Call(h.later, h.later) })
	}
	return thrown, ok
}
