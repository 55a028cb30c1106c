package liveio

import (
	"errors"
	"strings"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// A code tells a client what kind of error it has.
type code string

const (
	codeBadRequest code = "bad_request"
	// codeUnsupported is a sandbox, or a user, that this room cannot give.
	codeUnsupported code = "unsupported"
	// codeLost is the machine's trouble: the sandbox or the record is gone.
	codeLost     code = "lost"
	codeRefused  code = "refused"
	codeNotFound code = "not_found"
	codeTooLarge code = "too_large"
)

var refusals = map[providers.Refusal]code{
	providers.NoPermission: "permission",
	providers.IsFolder:     "is_folder",
	providers.NotFolder:    "not_folder",
	providers.NoSpace:      "no_space",
	providers.NoUser:       "no_user",
	providers.NoSwitch:     codeUnsupported,
	providers.NoProcess:    "no_process",
}

type codedError struct {
	error
	code code
}

func codeOf(err error) code {
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.code
	}
	return codeBadRequest
}

// lost marks an error of the recorder's, unless it says that the room cannot give a sandbox.
func lost(err error) error {
	if err == nil {
		return nil
	}
	if kind := providers.AsFault(err).Kind; kind == providers.Refused || kind == providers.Declined {
		return codedError{providers.AsFault(err), codeUnsupported}
	}
	return codedError{err, codeLost}
}

// refusal returns the error of a call that could not be carried out.
func refusal(result *record.Result) error {
	if result.Outcome == record.OutcomeCompleted {
		return nil
	}
	err := codedError{errors.New(result.OutcomeDetail), codeRefused}
	for ending, code := range refusals {
		if strings.HasSuffix(result.OutcomeDetail, string(ending)) {
			err.code = code
		}
	}
	return err
}
