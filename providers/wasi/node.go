package wasi

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	engine "github.com/fanseal/fanseal/internal/engine/wasi"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/bubblewrap"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/record"
)

//go:embed runner.js
var runner string

const (
	runnerPath = ".fanseal/wasi.js"
	// nodeBytes is memory for node and its compilers, on top of a job's limit.
	nodeBytes = 128 << 20
)

// A nodeRoom runs each module as a node project in bubblewrap, since node's WASI is no sandbox.
type nodeRoom struct {
	providers.Room
	traits record.Traits
}

func openNode(ctx context.Context, provider providers.Provider, config providers.Config) (providers.Room, error) {
	if !boot.Wants(config, record.WASI) {
		return nil, fmt.Errorf("the %s provider runs only wasi: remove languages from the room %q", provider.Name, config.Name)
	}
	config.Languages = []record.Language{record.JavaScript}
	room, err := bubblewrap.Open(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("node-wasi needs node 20 or later, and bubblewrap: %w", err)
	}
	traits := room.Traits()
	traits.Provider, traits.Engines = provider.Name, map[record.Language]record.Engine{record.WASI: traits.Engines[record.JavaScript]}
	return &nodeRoom{Room: room, traits: traits}, nil
}

func (r *nodeRoom) Traits() record.Traits {
	traits := r.traits
	traits.Engines = maps.Clone(traits.Engines)
	return traits
}

// An order is the runner's argument.
type order struct {
	Module      string   `json:"module"`
	Args        []string `json:"args"`
	Env         []string `json:"env"`
	NoiseKey    []byte   `json:"noiseKey"`
	MemoryBytes int64    `json:"memoryBytes"`
	LargeFolder string   `json:"largeFolder"`
	// OverMemory is what the runner adds to stderr if the module's memory ends up over the limit.
	OverMemory string `json:"overMemory"`
}

func (r *nodeRoom) Run(ctx context.Context, job providers.Job) (providers.Answer, error) {
	if err := providers.Admit(r.traits, job.Needs()); err != nil {
		return providers.Answer{}, err
	}
	module, err := engine.ModuleOf(job.Request)
	key := engine.NoiseKey(job.Request)
	o := order{Module: module.Path, Args: job.Request.Argv, Env: job.Request.Env, NoiseKey: key[:], MemoryBytes: job.MemoryBytes, OverMemory: rand.Text()}
	if job.LargeFiles != "" {
		o.LargeFolder = boot.LargeFolder
	}
	argument, errJSON := json.Marshal(o)
	if err := errors.Join(err, errJSON); err != nil {
		return providers.Answer{}, &providers.FaultError{Kind: providers.Refused, Err: err}
	}

	// The variables are the module's alone: node would obey NODE_OPTIONS.
	request, label := *job.Request, job.Request.Steps[0]
	request.Argv, request.Env, request.Steps = nil, nil, []string{"node " + runnerPath}
	script := record.File{Path: runnerPath, Content: record.Bytes(fmt.Sprintf("%smain(%s);\n", runner, argument))}
	request.Files = append(slices.Clip(request.Files), script)
	job.Request, job.Language = &request, record.JavaScript
	job.MemoryBytes += nodeBytes
	answer, err := r.Room.Run(ctx, job)
	if err != nil || len(answer.Result.Steps) == 0 {
		return answer, err
	}

	step := &answer.Result.Steps[0]
	step.Command = label
	if stderr, over := strings.CutSuffix(string(step.Stderr), o.OverMemory); over && answer.Ending == record.EndExit {
		step.Stderr, step.ExitCode, answer.Ending = record.Bytes(stderr), boot.ExitKilled, record.EndMemory
	}
	return answer, nil
}
