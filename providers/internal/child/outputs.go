package child

import (
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// outputs collects the files that a child sends, up to the limits.
type outputs struct {
	free      int64
	paths     []string
	contents  [][]byte
	truncated bool
}

func (o *outputs) start(path string) {
	o.paths, o.contents = append(o.paths, path), append(o.contents, nil)
	o.truncated = len(o.paths) > record.MaxOutputFiles
}

func (o *outputs) add(content []byte) {
	o.free -= int64(len(content))
	if o.truncated = o.free < 0; !o.truncated {
		last := &o.contents[len(o.contents)-1]
		*last = append(*last, content...)
	}
}

// result answers a project request. Its error is for files that no sound child would send.
func (o *outputs) result(job providers.Job, out record.Output) (record.Result, error) {
	result := record.Result{
		Kind: record.KindProject, Outcome: record.OutcomeCompleted, ArtifactsTruncated: o.truncated,
		Steps: []record.Step{{Command: job.Request.Steps[0], Output: out}},
	}
	if result.Ending() == record.EndOK {
		for i, path := range o.paths {
			result.Artifacts = append(result.Artifacts, record.HashedFile(path, o.contents[i]))
		}
	}
	return result, result.Check(job.Request, result.Ending(), job.OutputBytes)
}
