package attempt

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
)

// An Opening is the sandbox that a lasting session asked for. It is the first line of an attempt, unless it is zero:
//
//	{"open": {"image": "python:3.12", "workdir": "/app"}}
type Opening struct {
	Image, Workdir string
	// Context is a tar archive with a Dockerfile, in place of Image. It has its digest.
	Context record.File
}

func readOpening(node *input.Node, readContext func(*input.Node) (record.File, error)) (o Opening, err error) {
	var open *input.Node
	if err = node.Fields(input.Keep("open", &open)); err == nil {
		err = open.Fields(
			input.Into("image", &o.Image, input.Word),
			input.Into("workdir", &o.Workdir, ReadWorkdir),
			input.Into("context", &o.Context, readContext),
		)
	}
	switch {
	case err != nil:
		return o, input.First(err)
	case o.Context.Size == 0:
		o.Context = record.File{}
	case o.Image != "":
		return o, open.Errorf("a sandbox has an image or a context, not both")
	}
	return o, nil
}

// ReadWorkdir reads the work folder of a session.
func ReadWorkdir(node *input.Node) (string, error) {
	folder, err := input.Label(node)
	top, _, _ := strings.Cut(strings.TrimPrefix(path.Clean(folder), "/"), "/")
	if err != nil || !path.IsAbs(folder) || slices.Contains([]string{"dev", "proc", "sys"}, top) {
		return "", node.Want("an absolute path such as /work, outside /dev, /proc and /sys")
	}
	return path.Clean(folder), nil
}

// Line is as [Lasting.Line].
func (o Opening) Line(keep func(record.Digest, record.Bytes) error) ([]byte, error) {
	if o == (Opening{}) {
		return nil, nil
	}
	open := struct {
		Image   string      `json:"image,omitempty"`
		Workdir string      `json:"workdir,omitempty"`
		Context keptContent `json:"context,omitzero"`
	}{o.Image, o.Workdir, keptContent{o.Context.Digest}}
	if o.Context.Size > 0 {
		if err := keep(o.Context.Digest, o.Context.Content); err != nil {
			return nil, err
		}
	}
	line, err := json.Marshal(map[string]any{"open": open})
	return append(line, '\n'), err
}
