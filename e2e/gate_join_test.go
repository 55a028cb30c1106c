//go:build unix

package e2e_test

import (
	"os"
	"slices"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/bundletest"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
)

// madeUpNight writes a format 1 bundle of the user's sweep, in which the odd rooms give an answer of their own.
func (u user) madeUpNight(rooms []record.Room, odd ...string) string {
	u.TB.Helper()
	loaded, err := sweep.LoadFormat1(u.Path("sweep.yaml"))
	u.must(err)
	_, dir := bundletest.Write(u.TB, bundletest.Batch{Plan: loaded.Plan, Rooms: rooms, Answer: func(ask bundletest.Ask) bundletest.Answer {
		if slices.Contains(odd, ask.Room) {
			return bundletest.Answer{Stdout: "odd\n"}
		}
		return bundletest.Answer{Stdout: "ok\n"}
	}})
	return dir
}

func TestAFileThatFailsAsItsNamesakeArrivesIsRed(t *testing.T) {
	u := newUser(t)
	const passes = `console.log("ok")`
	u.Write("sweep.yaml", "candidates: {files: t}\nparameters: {gain: [0.5, 2.0]}")
	u.Write("t/array/length.js", passes)
	u.Write("t/steady.js", `console.log("ok");`)
	inFormat1 := u.madeUpNight(nil)
	u.Run("enqueue", "sweep.yaml", "-bundle", "monday").Want(0)
	u.Run("report", "monday", "-baseline", inFormat1).Want(0, "Green")

	u.Write("t/array/length.js", `throw new Error("broken")`)
	u.Write("t/string/length.js", passes)
	// Paths start from the sweep's folder, wherever that is.
	u.must(os.CopyFS(u.Path("checkout/t"), os.DirFS(u.Path("t"))))
	u.Run("enqueue", u.Write("checkout/sweep.yaml", u.Read("sweep.yaml")), "-bundle", "tuesday").Want(0)
	u.Run("report", "tuesday", "-baseline", "monday").Want(1, "Worse scores (2)", "Added trials (2)")
	u.Run("report", "tuesday", "-baseline", inFormat1, "-format", "junit").Want(1, "worse scores: 2")
}

func TestAMismatchThatSpreadsIsRed(t *testing.T) {
	u := newUser(t)
	u.sweep("", "parameters: {n: 1}", "agree: {copies: all}")
	rooms := []record.Room{bundletest.Room("a", "quickjs"), bundletest.Room("b", "goja"), bundletest.Room("c", "v8")}
	one, two := u.madeUpNight(rooms, "b"), u.madeUpNight(rooms, "b", "c")
	known := u.Write("known.yaml", "known: [{params: {n: 1}, cause: engine, reason: b rounds}]")
	u.Run("report", one, "-baseline", one, "-known", known).Want(0)
	u.Run("report", two, "-baseline", one).Want(1, "c now differs from a")
	u.Run("report", two, "-baseline", one, "-known", known, "-format", "junit").Want(1, `failures="1"`)

	u.Run("report", one, "-known", known).Want(0, "add rooms: [b]")
	u.edit("known.yaml", "cause: engine", "rooms: [b]")
	u.Run("report", one, "-known", known).Want(0)
	u.Run("report", two, "-known", known).Want(1, "lets only b stand apart")
}

func TestAMismatchIsBetterThanAFailure(t *testing.T) {
	u := newUser(t)
	u.Write("sweep.yaml", "candidates: {files: t}\nmath: native")
	u.Write("t/steady.js", "")
	u.Write("t/sort.js", `console.log([3, 1, 2, 5, 4].sort((a, b) => a > b).join())`)
	u.Run("enqueue", "sweep.yaml", "-bundle", "differs").Want(1)
	u.Write("t/sort.js", `throw new Error("broken")`)
	u.Run("enqueue", "sweep.yaml", "-bundle", "fails").Want(0)
	u.Run("report", "fails", "-baseline", "differs").Want(1, "it was a mismatch, and now fails")
	u.Run("report", "differs", "-baseline", "fails").Want(0, "Mismatches that were failures (1)")
}
