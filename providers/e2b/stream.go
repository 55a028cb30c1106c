package e2b

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/remote"
)

// A Connect stream is a series of frames: a byte of flags, a length in four
// big-endian bytes, and that much JSON.
const (
	headerBytes = 5
	// lastFrame flags the frame that says how the stream ended.
	lastFrame = 2
	// maxFrameBytes is far above the pieces in which envd sends output.
	maxFrameBytes = 4 << 20
)

func envelope(flags byte, message []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(message))), message...)
}

type frame struct {
	last  bool
	Event struct {
		End  *struct{ ExitCode int }
		Data struct{ Stdout, Stderr []byte }
	}
	Error *struct{ Code, Message string }
}

func readFrame(stream io.Reader) (frame, error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(stream, header[:]); err != nil {
		return frame{}, fmt.Errorf("the stream was cut short: %w", err)
	}
	size := binary.BigEndian.Uint32(header[1:])
	if header[0]&^lastFrame != 0 || size > maxFrameBytes {
		return frame{}, fmt.Errorf("the stream has a frame with flags %#x and %d bytes", header[0], size)
	}
	message := make([]byte, size)
	if _, err := io.ReadFull(stream, message); err != nil {
		return frame{}, fmt.Errorf("the stream was cut short: %w", err)
	}
	f := frame{last: header[0] == lastFrame}
	if err := json.Unmarshal(message, &f); err != nil {
		return frame{}, fmt.Errorf("the stream has a damaged frame: %w", err)
	}
	return f, nil
}

// readProcess copies a process's output. It succeeds only if the process and the stream both end properly.
func readProcess(stream io.Reader, stdout, stderr io.Writer) (exitCode int, _ error) {
	for heard, ended := false, false; ; heard = true {
		f, err := readFrame(stream)
		switch {
		case err != nil:
			return 0, err
		case f.last && f.Error != nil:
			refused := !heard && (f.Error.Code == "unauthenticated" || f.Error.Code == "invalid_argument")
			return 0, &remote.CallError{Kind: providers.Broken, NoEffect: refused, Err: fmt.Errorf("%s: %s", f.Error.Code, f.Error.Message)}
		case f.last && !ended:
			return 0, errors.New("the stream ended before the process did")
		case f.last:
			return exitCode, nil
		}
		if end := f.Event.End; end != nil {
			ended, exitCode = true, end.ExitCode
		}
		if _, err := stdout.Write(f.Event.Data.Stdout); err != nil {
			return 0, err
		}
		if _, err := stderr.Write(f.Event.Data.Stderr); err != nil {
			return 0, err
		}
	}
}
