package remote

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"testing"
)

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
