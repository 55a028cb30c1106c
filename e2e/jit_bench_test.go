//go:build linux

package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/sweep"
)

// bodies is a simulation of 16 bodies, for which node takes about 0.15 s.
const bodies = `const bodies = Array.from({ length: 16 }, (_, i) => ({ x: i + params.seed / 100, y: i * i % 7, z: i % 3, vx: 0, vy: 0, vz: 0 }));
function step(dt) {
  for (let i = 0; i < bodies.length; i++) {
    for (let j = i + 1; j < bodies.length; j++) {
      const a = bodies[i], b = bodies[j], dx = a.x - b.x, dy = a.y - b.y, dz = a.z - b.z;
      const squared = dx * dx + dy * dy + dz * dz + 0.01, pull = dt / (squared * Math.sqrt(squared));
      a.vx -= dx * pull, a.vy -= dy * pull, a.vz -= dz * pull;
      b.vx += dx * pull, b.vy += dy * pull, b.vz += dz * pull;
    }
  }
  for (const body of bodies) body.x += dt * body.vx, body.y += dt * body.vy, body.z += dt * body.vz;
}
for (let i = 0; i < 100000; i++) step(0.001);
console.log(JSON.stringify({ x: bodies[0].x }));
`

// bothCopies returns the program of each run of a sweep of trial.js, as plain node would be given it.
func (u user) bothCopies(file string) (programs []string) {
	loaded, err := sweep.Load(file)
	u.must(err)
	for run := range 2 * loaded.Plan.Trials() {
		programs = append(programs, "const params = "+loaded.Plan.Params(run/2).JSON()+";\n"+u.Read("trial.js"))
	}
	return programs
}

// onNodeAndBun times a sweep, and the same runs in a shell loop.
func (u user) onNodeAndBun(b *testing.B, file string) (ours, theirs cost) {
	testbed.Bubblewrap(b)
	need.Program(b, "bun")
	programs := u.bothCopies(file)
	for round := 0; b.Loop(); round++ {
		ours.add(u.measure("enqueue", file, "-room", "fast", "-bundle", fmt.Sprint("out", round)))
		theirs.add(u.shellLoop(programs))
	}
	b.ReportMetric(ours.wall.Seconds()/float64(b.N), "enqueue-s")
	b.ReportMetric(theirs.wall.Seconds()/float64(b.N), "xargs-s")
	return ours, theirs
}

func BenchmarkCartpoleOnNodeAndBun(b *testing.B) {
	u := newUser(b)
	u.copyExample("fanout-cartpole")
	ours, theirs := u.onNodeAndBun(b, cartpole)
	b.ReportMetric(theirs.wall.Seconds()/ours.wall.Seconds(), "x-as-fast")
}

func BenchmarkArithmeticOnNodeAndBun(b *testing.B) {
	u := newUser(b)
	ours, theirs := u.onNodeAndBun(b, u.sweep(bodies, "seeds: 20"))
	b.ReportMetric(ours.wall.Seconds()/theirs.wall.Seconds(), "x-as-long")
}

// BenchmarkFreshProgramBesideDockerRun compares rates, since a thousand of docker run would take a quarter of an hour.
func BenchmarkFreshProgramBesideDockerRun(b *testing.B) {
	const runs, looped = 1000, 100
	for _, runtime := range []string{testbed.Runc, testbed.GVisor} {
		b.Run(runtime, func(b *testing.B) {
			u, room := newUser(b), testbed.Docker(b, runtime)
			file := u.sweep("console.log(params.seed * 7)", fmt.Sprint("seeds: ", runs/2), "fresh: program")
			rooms := u.rooms(nil, room, renamed(room, "second"))
			dockerRun := []string{
				"-P4", "-n1", "-d\n", "-a", u.Write("scripts", strings.Repeat("console.log(6 * 7)\n", looped)),
				need.Program(b, "docker"), "--host", room.Endpoint, "run", "--rm", "--runtime", room.Runtime, "--network", "none",
				"--read-only", "--log-driver", "none", room.Image, "node", "-e",
			}
			var ours, theirs cost
			for round := 0; b.Loop(); round++ {
				ours.add(u.measure("enqueue", file, "-rooms", rooms, "-bundle", fmt.Sprint("out", round)))
				theirs.add(u.measure(need.Program(b, "xargs"), dockerRun...))
			}
			ourRate, theirRate := float64(runs*b.N)/ours.wall.Seconds(), float64(looped*b.N)/theirs.wall.Seconds()
			b.ReportMetric(ourRate, "enqueue-runs/s")
			b.ReportMetric(theirRate, "docker-runs/s")
			b.ReportMetric(ourRate/theirRate, "x-rate")
		})
	}
}
