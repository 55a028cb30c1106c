//go:build linux

package deploy_test

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/fanseal/fanseal/internal/testkit/clitest"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

type workflow struct {
	Name string
	Env  map[string]string
	Jobs map[string]struct{ Steps []step }
}

type step struct {
	Name, If, Run, Uses string
	Env, With           map[string]string
	ContinueOnError     bool `yaml:"continue-on-error"`
}

// A repository stands in for GitHub Actions. It runs the run steps of a job as they are written, and imitates the others.
type repository struct {
	*clitest.User
	workflow workflow
	// secret is the value of FANSEAL_KEY.
	secret string
	// runs is what testdata/gh lists.
	runs      []map[string]any
	installed sync.Once
}

// A job is what one run of the workflow left.
type job struct {
	*clitest.User
	// failed names the steps that failed, and log is what they all printed.
	failed []string
	log    string
	// uploads has a folder for each artifact.
	uploads string
}

// newRepository reads a workflow. What a job checks out is the user's folder "files".
func newRepository(t *testing.T, file string) *repository {
	t.Helper()
	need.Program(t, "jq")
	r := &repository{User: clitest.NewUser(t)}
	text, err := os.ReadFile(file)
	need.NoError(t, cmp.Or(err, yaml.Unmarshal(text, &r.workflow)))
	r.Write("runs/list.json", "[]")
	return r
}

func (r *repository) run(name string, fresh bool) *job {
	id, conclusion := len(r.runs)+1, "success"
	j := &job{User: clitest.NewUser(r.TB), uploads: r.Path("runs/" + strconv.Itoa(id))}
	env := slices.Concat(j.Env, r.variables(r.workflow.Env), []string{
		"PATH=" + strings.Join([]string{clitest.Build(r.TB), filepath.Join(clitest.Root(), "e2e", "deploy", "testdata"), os.Getenv("PATH")}, ":"),
		"RUNS=" + r.Path("runs"), "RUNNER_TEMP=" + r.TB.TempDir(), "GITHUB_STEP_SUMMARY=" + j.Write("summary.md", ""),
		"GITHUB_WORKFLOW=" + r.workflow.Name, "GITHUB_REF_NAME=main",
	})
	for _, s := range r.workflow.Jobs[name].Steps {
		green := conclusion == "success"
		runs, known := map[string]bool{"": green, "${{ !inputs.fresh }}": green && !fresh, "${{ !cancelled() }}": true}[s.If]
		switch {
		case !known:
			r.TB.Fatalf("the stand-in does not know the condition %s", s.If)
		case !runs:
		case s.Uses != "":
			r.imitate(j, s)
		case strings.HasPrefix(s.Run, "go install "):
			r.installed.Do(func() { r.install(s.Run) })
		default:
			j.Env = slices.Concat(env, r.variables(s.Env))
			result := j.Run(need.Program(r.TB, "bash"), "-ec", s.Run)
			if j.log += result.Stdout + result.Stderr; result.Code != 0 {
				j.failed = append(j.failed, cmp.Or(s.Name, s.Run))
				if !s.ContinueOnError {
					conclusion = "failure"
				}
			}
		}
	}
	listed := map[string]any{"databaseId": id, "workflowName": r.workflow.Name, "headBranch": "main", "status": "completed", "conclusion": conclusion}
	r.runs = slices.Insert(r.runs, 0, listed)
	list, err := json.Marshal(r.runs)
	need.NoError(r.TB, err)
	r.Write("runs/list.json", string(list))
	return j
}

func (r *repository) variables(env map[string]string) (settings []string) {
	expand := strings.NewReplacer("${{ secrets.FANSEAL_KEY }}", r.secret, "${{ github.token }}", "token")
	for name, value := range env {
		settings = append(settings, name+"="+expand.Replace(value))
	}
	return settings
}

// install runs in the module, since a job's checkout has no Go source. It finds the tests' own commands up to date.
func (r *repository) install(script string) {
	env := append(os.Environ(), "CGO_ENABLED=0", "GOBIN="+filepath.Join(clitest.Root(), ".tools", "test-bin"))
	u := clitest.User{TB: r.TB, Dir: clitest.Root(), Env: env}
	u.Run("/bin/sh", "-ec", script).Want(0)
}

func (r *repository) imitate(j *job, s step) {
	switch action, _, _ := strings.Cut(s.Uses, "@"); action {
	case "actions/setup-go":
	case "actions/checkout":
		need.NoError(r.TB, os.CopyFS(j.Dir, os.DirFS(r.Path("files"))))
	case "actions/upload-pages-artifact":
		need.NoError(r.TB, os.CopyFS(filepath.Join(j.uploads, "github-pages"), os.DirFS(j.Path(s.With["path"]))))
	case "actions/upload-artifact":
		// A missing file is only a warning.
		if content, err := os.ReadFile(j.Path(s.With["path"])); err == nil {
			r.Write(filepath.Join("runs", filepath.Base(j.uploads), s.With["name"], filepath.Base(s.With["path"])), string(content))
		}
	default:
		r.TB.Fatalf("the stand-in does not know the action %s", action)
	}
}
