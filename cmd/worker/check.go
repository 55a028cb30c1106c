package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fanseal/fanseal/cmd/internal/cli"
	"github.com/fanseal/fanseal/cmd/internal/wiring"
)

// check opens the rooms one at a time, so that each one's time is its own.
func (o *options) check(ctx context.Context, console *cli.Console) error {
	configs, err := wiring.Providers().ChooseRooms(o.rooms, o.room, nil)
	if err != nil {
		return err
	}
	width := 0
	for _, config := range configs {
		width = max(width, len(config.Name))
	}
	var failed []string
	for _, config := range configs {
		start := time.Now()
		worker, err := wiring.Providers().OpenWorker(ctx, console, config)
		took := time.Since(start).Round(time.Millisecond)
		if err == nil {
			err = worker.Close()
		}
		if err != nil {
			failed = append(failed, config.Name)
			console.Printf("%-*s  FAILED  %v\n", width, config.Name, err)
			continue
		}
		room := worker.Offer().Room
		var engines []string
		for _, language := range slices.Sorted(maps.Keys(room.Engines)) {
			engines = append(engines, fmt.Sprintf("%s on %s", language, room.Engines[language]))
		}
		console.Printf("%-*s  ok  tier %s; %s; ready in %s\n", width, room.Name, room.Isolation, strings.Join(engines, ", "), took)
		console.Printf("%-*s      environment: %s\n%-*s      policy: %s\n", width, "", room.Environment, width, "", room.Policy)
	}
	if len(failed) > 0 {
		return cli.Finding.Errorf("%d of %d rooms cannot be used: %s", len(failed), len(configs), strings.Join(failed, ", "))
	}
	return nil
}
