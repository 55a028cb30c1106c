package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fanseal/fanseal/bundle/s3store"
	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/watch"
)

// serve shows the page until it is interrupted, which is no error.
func (o *options) serve(ctx context.Context) error {
	var w *watch.Watch
	place := watch.OnDisk(o.location)
	if strings.Contains(o.location, "://") {
		store, err := s3store.Open(ctx, o.location)
		if err != nil {
			return err
		}
		store.OnSilence(func(why string) { w.Silent(why) })
		place = watch.InBucket(store)
	}
	listener, err := watch.Listen(o.listen)
	if err != nil {
		return fmt.Errorf("-listen: %w", err)
	}
	w = watch.New(watch.Options{Location: o.location, Place: place, Trust: o.trust, View: o.view, Charts: cli.Charts(ctx, o.console), Notice: o.console.Notice})
	o.console.Printf("http://%s/\n", listener.Addr())

	server := &http.Server{Handler: w, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return w.Follow(ctx) })
	group.Go(func() error {
		<-ctx.Done()
		return server.Close()
	})
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	return group.Wait()
}
