package docker

import (
	"archive/tar"
	"context"
	"encoding/json"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/fanseal/fanseal/record"
)

// BuildKit builds only what the classic builder cannot, since it pulls through a session with its client, and a room keeps none.

// heredocAPI is the version of the first engine whose own BuildKit reads heredocs.
const heredocAPI = "1.42"

var (
	// buildKitSyntax matches a heredoc, or a flag that the classic builder lacks.
	buildKitSyntax = regexp.MustCompile(`(?im)^\s*(RUN\s+--|(COPY|ADD)\s.*--(chmod|link|checksum|parents|exclude|keep-git-dir)\b|(RUN|COPY|ADD)\s(.*\\\r?\n)*(.*[^<\n])?<<-?["']?[a-z_])`)
	imageUse       = regexp.MustCompile(`(?i)^\s*(?:(?:#\s*syntax\s*=\s*|FROM\s+(?:--\S+\s+)*)(\S+)(?:\s+AS\s+(\S+))?\s*$|COPY\s.*--from=(\S+))`)
	heredocStart   = regexp.MustCompile(`[^<]<<-?["']?([A-Za-z_]\w*)`)
)

// dockerfileIn returns a context's Dockerfile, or "". The engine reports one that it cannot read.
func dockerfileIn(archive record.Bytes) string {
	for files := tar.NewReader(strings.NewReader(string(archive))); ; {
		header, err := files.Next()
		if err != nil {
			return ""
		}
		if path.Clean(header.Name) == "Dockerfile" {
			text, _ := io.ReadAll(io.LimitReader(files, 4<<20))
			return string(text)
		}
	}
}

// basesOf returns the images that a Dockerfile names outright.
func basesOf(dockerfile string) (bases []string) {
	stages, heredoc := []string{"scratch"}, ""
	for line := range strings.Lines(dockerfile) {
		if heredoc != "" {
			if strings.TrimSpace(line) == heredoc {
				heredoc = ""
			}
			continue
		}
		if start := heredocStart.FindStringSubmatch(line); start != nil {
			heredoc = start[1]
		}
		use := imageUse.FindStringSubmatch(line)
		if use == nil {
			continue
		}
		if name := use[1] + use[3]; !slices.Contains(stages, strings.ToLower(name)) && !strings.Contains(name, "$") && strings.Trim(name, "0123456789") != "" {
			bases = append(bases, name)
		}
		stages = append(stages, strings.ToLower(use[2]))
	}
	return bases
}

// pullBases gives the engine the images that BuildKit could not pull. The build fails if it needs one that is missing.
func (r *room) pullBases(ctx context.Context, dockerfile string) {
	for _, base := range basesOf(dockerfile) {
		if _, err := r.host.pin(ctx, base); err != nil {
			r.Notice("%v", err)
		}
	}
}

// printedIn returns the commands' output in one of BuildKit's status messages.
func printedIn(aux json.RawMessage) (text string) {
	const logsField, dataField = 3, 4
	var status []byte
	_ = json.Unmarshal(aux, &status) // one that is damaged only shortens the log
	for _, log := range fieldsOf(status, logsField) {
		text += string(slices.Concat(fieldsOf(log, dataField)...))
	}
	return text
}

// fieldsOf returns the values of a protocol buffer's field of bytes.
func fieldsOf(message []byte, wanted protowire.Number) (values [][]byte) {
	for {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return values
		}
		if number == wanted && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tag:])
			values = append(values, value)
		}
		message = message[size:]
	}
}
