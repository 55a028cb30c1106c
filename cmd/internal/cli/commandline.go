package cli

import (
	"net/url"
	"os"
	"strings"

	"github.com/fanseal/fanseal/internal/plain"
)

// CommandLine returns words as a line to paste into a shell, without any URL's password.
func CommandLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = plain.Word(withoutPassword(word))
	}
	return strings.Join(quoted, " ")
}

func withoutPassword(word string) string {
	scheme, rest, isURL := strings.Cut(word, "://")
	if !isURL {
		return word
	}
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		if user, _, both := strings.Cut(rest[:at], ":"); both {
			rest = user + ":PASSWORD" + rest[at:]
		} else if os.Getenv("FANSEAL_REDIS_PASSWORD") == "" {
			// With no password in the environment, the one word before the @ is the password.
			rest = "PASSWORD" + rest[at:]
		}
	}
	if address, query, ok := strings.Cut(rest, "?"); ok {
		values, _ := url.ParseQuery(query)
		for name := range values {
			if strings.Contains(strings.ToLower(name), "password") {
				values.Set(name, "PASSWORD")
			}
		}
		rest = address + "?" + values.Encode()
	}
	return scheme + "://" + rest
}
