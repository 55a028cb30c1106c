package bubblewrap

import (
	"testing"

	"github.com/fanseal/fanseal/internal/testbed"
	"github.com/fanseal/fanseal/providers/internal/conformance"
	"github.com/fanseal/fanseal/providers/internal/hosted/hostedtest"
	"github.com/fanseal/fanseal/providers/internal/sessiontest"
	"github.com/fanseal/fanseal/record"
)

func TestConformance(t *testing.T) {
	room := hostedtest.Open(t, Open, testbed.Bubblewrap(t))
	hostedtest.Offers(t, room, record.Container, "javascript:v8 python:cpython shell:sh")
	conformance.Run(t, room)
	t.Run("sessions", func(t *testing.T) { sessiontest.Run(t, room) })
}

func TestCommand(t *testing.T) { hostedtest.Command(t, Open, testbed.Bubblewrap(t)) }
