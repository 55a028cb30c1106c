package portable_test

import (
	"bytes"
	"encoding/binary"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/engine/portable"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

var (
	samples = flag.Int("samples", 30_000, "random arguments of each function")
	seed    = flag.Uint64("seed", 1, "the seed of those arguments")
)

// edges returns both signs of each number at which some function changes its method, and of its neighbours.
func edges() (all []float64) {
	for _, x := range []float64{
		0, math.Inf(1), math.NaN(), math.MaxFloat64, 0x1p-1022, 0x1p-54, 0x1p-28, 0x1p28, 0x1p53, 1e-100, 1e-20, 1e-15, 1e6, 1e15, 1e16, 1e20, 1e100,
		0.125, 0.5, 0.7072, math.Sqrt2 / 2, 0.785, math.Pi / 4, 1, 1.4142, math.Sqrt2, 2, 3, 10, 16, 17, 22, 44, 709.782712893384, 711, 745.1332191019411, 746, 1024, 1025,
		0x1.6ac5b262ca1ffp849, // the double that is nearest to a multiple of pi/2
	} {
		for _, near := range []float64{x, math.Nextafter(x, 0), math.Nextafter(x, math.Inf(1))} {
			all = append(all, near, -near)
		}
	}
	return all
}

// arguments returns x and y in turn: every two edges, and then random ones.
func arguments() (all []float64) {
	special, r := edges(), rand.New(rand.NewPCG(*seed, 0))
	for _, x := range special {
		for _, y := range special {
			all = append(all, x, y)
		}
	}
	within := func(bound float64) float64 { return (2*r.Float64() - 1) * bound }
	kinds := []func() float64{
		func() float64 { return math.Float64frombits(r.Uint64()) },
		func() float64 { return math.Float64frombits(r.Uint64() >> (12 + r.IntN(52))) },
		func() float64 { return within(1) },
		func() float64 { return within(4) },
		func() float64 { return within(50) },
		func() float64 { return within(750) },
		func() float64 { return math.Ldexp(within(1), r.IntN(140)-70) },
		func() float64 { return 1 + math.Ldexp(within(1), -r.IntN(54)) },
		func() float64 { return math.Round(within(20)) },
		func() float64 { return math.Round(within(1100)) },
		func() float64 { return math.Round(within(1e6)) * math.Pi / 2 },
		func() float64 { return special[r.IntN(len(special))] },
	}
	for range 2 * *samples {
		all = append(all, kinds[r.IntN(len(kinds))]())
	}
	return all
}

// inJavaScript returns the results of the runtime's own source on node, for each function in turn.
func inJavaScript(t *testing.T, arguments []float64) []float64 {
	t.Helper()
	files, err := filepath.Glob("../../guest/js/math/*.js")
	need.NoError(t, err)
	script := `const $fanseal = { noise: "" }, fs = require("fs"), given = new Float64Array(new Uint8Array(fs.readFileSync(0)).buffer);`
	for _, file := range files {
		source, err := os.ReadFile(file)
		need.NoError(t, err)
		script += string(source)
	}
	for _, f := range portable.Functions {
		script += `process.stdout.write(new Uint8Array(given.slice(given.length / 2).map((_, i) => ` + f.Name + `(given[2 * i], given[2 * i + 1])).buffer));`
	}
	input, err := binary.Append(nil, binary.NativeEndian, arguments)
	need.NoError(t, err)
	node := exec.CommandContext(t.Context(), need.Program(t, "node"), "-e", "(function () {"+script+"})()")
	node.Stdin, node.Stderr = bytes.NewReader(input), t.Output()
	output, err := node.Output()
	need.NoError(t, err)
	results := make([]float64, len(portable.Functions)*len(arguments)/2)
	_, err = binary.Decode(output, binary.NativeEndian, results)
	need.NoError(t, err)
	return results
}

func TestSameBitsAsTheJavaScriptForm(t *testing.T) {
	all := arguments()
	results, count := inJavaScript(t, all), len(all)/2
	for n, f := range portable.Functions {
		for i, want := range results[n*count:][:count] {
			x, y := all[2*i], all[2*i+1]
			var got float64
			if f.Unary != nil {
				got = f.Unary(x)
			} else {
				got = f.Binary(x, y)
			}
			// Engines and processors differ on the bits of NaN.
			if math.Float64bits(got) != math.Float64bits(want) && (!math.IsNaN(got) || !math.IsNaN(want)) {
				t.Errorf("%s(%x, %x) is %x, and %x in JavaScript", f.Name, x, y, got, want)
				break
			}
		}
	}
}

// The compiler prints each instruction with its line, and needs no arm64 machine to do so.
func TestNothingIsFusedOnArm64(t *testing.T) {
	t.Parallel()
	fused := func(path string) []string {
		build := exec.CommandContext(t.Context(), need.Program(t, "go"), "build", "-gcflags=-S", path)
		build.Env = append(os.Environ(), "GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0")
		listing, err := build.CombinedOutput()
		if err != nil || !bytes.Contains(listing, []byte("\tFMULD\t")) {
			t.Fatalf("%s: no multiplication was compiled (%v): %.2000s", path, err, listing)
		}
		return regexp.MustCompile(`\(.*\)\tFN?M(ADD|SUB)[DS]\t`).FindAllString(string(listing), -1)
	}
	if found := fused("."); len(found) > 0 {
		t.Errorf("pass these products through mul:\n%s", strings.Join(found, "\n"))
	}
	if found := fused("./testdata/fused"); len(found) != 1 {
		t.Errorf("found %q in code with one fused sum", found)
	}
}
