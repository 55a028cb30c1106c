package redisqueue_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/pool/redisqueue"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/bubblewrap"
)

// Any [providers.Opener], your own included, can serve a room of a fleet.
func ExampleClient_Serve() {
	ctx := context.Background()
	worker, err := pool.OpenWorker(ctx, bubblewrap.Open, providers.Config{Name: "bwrap", Concurrency: 4})
	if err != nil {
		fmt.Println(err)
		return
	}
	client, err := redisqueue.Connect(ctx, "redis://room-bwrap@fleet")
	if err == nil {
		err = errors.Join(client.Serve(ctx, worker, redisqueue.ServeOptions{}), client.Close())
	}
	fmt.Println(errors.Join(err, worker.Close()))
}
