package harbor

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fanseal/fanseal/internal/posix"
	"github.com/fanseal/fanseal/internal/taskfiles"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	// choreMS bounds each call that only moves files.
	choreMS = 2 * 60 * 1000
	// harborMS is Harbor's default for a build, and for the tests.
	harborMS = 10 * 60 * 1000

	agentFolder     = "/logs/agent"
	artifactsFolder = "/logs/artifacts"
	makeLogs        = "mkdir -p /logs/agent /logs/artifacts /logs/verifier && chmod 777 /logs/agent /logs/artifacts /logs/verifier"
)

// A task is one folder as it is being read.
type task struct {
	*reader
	config
	name   string
	folder *taskfiles.Folder
	// written is the instruction, task.toml, and a list of the files that the problem's calls use.
	written []byte
}

func (t *task) read(folder taskFolder) (problem plan.Problem, err error) {
	if folder.older {
		return problem, errors.New("it has " + migrate)
	}
	if t.folder, err = taskfiles.Open(folder.onDisk); err != nil {
		return problem, err
	}
	if err := t.readTexts(); err != nil {
		return problem, err
	}
	phases := []phase{t.Agent, t.Verifier.phase}
	if t.Verifier.separate() {
		phases = phases[:1]
	}
	first, err := t.start(&t.Environment, "environment", t.Environment.Image, phases...)
	if err != nil {
		return problem, err
	}
	if problem.Before = []plan.Template{first}; t.Environment.HealthCheck != nil {
		problem.Before = t.Environment.HealthCheck.addTo(first)
	}
	if problem.After, err = t.verify(); err != nil {
		return problem, err
	}
	problem.SessionMS = 2*choreMS + t.attemptMS()
	for _, call := range slices.Concat(problem.Before, problem.After) {
		problem.SessionMS = min(problem.SessionMS+call.TimeMS, plan.MaxTimeMS)
		err = cmp.Or(err, checkCall(call))
	}
	return problem, err
}

func (t *task) readTexts() error {
	text, err := t.folder.ReadFile(configFile, maxConfigBytes)
	if err != nil {
		return err
	}
	instruction, missing := t.folder.ReadFile("instruction.md", taskfiles.MaxTextBytes)
	t.written = fmt.Appendf(nil, "%s\n--- %s\n%s\n--- files\n", instruction, configFile, text)
	parsed, err := parseConfig(text)
	if err == nil {
		t.config = *parsed
	}
	return cmp.Or(err, missing)
}

func (t *task) attemptMS() int64 { return t.Agent.Timeout.milliseconds(t.Plan.Limits.TimeMS) }

// start returns the call that starts a sandbox for some phases, from an image or else from a folder's Dockerfile.
func (t *task) start(e *environment, folder, image string, phases ...phase) (plan.Template, error) {
	sandbox, err := t.sandbox(e, phases)
	if err != nil {
		return plan.Template{}, err
	}
	call, files, hasDockerfile := chore(), []taskfiles.File(nil), t.folder.Has(folder+"/Dockerfile")
	switch {
	case t.folder.Has(folder + "/docker-compose.yaml"):
		err = errSeveralContainers
	case hasDockerfile && (image == "" || t.build):
		var context []byte
		if files, err = t.folder.Context(folder); err == nil {
			context, err = taskfiles.Archive(files)
		}
		sandbox.Context, image, call.Files = taskfiles.ContextPath, "", []plan.FileTemplate{t.store(taskfiles.ContextPath, context)}
	case image == "":
		err = fmt.Errorf("it has neither %s/Dockerfile nor a docker_image", folder)
	case !hasDockerfile && folder == "environment" && t.folder.Has(folder):
		// With nothing to build, Harbor copies the folder into the work folder.
		files, err = t.readFolder(folder)
		call = t.deliver(".", files, "")
	}
	t.written = append(t.written, describe(folder, files)...)
	sandbox.Image, call.Sandbox, call.Steps = image, sandbox, append(call.Steps, makeLogs)
	return call, err
}

func (t *task) sandbox(e *environment, phases []phase) (*record.Sandbox, error) {
	env, envErr := e.Env.pairs()
	memory, memoryErr := e.memoryBytes()
	sandbox := &record.Sandbox{
		BuildMS: e.BuildTime.milliseconds(harborMS), Workdir: e.Workdir, Env: env,
		MilliCPUs: int64(math.Ceil(e.CPUs.value * 1000)), MemoryBytes: cmp.Or(memory, t.Plan.Limits.MemoryBytes),
	}
	var modes []string
	for _, p := range phases {
		modes = append(modes, e.network(p))
	}
	// A sandbox has a whole network for all its life or none, and never more than the task allows.
	modes = slices.Compact(modes)
	if sandbox.Network = slices.Equal(modes, []string{"public"}); len(modes) > 1 || modes[0] == "allowlist" {
		t.Noticef(t.Path.By.Place, "%s allows a network only to some hosts or for some of the time, so it gets none", t.name)
	}
	return sandbox, cmp.Or(envErr, memoryErr)
}

// addTo puts the check in the first call, whose failure alone ends a session. That call
// then runs as the image's user, so the steps that may need root are repeated after it.
func (h *healthCheck) addTo(start plan.Template) []plan.Template {
	interval := cmp.Or(h.Interval, &number{5}).value
	retries := max(cmp.Or(h.Retries, &number{3}).value, 1)
	startInterval := cmp.Or(h.StartInterval.value, 5)
	early := math.Ceil(h.StartPeriod.value / startInterval)
	longest := number{min(h.StartPeriod.value+startInterval+(retries+1)*(interval+cmp.Or(h.Timeout.value, 30)), longestMS)}

	first := start
	first.User, first.Steps, first.TimeMS = "", nil, longest.milliseconds(0)
	for _, step := range start.Steps {
		first.Steps = append(first.Steps, "{ "+step+"; } 2>/dev/null || :")
	}
	first.Steps = append(first.Steps, fmt.Sprintf(`failed=0
until bash -c %s >/dev/null 2>&1; do
	failed=$((failed + 1))
	[ $failed -lt %.0f ] || { echo "the task's health check failed $failed times" >&2; exit 1; }
	if [ $failed -le %.0f ]; then sleep %g; else sleep %g; fi
done`, posix.Quote(h.Command), early+math.Ceil(retries), early, startInterval, interval))
	return []plan.Template{first, chore(start.Steps...)}
}

// checkCall refuses the texts of task.toml that no process can be given.
func checkCall(call plan.Template) error {
	texts := slices.Concat(call.Steps, call.Env, []string{call.User})
	if s := call.Sandbox; s != nil {
		texts = slices.Concat(texts, s.Env, s.Carry, []string{s.Image, s.Workdir})
	}
	if slices.ContainsFunc(texts, posix.Unfit) {
		return fmt.Errorf("%s: a command, a variable or a name holds a zero byte, or is 128 KiB or longer", configFile)
	}
	return nil
}

// chore returns a call that root makes on the task's behalf.
func chore(steps ...string) plan.Template {
	return plan.Template{Kind: record.KindProject, User: "root", TimeMS: choreMS, Steps: steps}
}
