//go:build unix

package e2e_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/grade"
	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/standin"
	"github.com/fanseal/fanseal/internal/testkit/standin/e2bstandin"
)

// The paid room here is E2B's stand-in, at a price that makes a reservation $70.
func TestTheBudgetIsAHardCap(t *testing.T) {
	u := newUser(t)
	service := e2bstandin.Start(t)
	service.Config.USDPerSecond = 1
	for name, value := range service.Env {
		u.Env = append(u.Env, name+"="+value)
	}
	sweep := u.sweep("for (const end = Date.now() + 200; Date.now() < end; );\nconsole.log(params.seed)", "seeds: 8")
	enqueue := func(flags ...string) clitest.Result {
		result := u.Run("enqueue", append([]string{sweep, "-rooms", u.rooms([]string{"quickjs"}, service.Config), "-bundle", "out"}, flags...)...)
		if service.Leaks(result.Stdout + result.Stderr) {
			t.Error("enqueue printed the credential")
		}
		return result
	}
	enqueue().Want(2, "needs a budget")
	enqueue("-dry-run").Want(0, "worst-case cost: $")
	if service.Calls() > 0 {
		t.Fatal("the service was called before there was a budget")
	}

	enqueue("-budget", "70").Want(3, "opening the room", "raise budget.usd")
	if service.Calls() > 0 || u.outcomes("out", "seed")["7"] != "incomplete budget" {
		t.Fatal("the service was called though the budget left nothing for a run")
	}

	// This opening makes a sandbox, and then fails.
	service.Inject(standin.Exec, standin.Fail, 1000)
	enqueue("-budget", "500").Want(3, "sits out")
	service.Heal()
	failed := u.Report("out").Totals.CostUSD
	if failed <= 0 {
		t.Errorf("an opening that failed cost $%g", failed)
	}
	service.Inject(standin.Create, standin.Throttle, 2)
	enqueue("-budget", "500").Want(0, "resuming")
	u.wantCounts("out", grade.Counts{Trials: 8, Agreed: 8, CrossEngine: 8})
	u.Run("report", "out", "-verify").Want(0)
	u.Run("report", "out").Want(0)
	calls := service.Calls()
	if enqueue("-budget", "500").Want(2, "sealed"); service.Calls() > calls {
		t.Error("a room was opened for a bundle that cannot be resumed")
	}
	var lived time.Duration
	for _, box := range service.Boxes() {
		lived += box.Lived()
	}
	if cost := u.Report("out").Totals.CostUSD; cost < lived.Seconds() {
		t.Errorf("the cost is $%g, and the sandboxes, those of the openings included, lived for %v", cost, lived)
	}
	if service.Alive() > 0 || service.Leaks(strings.Join(u.exported("out"), "")) {
		t.Errorf("%d sandboxes are left, or the bundle holds the credential", service.Alive())
	}
}

func TestRoomsThatCannotBeReachedSitOutAndThePageSaysWhy(t *testing.T) {
	u := newUser(t)
	u.needWasm()
	nine, err := os.ReadFile(clitest.Example("fanout-cartpole", "rooms.yaml"))
	u.must(err)
	// With no credentials, no kubeconfig and a socket that is not there, no room has anybody to call.
	u.Env = append(u.Env, "DOCKER_HOST=unix://"+u.Path("no.sock"))
	rooms := u.Write("rooms.yaml", string(nine)+"  - goja\n")
	said := u.Run("enqueue", cartpole, "kp=30", "-rooms", rooms, "-bundle", "out").Want(0).Stderr
	u.Run("report", "out").Want(0)
	b, _ := u.read()
	if len(b.SatOut) != 8 {
		t.Fatalf("%d rooms sat out, want all but wasm of the nine:\n%s", len(b.SatOut), said)
	}
	page := u.Read("out/index.html")
	for _, out := range b.SatOut {
		if words := regexp.MustCompile(`\w+( \w+){2}`).FindString(out.Reason); !strings.Contains(page, fmt.Sprint(">", out.Room.Name, "<")) || !strings.Contains(page, words) {
			t.Errorf("the page does not say why %s sat out: %s", out.Room.Name, out.Reason)
		}
	}
}
