package bubblewrap

import (
	"crypto/rand"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/fanseal/fanseal/internal/testkit/hostedtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

func TestAHogIsStoppedWhileItsWorkerIs(t *testing.T) {
	hog, modest := rand.Text(), rand.Text()
	worker := hostedtest.StartWorker(t, hostedtest.Order{
		Config: testbed.Bubblewrap(t), Step: "exec python3 -c 'import time; time.sleep(600)' " + modest,
		Script: "process.on('SIGUSR2', () => globalThis.kept = Buffer.alloc(1e9, 1)); process.title = '" + hog + "'; setTimeout(() => {}, 600000)",
	})
	hostedtest.Eventually(t, "both programs wait", func() bool { return len(processes(hog)) == 1 && len(processes(modest)) == 1 })
	pid, err := strconv.Atoi(filepath.Base(processes(hog)[0]))
	need.NoError(t, err)
	need.NoError(t, worker.Process.Signal(syscall.SIGSTOP))
	need.NoError(t, syscall.Kill(pid, syscall.SIGUSR2))
	hostedtest.Eventually(t, "the hog is gone", func() bool { return len(processes(hog)) == 0 })
	if len(processes(modest)) != 1 {
		t.Error("a sandbox within its limit was stopped too")
	}
}
