package remote

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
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

// Address checks a URL that credentials will be sent to. Its errors do not
// quote the URL, which may hold a password.
//
// A test binary accepts only loopback, unless it was built with the tag live.
// So no test spends money, whatever is in its environment.
func Address(text string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimRight(text, "/"))
	switch {
	case err != nil || address.Hostname() == "" || address.Scheme != "https" && address.Scheme != "http":
		return nil, errors.New("the endpoint is not a URL such as https://host:port")
	case address.User != nil || address.RawQuery != "" || address.Fragment != "":
		return nil, errors.New("the endpoint has a user, a query or a fragment: remove it, and put credentials in the environment")
	case Loopback(address):
	case address.Scheme != "https":
		return nil, fmt.Errorf("credentials would reach %s in the clear: use https", address.Host)
	case testing.Testing() && !live:
		return nil, fmt.Errorf("a test may reach %s only under the build tag live", address.Host)
	}
	return address, nil
}

// Loopback reports whether an address is on this machine.
func Loopback(address *url.URL) bool {
	ip, err := netip.ParseAddr(address.Hostname())
	return address.Hostname() == "localhost" || err == nil && ip.IsLoopback()
}

var plainID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,127}$`)

// CheckID refuses a sandbox's ID that is unfit for a path, a host name or a record.
func CheckID(id string) error {
	if !plainID.MatchString(id) {
		return errors.New("the service's reply has no usable sandbox ID")
	}
	return nil
}
