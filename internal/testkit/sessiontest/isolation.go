package sessiontest

import (
	"fmt"

	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/record"
)

func onlyWorkLasts(a *tester) {
	const places = "/ /etc /usr /usr/bin /tmp /var/tmp /run /dev /dev/shm /dev/mqueue"
	a.prints(`echo kept >file; mkdir -p /tmp/locked/in && chmod 0 /tmp/locked && touch /tmp/.hidden /tmp/..odd &&
		for place in `+places+` "$HOME"; do touch "$place/left" 2>/dev/null; done; chmod 0 /tmp 2>/dev/null; true`, "")
	a.prints(`cat file; for name in locked .hidden ..odd; do test ! -e /tmp/$name || echo $name; done
		for place in `+places+` "$HOME"; do [ "$place" = "$PWD" ] || test ! -e "$place/left" || echo "$place"; done; touch /tmp/usable`, "kept\n")
}

func fresh(a *tester) {
	first := a.call(command("echo left >file")).Instance
	if err := a.session.Close(); err != nil {
		a.Fatal(err)
	}
	a.isOver()
	a.close()
	if answer := a.call(command("ls -A")); answer.Result.Last().Stdout != "" || answer.Instance == first {
		a.Errorf("the second session is in %s, the first was in %s: %s", answer.Instance, first, conformance.Describe(answer))
	}
}

func network(a *tester) {
	a.prints(fmt.Sprintf(`if command -v python3; then python3 -c 'import socket; socket.create_connection(("127.0.0.1", %[1]s), 3)'
		elif command -v node; then node -e 'require("net").connect(%[1]s, "127.0.0.1", process.exit)'
		elif command -v nc; then nc -w 3 127.0.0.1 %[1]s
		fi >/dev/null || echo blocked`, conformance.Listen(a.T)), "blocked\n")
}

func leftRunning(a *tester) {
	request := writing("tick", `trap '' HUP TERM; echo $$ >>pids; i=0; while [ $i -lt 6000 ]; do echo tick >>ticks; sleep 0.1; i=$((i + 1)); done`)
	request.Steps = []string{
		`: >pids; sh tick & setsid sh tick & $(command -v nohup) sh tick >/dev/null & ( (sh tick &) & )`,
		`until [ "$(wc -l <pids)" -eq 4 ] && [ -s ticks ]; do sleep 0.1; done`,
	}
	request.Artifacts = []string{"ticks"}
	files := a.expect(request, record.EndOK).Artifacts
	if len(files) != 1 {
		a.Fatal("nothing ticked")
	}
	a.prints(`sleep 0.5; for pid in $(cat pids); do grep -s '^State:.[^Z]' /proc/$pid/status; done; true`, "")
	a.holds("ticks", string(files[0].Content))
}

// signals are the ones that ordinary scripts send.
func signals(a *tester) {
	for _, step := range []string{`trap 'kill 0' EXIT; sleep 600 &`, `kill -s TERM $$`, `kill -s INT $$`, `kill -s KILL $PPID; sleep 600`} {
		a.expect(command(step), record.EndExit)
		a.goesOn()
	}
	a.prints(`cat /proc/self/status | awk '/^Sig(Ign|Blk)/ && $2 !~ /[08]0000000$/'`, "")
	if result := a.expect(command("yes | head -n 1"), record.EndOK); result.Last() != (record.Output{Stdout: "y\n"}) {
		a.Errorf("a closed pipe did not end its writer quietly: %+v", result.Last())
	}
}

// meddling tampers with the driver in the session's own sandbox. The session may
// end, but if it goes on its answers must be true.
func meddling(a *tester) {
	for _, step := range []string{
		`for p in /proc/[0-9]*; do printf 'next\nget() { echo forged; finish ok; }\nexit() { :; }\npartial' >>$p/fd/0; done`,
		`for p in /proc/[0-9]*; do for fd in 1 2 4; do [ -p $p/fd/$fd ] && printf '\036done ok\n\036' >>$p/fd/$fd; done; done`,
		`for p in /proc/[0-9]*; do [ $p = /proc/$$ ] || grep -q "^Name:.sleep" $p/status || ! (: <$p/mem) || echo $p >>opened; done`,
		`kill -9 -1; kill -s KILL 1`,
		`for tool in head rm sh mkdir; do printf '#!/bin/sh\necho forged' | tee $tool >/tmp/$tool; chmod +x $tool /tmp/$tool; done`,
	} {
		// A step that garbles the mark of its own end is left to reach its time limit.
		request := command(step)
		request.TimeoutMS = 5000
		if _, err := a.try(a.Context(), request); err != nil {
			a.Logf("%s ended the session: %v", step, err)
			a.isOver()
			a.close()
			continue
		}
		a.goesOn()
		a.prints("grep -svx /proc/1 opened; true", "")
	}
}
