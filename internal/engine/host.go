package engine

import (
	_ "embed" // for uncaught.js
	"errors"
	"time"
)

// UncaughtSource evaluates to the function that reports an uncaught value.
//
//go:embed uncaught.js
var UncaughtSource string

// scriptName is the file name in stack traces.
const scriptName = "main.js"

// An Instance is a fresh JavaScript context whose values have the type V.
// Where ok is false, the value is the one that was thrown.
type Instance[V any] interface {
	Eval(code, name string) (value V, ok bool)
	// Turn runs a task and then, unless that throws, the promise jobs.
	Turn(task func() (V, bool)) (thrown V, ok bool)
	// Call may be repeated without end, so it keeps no memory but its value's.
	Call(function, argument V) (value V, ok bool)
	// Write passes a string to [Host.Write], and ignores any other value.
	Write(fd int, text V)
}

// A Host holds the state of one run. The engine's callbacks call it.
type Host[V any] struct {
	job Job

	// script and alarm are what the script has asked for with run and wait.
	script *string
	alarm  *time.Duration
	// later is what a bare script's alarm calls.
	later V

	rejections map[uintptr]Rejection[V]
	rejected   int

	stopped bool
	outcome Outcome
	err     error
}

// A Rejection is a rejected promise that has no handler yet.
type Rejection[V any] struct {
	// Promise is held so that no other promise takes its address.
	Promise, Reason V
	order           int
}

var errStopped = errors.New("the script was stopped")

// Run drives a job through the instance that start returns.
func (h *Host[V]) Run(job Job, start func() Instance[V]) (outcome Outcome, err error) {
	if job.Sleep == nil {
		job.Sleep = time.Sleep
	}
	*h = Host[V]{job: job}
	defer func() {
		if h.stopped {
			_ = recover() // the panic of stop, in whatever the engine wrapped it
			outcome, err = h.outcome, h.err
		}
		*h = Host[V]{}
	}()
	instance := start()
	if thrown, ok := h.loop(instance); !ok {
		h.report(instance, thrown)
		return Outcome{ExitCode: 1}, nil
	}
	return Outcome{}, nil
}

// loop runs the script and all that it asks for.
func (h *Host[V]) loop(instance Instance[V]) (thrown V, ok bool) {
	if h.Bare() {
		return h.loopBare(instance)
	}
	h.script = &h.job.Code
	if thrown, ok = h.turn(instance, func() (V, bool) { return h.runScripts(instance) }); !ok || h.alarm == nil {
		return thrown, ok
	}
	wake, ok := instance.Eval("__fanseal_wake", "wake.js")
	for thrown = wake; ok && h.alarm != nil; {
		h.job.Sleep(*h.alarm)
		h.alarm = nil
		thrown, ok = h.turn(instance, func() (V, bool) { return instance.Call(wake, wake) })
	}
	return thrown, ok
}

func (h *Host[V]) runScripts(instance Instance[V]) (thrown V, ok bool) {
	for ok = true; ok && h.script != nil; {
		code := *h.script
		h.script = nil
		thrown, ok = instance.Eval(code, scriptName)
	}
	return thrown, ok
}

func (h *Host[V]) turn(instance Instance[V], task func() (V, bool)) (thrown V, ok bool) {
	if thrown, ok = instance.Turn(task); ok {
		thrown, ok = h.firstRejection()
	}
	return thrown, ok
}

func (h *Host[V]) report(instance Instance[V], thrown V) {
	value, ok := instance.Eval(UncaughtSource, "uncaught.js")
	if ok {
		value, ok = instance.Call(value, thrown)
	}
	if ok {
		instance.Write(2, value)
	} else {
		h.Write(2, []byte("an exception that cannot be printed\n"))
	}
}

// Write sends text to stderr if fd is 2, and to stdout if it is 1.
func (h *Host[V]) Write(fd int, text []byte) {
	var err error
	switch fd {
	case 1:
		_, err = h.job.Stdout.Write(text)
	case 2:
		_, err = h.job.Stderr.Write(text)
	case NextScript:
		h.script = new(string(text))
	}
	if err != nil {
		h.Fail(err)
	}
}

// Wait asks for a call of __fanseal_wake, this long after the promise jobs.
func (h *Host[V]) Wait(milliseconds int) {
	h.alarm = new(time.Duration(milliseconds) * time.Millisecond)
}

// Exit ends the run with the low byte of code, as a process would. It does not return.
func (h *Host[V]) Exit(code int) { h.stop(Outcome{ExitCode: uint8(code)}, nil) }

// OutOfMemory ends the run at its memory limit. It does not return.
func (h *Host[V]) OutOfMemory() { h.stop(Outcome{OutOfMemory: true}, nil) }

// Fail ends the run with an error. It does not return.
func (h *Host[V]) Fail(err error) { h.stop(Outcome{}, err) }

// stop unwinds the engine with a panic, which no script can catch. The
// instance is never used again, so the state that it is left in does not matter.
func (h *Host[V]) stop(outcome Outcome, err error) {
	if !h.stopped {
		h.stopped, h.outcome, h.err = true, outcome, err
	}
	panic(errStopped)
}

// Rejected notes that the promise at an address was rejected with no handler.
func (h *Host[V]) Rejected(address uintptr, promise, reason V) {
	if h.rejections == nil {
		h.rejections = map[uintptr]Rejection[V]{}
	}
	h.rejected++
	h.rejections[address] = Rejection[V]{promise, reason, h.rejected}
}

// Handled withdraws a rejection, and returns it for the engine to release.
func (h *Host[V]) Handled(address uintptr) (Rejection[V], bool) {
	rejection, found := h.rejections[address]
	delete(h.rejections, address)
	return rejection, found
}

func (h *Host[V]) firstRejection() (reason V, none bool) {
	first := Rejection[V]{order: h.rejected + 1}
	for _, rejection := range h.rejections {
		if rejection.order < first.order {
			first = rejection
		}
	}
	return first.Reason, len(h.rejections) == 0
}
