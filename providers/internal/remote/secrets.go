package remote

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"
)

// Secrets are credentials that a service might quote back.
type Secrets []string

// Clean makes a service's text fit to show: one short line with no secret and no control character.
func (s Secrets) Clean(text string) string {
	const longest = 1000
	for _, secret := range s {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return strings.ToValidUTF8(text, "")
}

// Wrap returns err, which may be nil, as a [CallError] whose text is clean and starts with what was being done.
func (s Secrets) Wrap(doing string, err error) error {
	if err == nil {
		return nil
	}
	failure := AsCallError(err)
	failure.Err = errors.New(doing + ": " + s.Clean(err.Error()))
	return failure
}

// Credential reads an environment variable. what describes its value, for errors.
func Credential(name, what string) (string, error) {
	value := strings.TrimSpace(os.Getenv(name))
	if value == "" {
		return "", fmt.Errorf("%s is not set: set it to %s", name, what)
	}
	if strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s holds a space or a character outside ASCII: set it to %s and nothing else", name, what)
	}
	return value, nil
}
