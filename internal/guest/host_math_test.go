package guest_test

import (
	"strings"
	"testing"

	"github.com/fanseal/fanseal/record"
)

// after returns a script that first changes its host.
func after(change string, request *record.Request) *record.Request {
	changed := *request
	changed.Code = record.Bytes(change) + request.Code
	return &changed
}

// Package portable compares far more numbers. This test is of how each engine passes them.
func TestAProgramCannotTellTheHostsMathsFromTheJavaScriptForm(t *testing.T) {
	request := withInputs(t, "observe.js", "count", "40").request(t)
	for _, h := range hosts[:3] {
		t.Run(h.name, func(t *testing.T) {
			t.Parallel()
			got := strings.Split(succeeds(t, h, request), "\n")
			want := strings.Split(succeeds(t, h, after("delete __fanseal.math;", request)), "\n")
			if len(got) != len(want) || len(got) < 600 {
				t.Fatalf("%d lines with the host's maths, and %d without", len(got), len(want))
			}
			for i := range want {
				if got[i] != want[i] {
					t.Errorf("\n got %s\nwant %s", got[i], want[i])
				}
			}
		})
	}
}

func TestOnlyRuntime2CallsTheHostsMaths(t *testing.T) {
	const source = "console.log(Math.sin(0), Math.hypot(3, 4), Math.hypot(1, 2, 2), Math.pow(2, 3), 2 ** 3)"
	const marked = `{ const own = __fanseal.math, mark = (f) => (x, y) => f(x, y) + 100;
		__fanseal.math = { sin: mark(own.sin), hypot: mark(own.hypot), pow: mark(own.pow) } }`
	for _, h := range hosts[:3] {
		for want, s := range map[string]stage{"100 105 3 108 108\n": program(source), "0 5 3 8 8\n": inRuntime1(source)} {
			if got := succeeds(t, h, after(marked, s.request(t))); got != want {
				t.Errorf("%s: got %q, want %q", h.name, got, want)
			}
		}
	}
}
