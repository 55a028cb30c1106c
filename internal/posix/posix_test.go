package posix

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/need"
)

func TestShellsTakeItAsData(t *testing.T) {
	var every strings.Builder
	for c := range 256 {
		every.Write([]byte{byte(c), '7'})
	}
	for _, data := range []string{"", "-n", "--", `%s\c'$(echo x)'\`, every.String()} {
		word := strings.ReplaceAll(data, "\x00", "")
		cmd := exec.Command(need.Program(t, "sh"), "-s")
		cmd.Stdin = strings.NewReader("printf " + Format(data) + "; printf '%s|' " + Quote(word, "two words"))
		if got, err := cmd.Output(); err != nil || string(got) != data+word+"|two words|" {
			t.Errorf("%q came out as %q, with the error %v", data, got, err)
		}
	}
}
