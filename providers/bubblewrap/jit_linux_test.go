package bubblewrap

import (
	"os"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

func inEachJIT(t *testing.T, test func(*testing.T, jit, providers.Room)) {
	t.Parallel()
	for _, j := range jits {
		t.Run(j.name, func(t *testing.T) {
			t.Parallel()
			need.Program(t, j.name)
			test(t, j, hostedtest.Open(t, j.open, testbed.Bubblewrap(t)))
		})
	}
}

func TestJITConformance(t *testing.T) {
	inEachJIT(t, func(t *testing.T, j jit, room providers.Room) {
		hostedtest.Offers(t, room, record.Container, "javascript:"+string(j.engine))
		conformance.RunWith(t, room, conformance.Options{MemoryBytes: 64 << 20})
	})
}

func TestAContextReachesNothingOfTheServer(t *testing.T) {
	inEachJIT(t, func(t *testing.T, j jit, room providers.Room) {
		script, err := os.ReadFile("testdata/reach.js")
		need.NoError(t, err)
		hostedtest.Prints(t, room, "const ARG = '"+j.name+"';"+string(script), "foreign:")
	})
}
