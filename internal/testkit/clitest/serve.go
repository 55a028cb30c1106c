package clitest

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/testkit/need"
)

// A Server is a running report -serve.
type Server struct {
	*Process
	URL string
}

// Serve starts report -serve on a free port.
func (u *User) Serve(args ...string) *Server {
	u.TB.Helper()
	p := u.Start("report", append(args, "-serve")...)
	p.Await("http://127.0.0.1:")
	return &Server{p, strings.Fields(p.Output())[0]}
}

// Shows waits until the page has all the texts.
func (s *Server) Shows(texts ...string) {
	tb := s.result.tb
	tb.Helper()
	Eventually(tb, "the page has "+strings.Join(texts, " and "), func() bool {
		response, err := http.Get(s.URL)
		need.NoError(tb, err)
		page, err := io.ReadAll(response.Body)
		need.NoError(tb, errors.Join(err, response.Body.Close()))
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(string(page), text) })
	})
}
