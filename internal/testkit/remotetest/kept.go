package remotetest

import (
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/testkit/conformance"
	"github.com/fanseal/fanseal/internal/testkit/standin"
	"github.com/fanseal/fanseal/record"
)

// KeptSandbox follows one sandbox of a paid room through its life: what it is sent, how long it may last, and its bills.
func (f *Fixture) KeptSandbox() {
	f.Config.USDPerSecond = 1
	began := time.Now()
	f.Open()
	const reads = "import os\nopen('/tmp/left', 'x')\nprint(open('big').read())\n"
	job := f.Job(reads)
	conformance.LargeFile(f.T, &job, "large")
	job.Code, job.Shared = record.Sum([]byte("code")), true
	before := f.Service.Created()
	var billed time.Duration
	var calls []int
	// The last is more output than Docker's service returns at once.
	for _, job.OutputBytes = range []int64{1 << 10, 1 << 10, 8 << 20} {
		calls = append(calls, f.Service.Calls(standin.Upload, standin.Exec))
		billed += f.Answers(job, "large\n").Billed
	}
	f.made(before + 1)
	if first, second := calls[1]-calls[0], calls[2]-calls[1]; second > 2 || first <= second {
		f.Errorf("the first run took %d uploads and commands, and the second %d: the large file should be sent once", first, second)
	}
	box := f.Service.Boxes()[before]
	if least := guest.KeptTime + job.Request.Timeout(); box.Lifetime <= least || box.Lifetime > guest.KeptTime+f.longest(job) {
		f.Errorf("the service was asked for a life of %v, want one between %v and %v", box.Lifetime, least, guest.KeptTime+f.longest(job))
	}

	// A run that changes the large file has its answer, but costs the sandbox, and settles its account.
	big := job.Request.Files[len(job.Request.Files)-1]
	job.Request = f.Job(reads + "os.chmod('big', 0o644)").Request
	job.Request.Files = append(job.Request.Files, big)
	billed += f.Answers(job, "large\n").Billed
	f.made(before + 1)
	f.leaves(0)
	// Bills run ahead by the 2 s that a sandbox may wait, and by a deletion, which is shorter than the room's opening.
	if most := time.Since(began) + 2*time.Second; billed < box.Lived() || billed > most {
		f.Errorf("the sandbox lived %v, and its bills add up to %v", box.Lived(), billed)
	}
}
