package attempt

import (
	"errors"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/internal/taskfiles"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

// A Reader reads a sweep's attempts at a task whose files and processes last, and adds their long contents
// to its sources. Most share a build context, so it reads and stores each of those once.
type Reader struct {
	sources  plan.Sources
	contexts map[keptFile]record.File
	stored   map[record.Digest]plan.FileTemplate
	// held counts the bytes of the contexts.
	held int64
}

// A keptFile is in the [FilesFolder] of a folder of attempts.
type keptFile struct {
	folder string
	digest record.Digest
}

// NewReader returns a reader that adds to sources.
func NewReader(sources plan.Sources) *Reader {
	return &Reader{sources: sources, contexts: map[keptFile]record.File{}, stored: map[record.Digest]plan.FileTemplate{}}
}

// Parse returns the opening and the calls' templates of an attempt that lies in folder.
func (r *Reader) Parse(name string, data []byte, folder string) (opening Opening, calls []plan.Template, err error) {
	left := int64(plan.MaxTotalSourceBytes)
	find := func(digest record.Digest) (record.Bytes, error) {
		content, err := keptFile{folder, digest}.read(min(left, MaxFileBytes))
		left -= int64(len(content))
		return content, err
	}
	_, err = parse(name, data, false, func(node *input.Node) (none struct{}, err error) {
		if node.Get("open") != nil && len(calls) == 0 && opening == (Opening{}) {
			opening, err = readOpening(node, func(n *input.Node) (record.File, error) { return r.readContext(n, folder) })
			return none, err
		}
		call, err := ReadLasting(node, find)
		calls = append(calls, Store(call.Template(), r.sources))
		return none, err
	})
	if err != nil {
		return Opening{}, nil, err
	}
	return opening, calls, nil
}

func (f keptFile) read(limit int64) (record.Bytes, error) {
	shown := FilesFolder + "/" + f.digest.String()
	content, err := input.ReadFile(f.folder+"/"+shown, shown, limit)
	if err == nil && record.Sum(content) != f.digest {
		err = errors.New("the file of that name in " + FilesFolder + " has been changed")
	}
	return record.Bytes(content), err
}

func (r *Reader) readContext(node *input.Node, folder string) (record.File, error) {
	named := node.Get("sha256")
	if named == nil {
		content, err := readContent(node)
		return record.HashedFile(taskfiles.ContextPath, []byte(content)), err
	}
	digest, err := readDigest(named)
	if err != nil {
		return record.File{}, err
	}
	kept := keptFile{folder, digest}
	if _, ok := r.contexts[kept]; !ok {
		content, err := kept.read(MaxFileBytes)
		if err != nil {
			return record.File{}, named.Wrap(err)
		}
		// A task that names an image stores none of them, so no other limit applies.
		if r.held += int64(len(content)); r.held > plan.MaxTotalSourceBytes {
			clear(r.contexts)
			r.held = int64(len(content))
		}
		r.contexts[kept] = record.File{Path: taskfiles.ContextPath, Content: content, Digest: digest, Size: int64(len(content))}
	}
	return r.contexts[kept], nil
}

// StoreContext returns an opening's context as a file of the first call.
func (r *Reader) StoreContext(context record.File) plan.FileTemplate {
	if _, ok := r.stored[context.Digest]; !ok {
		file := plan.FileTemplate{Path: context.Path, Parts: []plan.Part{{Text: context.Content}}}
		r.stored[context.Digest] = Store(plan.Template{Files: []plan.FileTemplate{file}}, r.sources).Files[0]
	}
	return r.stored[context.Digest]
}

// Store moves a call's content among the sources, unless it is short, so that it stays out of the plan's own line.
func Store(template plan.Template, sources plan.Sources) plan.Template {
	const longestInline = 64
	for i, file := range template.Files {
		if len(file.Parts) == 1 && len(file.Parts[0].Text) > longestInline {
			_, stored := sources.AddFile(file.Path, []byte(file.Parts[0].Text), false)
			template.Files[i].Parts = stored.Parts
		}
	}
	return template
}
