package sessiontest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// allBytes has each byte once, from 0.
func allBytes() string {
	all := make([]byte, 256)
	for i := range all {
		all[i] = byte(i)
	}
	return string(all)
}

func arguments(c *caller) {
	for _, words := range [][]string{{"", "it's", "$(id) `id` $A", "*", `\`, "-n"}, {allBytes()[1:], "a\n\n"}} {
		c.prints(execing(append([]string{"printf", "%s|"}, words...)...), strings.Join(words, "|")+"|")
	}
	megabyte := slices.Repeat([]string{strings.Repeat("x'", 32<<10)}, 16)
	c.prints(fed(execing(append([]string{"sh", "-c", `cat; echo $# ${#9}`, "sh"}, megabyte...)...), "input "), "input 16 65536\n")
	c.ends(record.Request{Label: "only a name"}, record.EndOK)
}

func exitCodes(c *caller) {
	c.ends(writing("plain", "echo never"), record.EndOK)
	for code, request := range map[int]record.Request{
		7: script("exit 7"), 126: execing("./plain"), 127: execing("no-such-program"), 137: script("kill -KILL $$"), 143: script("kill -TERM $$"),
	} {
		c.exits(c.send(request, providers.Streams{}), code)
	}
	c.exits(c.send(execing("echo a; echo b"), providers.Streams{}), 127)
	c.exits(c.send(script("kill -KILL 0"), providers.Streams{}), 137)
}

func surroundings(c *caller) {
	request := script(`echo "$(pwd) $A $B"; mkdir -p sub`)
	request.Env = []string{"B=it's\na=call"}
	c.prints(request, c.Workdir+" sandbox it's\na=call\n")
	request = script("pwd")
	for folder, want := range map[string]string{"sub": c.Workdir + "/sub\n", "/tmp": "/tmp\n"} {
		request.Folder = folder
		c.prints(request, want)
	}
	request.Folder = "missing"
	c.refuses(request, providers.NotFolder)
}

func stdin(c *caller) {
	c.prints(execing("cat"), "")
	c.prints(fed(execing("cat"), allBytes()), allBytes())
	long := strings.Repeat(allBytes(), 32<<10)
	c.prints(fed(execing("wc", "-c"), long), fmt.Sprintln(len(long)))
	c.prints(fed(execing("echo", "unread"), long), "unread\n")
}

func lastingLimits(c *caller) {
	c.prints(script("(while sleep 0.05; do echo noise && touch alive; done) & echo $! >stays"), "")
	slow := script("sleep 1000 & echo $! >child; sleep 1000")
	slow.TimeoutMS = 300
	c.ends(slow, record.EndTimeout)
	c.prints(script(`while [ -s child ] && grep -q '^State:.[^Z]' /proc/$(cat child)/status; do sleep 0.05; done
		rm -f alive; until [ -e alive ]; do sleep 0.05; done; kill $(cat stays)`), "")

	stdout := newWatcher()
	flood := c.receive(c.send(execing("yes"), providers.Streams{Stdout: stdout}), record.EndOutputLimit).Result.Last()
	if len(flood.Stdout) != outputBytes || stdout.String() != string(flood.Stdout) {
		c.Errorf("the result has %d bytes and the stream had %d", len(flood.Stdout), len(stdout.String()))
	}
}

func overlap(c *caller) {
	// Each waits for all the others.
	const count = 4
	var replies []<-chan reply
	for i := range count {
		text := fmt.Sprintf("touch met%d; until set -- met* && [ $# = %d ]; do sleep 0.05; done; exit 1%[1]d", i, count)
		replies = append(replies, c.send(script(text), providers.Streams{}))
	}
	for i, replied := range replies {
		c.exits(replied, 10+i)
	}
}

func started(c *caller) {
	stdout, stderr := newWatcher(), newWatcher()
	c.receive(c.send(acting(record.ActionStart, "p", "sh", "-c", "printf ready >&2; cat; exit 3"), providers.Streams{Stdout: stdout, Stderr: stderr}), record.EndOK)
	c.sees(stderr, "ready")
	c.refuses(acting(record.ActionStart, "p", "true"), "already")
	c.ends(fed(acting(record.ActionInput, "p"), "one"), record.EndOK)
	c.sees(stdout, "one")
	waited := c.send(acting(record.ActionWait, "p"), providers.Streams{})
	c.ends(fed(acting(record.ActionInput, "p"), allBytes()), record.EndOK)
	c.ends(acting(record.ActionEndInput, "p"), record.EndOK)
	if last := c.receive(waited, record.EndExit).Result.Last(); last.ExitCode != 3 || string(last.Stdout) != "one"+allBytes() || last.Stderr != "ready" || stdout.String() != string(last.Stdout) {
		c.Errorf("got %+v after the stream %q", last, stdout)
	}
	for _, action := range []record.Action{record.ActionInput, record.ActionEndInput, record.ActionTerminate, record.ActionKill, record.ActionWait} {
		c.refuses(acting(action, "p"), providers.NoProcess)
	}
}

func stopped(c *caller) {
	stop := make(chan struct{})
	replied := c.running(stop)
	close(stop)
	c.exits(replied, 137)

	for action, code := range map[record.Action]int{record.ActionTerminate: 143, record.ActionKill: 137} {
		c.ends(acting(record.ActionStart, "p", "sleep", "1000"), record.EndOK)
		c.ends(acting(action, "p"), record.EndOK)
		c.exits(c.send(acting(record.ActionWait, "p"), providers.Streams{}), code)
	}
	// This one leaves the group in which it was started.
	stdout := newWatcher()
	c.receive(c.send(acting(record.ActionStart, "p", "setsid", "sh", "-c", "trap 'exit 5' TERM; echo set; sleep 1000 & wait"), providers.Streams{Stdout: stdout}), record.EndOK)
	c.sees(stdout, "set\n")
	c.ends(acting(record.ActionTerminate, "p"), record.EndOK)
	c.exits(c.send(acting(record.ActionWait, "p"), providers.Streams{}), 5)

	c.ends(acting(record.ActionStart, "deaf", "sleep", "1000"), record.EndOK)
	input, wait := fed(acting(record.ActionInput, "deaf"), strings.Repeat("x", 64<<20)), acting(record.ActionWait, "deaf")
	input.TimeoutMS, wait.TimeoutMS = 100, 1
	c.refuses(input, "all of it")
	c.ends(acting(record.ActionEndInput, "deaf"), record.EndOK)
	c.refuses(fed(acting(record.ActionInput, "deaf"), "x"), providers.NoProcess)
	c.ends(wait, record.EndTimeout)
}

func lost(c *caller) {
	if c.Kill == nil {
		c.Skip("the test cannot end this room's sandboxes")
	}
	instance := c.open()
	c.ends(acting(record.ActionStart, "p", "sleep", "1000"), record.EndOK)
	waited, ran := c.send(acting(record.ActionWait, "p"), providers.Streams{}), c.running(nil)
	c.Kill(instance)
	c.faults(ran)
	c.faults(waited)
	c.faults(c.send(execing("true"), providers.Streams{}))
}

func closed(c *caller) {
	c.open()
	c.prints(execing("ls", "-A"), "")
	ran := c.running(nil)
	if err := c.session.Close(); err != nil {
		c.Error(err)
	}
	c.faults(ran)
}

func otherImage(c *caller) {
	if c.room.Traits().Engines[record.System] != "" {
		c.Skip("the room starts other images")
	}
	c.openEmpty()
	if kind := c.faults(c.send(record.Request{Sandbox: &record.Sandbox{Image: "fanseal.test/other"}}, providers.Streams{})); kind != providers.Declined {
		c.Errorf("want it declined, got a %s fault", kind)
	}
}
