package watch

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/fanseal/fanseal/internal/input"
)

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// Listen opens PORT, :PORT or HOST:PORT, on loopback only. An empty address takes a free port.
func Listen(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		port = cmp.Or(address, "0")
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, fmt.Errorf("%s has no port up to 65535; write 8080 or 127.0.0.1:8080", input.Quote(address))
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if !isLoopback(host) {
		return nil, fmt.Errorf("%s is not a loopback address, and the page has no login; from another machine, forward the port with ssh -L", input.Quote(host))
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("%w; name another port, or none to take a free one", err)
	}
	return listener, nil
}
