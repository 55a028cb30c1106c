package page

import (
	"bytes"
	"html/template"

	"github.com/fanseal/fanseal/record"
)

// A Status is documented in package scoreboard.
type Status struct {
	Version, Title, Detail string
	Alarm, Final           bool
}

// statusSlot is where a page that is followed takes its status. Users' text is escaped, and so cannot spell it.
const statusSlot template.HTML = `<template id="status-slot"></template>`

// StatusSlot is for the page's template.
func (*layout) StatusSlot() template.HTML { return statusSlot }

// standby is the data of the page that stands in while there is no scoreboard.
type standby struct {
	Status
	Policy string
	Script template.JS
}

// Announce is documented in package scoreboard.
func Announce(page []byte, status Status) ([]byte, error) {
	var out bytes.Buffer
	if page == nil {
		script := joinAssets("following.js")
		policy := stylePolicy() + "; connect-src 'self'; script-src '" + integrity(record.Sum([]byte(script))) + "'"
		err := templates().ExecuteTemplate(&out, "standby", standby{status, policy, template.JS(script)})
		return out.Bytes(), err
	}
	err := templates().ExecuteTemplate(&out, "status", status)
	return bytes.Replace(page, []byte(statusSlot), out.Bytes(), 1), err
}
