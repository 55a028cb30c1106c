package hosted

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/record"
)

var errHung = errors.New("the host hangs")

// A hungHost's sandboxes say nothing, and it takes a minute to find out why.
type hungHost struct{}

func (hungHost) Start(context.Context, Spec) (*Sandbox, error) {
	return &Sandbox{Stdin: io.Discard, Destroy: func() error { return nil }, Examine: func() boot.Evidence {
		time.Sleep(time.Minute)
		return boot.Evidence{Err: errHung}
	}}, nil
}

func (hungHost) Close() error { return nil }

func TestSlowEvidenceStillCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room := New(hungHost{}, providers.Config{}, nil)
		_, err := room.runOnce(t.Context(), boot.Options{Language: record.JavaScript}, providers.Job{
			Language: record.JavaScript, Request: &record.Request{Kind: record.KindJavaScript, TimeoutMS: 1000},
		})
		if !errors.Is(err, errHung) || providers.AsFault(err).Kind != providers.Broken {
			t.Errorf("want the host's failure, got %v", err)
		}
		if err := room.Close(); err != nil {
			t.Error(err)
		}
	})
}
