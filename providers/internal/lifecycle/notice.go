package lifecycle

import (
	"fmt"
	"strings"
	"sync"

	"github.com/fanseal/fanseal/providers"
)

// noticing lets one notice be written at a time, since rooms may share a writer.
var noticing sync.Mutex

// Notify writes one line for a room's operator. Where there is a [Room], use [Room.Notice].
func Notify(config providers.Config, format string, args ...any) {
	if config.Notices != nil {
		noticing.Lock()
		defer noticing.Unlock()
		fmt.Fprintf(config.Notices, "room %s: %s\n", config.Name, fmt.Sprintf(format, args...))
	}
}

// Notice is [Notify] with a text that has been through [Profile.Clean].
func (r *Room) Notice(format string, args ...any) {
	Notify(r.Config, "%v", r.Cleaned(fmt.Errorf(format, args...)))
}

// Cleaned returns an error that wraps err, and whose text has been through [Profile.Clean].
func (r *Room) Cleaned(err error) error {
	if err == nil || r.Clean == nil {
		return err
	}
	return &cleanError{text: r.Clean(strings.ReplaceAll(err.Error(), "\n", "; ")), cause: err}
}

type cleanError struct {
	text  string
	cause error
}

func (e *cleanError) Error() string { return e.text }
func (e *cleanError) Unwrap() error { return e.cause }
