//go:build linux

package fleet_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

func TestALargeFileCrossesRedisOnceForEachWorker(t *testing.T) {
	const pieceBytes, pieces = 4 << 20, 5
	s := newSite(t)
	testbed.Bubblewrap(t)
	s.serve("local-1", "local-2")
	s.Write("data.bin", strings.Repeat("x", pieces*pieceBytes-1)+"7")
	s.Write("run.sh", `tail -c 1 data.bin >last; echo '{"m":' $(cat last) }`)
	s.enqueue(s.Write("sweep.yaml", "command: sh run.sh\nfiles: data.bin\noutputs: last\nseeds: 6\nmetric: m\n"), "-bundle", s.bundle).Wait().Want(0)
	if report := s.Report(s.bundle); report.Totals.Agreed != 6 || *report.Candidates[0].Metric != 7 {
		t.Errorf("the report is %+v", report)
	}
	stats, err := s.redis.Client.InfoMap(t.Context(), "stats").Result()
	s.must(err)
	received, err := strconv.Atoi(stats["Stats"]["total_net_input_bytes"])
	if s.must(err); received/(pieces*pieceBytes) != 2 {
		t.Errorf("Redis received %d bytes for two workers", received)
	}
}
