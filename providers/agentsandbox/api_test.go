package agentsandbox

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/providers/internal/remote"
)

func TestARefusalsWait(t *testing.T) {
	const status = `{"details": {"retryAfterSeconds": 3}}`
	for _, c := range []struct {
		header, body string
		want         time.Duration
	}{
		{"7", "slow down", 7 * time.Second},
		{"Mon, 01 Jan 2001 00:00:09 GMT", "slow down", 9 * time.Second},
		{"7", status, 7 * time.Second},
		{"", status, 3 * time.Second},
	} {
		header := http.Header{"Retry-After": {c.header}, "Date": {"Mon, 01 Jan 2001 00:00:00 GMT"}}
		err := readRefusal(&http.Response{StatusCode: http.StatusTooManyRequests, Header: header}, strings.NewReader(c.body))
		if got := remote.AsCallError(err).RetryAfter; got != c.want {
			t.Errorf("Retry-After %q with %s waits %v, want %v", c.header, c.body, got, c.want)
		}
	}
}
