package scoreboard

import "github.com/fanseal/fanseal/scoreboard/internal/page"

// A Status is what a server says of a page that it keeps up to date. A page
// with [Options.Following] asks for it as JSON, at status?version=VERSION.
type Status struct {
	// Version names the newest page. It is empty while there is none.
	Version string `json:"version"`
	Title   string `json:"title"`
	Detail  string `json:"detail"`
	// Alarm marks trouble, and Final a version that will be the last.
	Alarm bool `json:"alarm"`
	Final bool `json:"final"`
}

// Announce returns a page that was written with [Options.Following], with the
// status at its top. For nil it returns a page that has only the status.
func (s Status) Announce(html []byte) ([]byte, error) { return page.Announce(html, page.Status(s)) }
