package attempt

import (
	"encoding/json"
	"path"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
)

// ContextPath is where a session's first call has the archive from which its image is built.
const ContextPath = ".fanseal/context.tar"

// An Opening is the sandbox that a lasting session asked for. It is the first line of an attempt, unless it is zero:
//
//	{"open": {"image": "python:3.12", "workdir": "/app"}}
type Opening struct {
	Image, Workdir string
	// Context is a tar archive with a Dockerfile, in place of Image.
	Context record.Bytes
}

func readOpening(node *input.Node, find Finder) (o Opening, err error) {
	var open *input.Node
	if err = node.Fields(input.Keep("open", &open)); err == nil {
		err = open.Fields(
			input.Into("image", &o.Image, input.Word),
			input.Into("workdir", &o.Workdir, ReadWorkdir),
			input.Into("context", &o.Context, func(n *input.Node) (record.Bytes, error) { return readStored(n, find) }),
		)
	}
	switch {
	case err != nil:
		return o, input.First(err)
	case o.Image != "" && o.Context != "":
		return o, open.Errorf("a sandbox has an image or a context, not both")
	}
	return o, nil
}

// ReadWorkdir reads the work folder of a lasting session.
func ReadWorkdir(node *input.Node) (string, error) {
	folder, err := input.Label(node)
	if err != nil || !path.IsAbs(folder) {
		return "", node.Want("an absolute path such as /work")
	}
	return path.Clean(folder), nil
}

// Line is as [Lasting.Line].
func (o Opening) Line(keep func(record.Digest, record.Bytes) error) (_ []byte, err error) {
	if o == (Opening{}) {
		return nil, nil
	}
	open := struct {
		Image   string `json:"image,omitempty"`
		Workdir string `json:"workdir,omitempty"`
		Context any    `json:"context,omitempty"`
	}{Image: o.Image, Workdir: o.Workdir}
	if o.Context != "" {
		if open.Context, err = apart(o.Context, keep); err != nil {
			return nil, err
		}
	}
	line, err := json.Marshal(map[string]any{"open": open})
	return append(line, '\n'), err
}
