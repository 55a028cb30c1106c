// Package goja embeds the goja engine. Its values live on Go's heap, so it
// ignores a job's memory limit: bound the process instead.
package goja

import (
	"bytes"
	"errors"
	"reflect"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/fanseal/fanseal/internal/engine"
)

type machine struct {
	host engine.Host[goja.Value]
	vm   *goja.Runtime
	// outer is a JavaScript function that calls its argument, so that goja sees that call as nested.
	outer        goja.Callable
	outerProgram *goja.Program
}

// New returns the engine.
func New() (engine.Engine, error) {
	program, err := goja.Compile("host", "f => f()", false)
	return &machine{outerProgram: program}, err
}

func (*machine) Identity() string   { return engine.ModuleIdentity("github.com/dop251/goja") }
func (*machine) BoundsMemory() bool { return false }
func (*machine) Close() error       { return nil }

func (m *machine) Run(job engine.Job) (engine.Outcome, error) {
	defer func() { m.vm, m.outer = nil, nil }()
	return m.host.Run(job, m.start)
}

func (m *machine) start() engine.Instance[goja.Value] {
	m.vm = goja.New()
	// Otherwise a sourceMappingURL comment opens a file of the host.
	m.vm.SetParserOptions(parser.WithDisableSourceMaps)
	m.vm.SetMaxCallStackSize(engine.MaxCallDepth)
	m.vm.SetPromiseRejectionTracker(m.track)
	object := m.vm.NewObject()
	outer, err := m.vm.RunProgram(m.outerProgram)
	m.outer, _ = goja.AssertFunction(outer)
	err = errors.Join(err, object.Set("write", m.write), object.Set("exit", m.exit),
		object.Set("run", m.run), object.Set("wait", m.wait),
		object.Set("math", m.vm.NewDynamicObject(portableMath{m.vm})), m.vm.Set(engine.HostName, object))
	if m.host.Bare() {
		err = errors.Join(err, m.equipBare(object))
	}
	if err != nil {
		m.host.Fail(err)
	}
	return m
}

func (m *machine) write(call goja.FunctionCall) goja.Value {
	m.Write(integer(call.Argument(0)), call.Argument(1))
	return goja.Undefined()
}

func (m *machine) run(call goja.FunctionCall) goja.Value {
	m.Write(engine.NextScript, call.Argument(0))
	return goja.Undefined()
}

func (m *machine) wait(call goja.FunctionCall) goja.Value {
	m.host.Wait(integer(call.Argument(0)))
	return goja.Undefined()
}

func (m *machine) exit(call goja.FunctionCall) goja.Value {
	// goja closes open iterators as it unwinds, which would run more of the script.
	m.vm.Interrupt(nil)
	m.host.Exit(integer(call.Argument(0)))
	return nil
}

func integer(value goja.Value) int {
	if !goja.IsNumber(value) {
		return 0
	}
	return int(value.ToInteger())
}

func (m *machine) track(promise *goja.Promise, operation goja.PromiseRejectionOperation) {
	address := reflect.ValueOf(promise).Pointer()
	if operation == goja.PromiseRejectionReject {
		m.host.Rejected(address, m.vm.ToValue(promise), promise.Result())
	} else {
		m.host.Handled(address)
	}
}

func (m *machine) Eval(code, name string) (goja.Value, bool) {
	return m.valueOrThrown(m.vm.RunScript(name, code))
}

func (m *machine) Call(function, argument goja.Value) (goja.Value, bool) {
	call, isFunction := goja.AssertFunction(function)
	if !isFunction {
		return m.vm.NewTypeError("not a function"), false
	}
	return m.valueOrThrown(call(goja.Undefined(), argument))
}

func (m *machine) Turn(task func() (goja.Value, bool)) (goja.Value, bool) { return m.enter(task) }

// enter wraps the task in an outermost call, at whose end goja runs the promise jobs. It
// aborts that call if the task throws: goja would run them even then, as no other engine does.
// Its name is in every error's stack, and so in stored outputs that must replay.
func (m *machine) enter(task func() (goja.Value, bool)) (goja.Value, bool) {
	thrown, ok := goja.Undefined(), true
	_, err := m.outer(goja.Undefined(), m.vm.ToValue(func(goja.FunctionCall) goja.Value {
		if thrown, ok = task(); !ok {
			panic(new(goja.InterruptedError))
		}
		return goja.Undefined()
	}))
	if !ok {
		return thrown, false
	}
	return m.valueOrThrown(thrown, err)
}

func (m *machine) Write(fd int, text goja.Value) {
	if goja.IsString(text) {
		m.host.Write(fd, []byte(text.String()))
	}
}

// valueOrThrown turns goja's error into the value that was thrown.
func (m *machine) valueOrThrown(value goja.Value, err error) (goja.Value, bool) {
	if err == nil {
		return value, true
	}
	if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return m.rangeError(overflow), false
	}
	exception, ok := errors.AsType[*goja.Exception](err)
	if !ok {
		m.host.Fail(err)
	}
	return exception.Value(), false
}

// rangeError makes the exception that other engines throw at a stack overflow.
func (m *machine) rangeError(overflow *goja.StackOverflowError) goja.Value {
	const message, shownFrames = "Maximum call stack size exceeded", 10
	stack := bytes.NewBufferString("RangeError: " + message + "\n")
	frames := overflow.Stack()
	for _, frame := range frames[:min(len(frames), shownFrames)] {
		stack.WriteString("\tat ")
		frame.Write(stack)
		stack.WriteByte('\n')
	}
	object, err := m.vm.New(m.vm.Get("RangeError"), m.vm.ToValue(message))
	if err != nil || object.Set("stack", stack.String()) != nil {
		return m.vm.ToValue(stack.String()) // the script has replaced RangeError
	}
	return object
}
