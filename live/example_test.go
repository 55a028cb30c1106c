package live_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/live"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/bubblewrap"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
)

// solve makes one attempt at the task, and signs it into the store.
func solve(ctx context.Context, store bundle.Store, key *record.PrivateKey) (attempt []byte, err error) {
	task, err := sweep.LoadLive("../examples/agent-task/sweep.yaml")
	if err != nil {
		return nil, err
	}
	recorder, err := live.Begin(ctx, live.Config{
		Plan: task.Plan, Open: bubblewrap.Open, Room: providers.Config{Name: "bwrap"}, Store: store, Key: key,
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, recorder.Close(ctx)) }()

	session, err := recorder.Open(ctx)
	if err != nil {
		return nil, err
	}
	seen, err := session.Run(ctx, "./revenue.sh | head -n 1")
	if err != nil {
		return nil, err
	}
	if err := session.Write(ctx, "answer.txt", []byte(seen.Stdout)); err != nil {
		return nil, err
	}
	_, err = session.Close(ctx)
	return session.Attempt(), err
}

// The attempt that a session leaves is a candidate file for a sweep of the same task.
func Example() {
	key, err := record.LoadKey("harness.key")
	if err != nil {
		fmt.Println(err)
		return
	}
	attempt, err := solve(context.Background(), bundle.Folder("session"), key)
	fmt.Println(string(attempt), err)
}
