package lasting

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// A call is one request, as it is carried out in a machine.
type call struct {
	*machine
	request     *record.Request
	streams     providers.Streams
	outputBytes int64
	answer      *providers.Answer
}

// carryOut writes the call's files after those that were carried over, runs its steps and reads its artifacts.
func (c *call) carryOut(ctx context.Context, carried []entry) error {
	request := c.request
	user, err := c.userFor(request.User)
	if err != nil {
		return err
	}
	// What root's steps or the image's need is set up by root. Any other call touches files as its user's own program would.
	as := access{user: user, direct: true}
	if (request.User == "" || request.User == "root") && (len(request.Steps)+len(request.Folders) > 0 || request.Sandbox != nil) {
		as = c.owner()
	}
	if len(carried) > 0 {
		err = c.write(ctx, c.owner(), carried)
	}
	if entries := c.entries(); len(entries) > 0 && err == nil {
		err = c.write(ctx, as, entries)
	}
	if err != nil {
		return err
	}
	each := command{argv: request.Argv, env: request.Env, user: user, folder: c.locate(request.Folder), outputBytes: c.outputBytes, streams: c.streams}
	if request.Action() == "" {
		err = c.runSteps(ctx, each)
	} else {
		err = c.act(ctx, each)
	}
	if err != nil {
		return err
	}
	return c.readArtifacts(ctx, as)
}

func (c *call) entries() (entries []entry) {
	for _, folder := range c.request.Folders {
		entries = append(entries, entry{kind: kindFolder, path: c.locate(folder)})
	}
	for _, file := range c.request.Files {
		e := entry{kind: kindFile, path: c.locate(file.Path), content: file.Content}
		if file.Executable {
			e.kind = kindProgram
		}
		if sandbox := c.request.Sandbox; file.Path != record.StdinPath && (sandbox == nil || file.Path != sandbox.Context) {
			entries = append(entries, e)
		}
	}
	return entries
}

func contentOf(request *record.Request, path string) record.Bytes {
	if at := slices.IndexFunc(request.Files, func(f record.File) bool { return f.Path == path }); at >= 0 {
		return request.Files[at].Content
	}
	return ""
}

// note adds the call's next step to its answer, and returns the step's error.
func (c *call) note(ended outcome) error {
	result := &c.answer.Result
	result.Steps = append(result.Steps, record.Step{Command: c.request.Steps[len(result.Steps)], Output: ended.output})
	if ended.outOfMemory {
		c.answer.Ending = record.EndMemory
	}
	return ended.err
}

// runSteps runs the steps until one fails. They share the request's time limit.
func (c *call) runSteps(ctx context.Context, each command) error {
	left := c.request.Timeout()
	for _, text := range c.request.Steps {
		each.argv = []string{"/bin/sh", "-c", text}
		ended, err := c.run(ctx, each, "", left)
		if lost, ok := errors.AsType[folderError](err); ok && c.request.Folder == "" {
			ended, err = outcome{output: lost.output}, nil // an earlier step has removed the work folder
		}
		if err != nil {
			return err
		}
		if err := c.note(ended); err != nil || ended.output.ExitCode != 0 {
			return err
		}
		left -= ended.took
	}
	return nil
}

func (c *call) readArtifacts(ctx context.Context, as access) (refused error) {
	names, result := c.request.Artifacts, &c.answer.Result
	if len(names) == 0 {
		return nil
	}
	paths, manner := c.locateAll(names), readFlat
	if as.direct {
		manner = readStrict
	}
	entries, cut, err := c.read(ctx, as.user, paths, manner, cmp.Or(c.request.ReadBytes, c.outputBytes))
	if err != nil {
		return err
	}
	result.ArtifactsTruncated = cut
	for i, name := range names {
		if len(entries) == 0 || entries[0].path != paths[i] {
			continue
		}
		if e := entries[0]; e.isFile() {
			result.Artifacts = append(result.Artifacts, record.File{Path: name, Content: e.content})
		} else {
			refused = cmp.Or(refused, refuse("%.200q: %s", name, unreadable[e.kind]))
		}
		entries = entries[1:]
	}
	return refused
}
