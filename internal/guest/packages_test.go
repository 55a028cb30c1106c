package guest_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/record"
)

func TestNodesGlobalPackagesChangeTheDigest(t *testing.T) {
	script := guest.Lookup(record.JavaScript).Script("packages")
	digest := func(version string) string {
		global := t.TempDir()
		t.Setenv("NODE_PATH", global)
		folder := filepath.Join(global, "@lab", "units")
		need.NoError(t, os.MkdirAll(folder, 0o700))
		need.NoError(t, os.WriteFile(filepath.Join(folder, "package.json"), []byte(`{"version": "`+version+`"}`), 0o600))
		return succeeds(t, node, &record.Request{Kind: record.KindJavaScript, Code: script.Content})
	}
	if first, again, newer := digest("1.0.0"), digest("1.0.0"), digest("1.0.1"); first != again || first == newer {
		t.Errorf("one version gave %s and %s, and another %s", first, again, newer)
	}
}
