package pool_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/pool"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/goja"
	"github.com/fanseal/fanseal/providers/quickjs"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// A program that uses the embedded rooms first calls embedded.ServeIfChild in main.
func Example() {
	ctx := context.Background()
	s, err := sweep.Load("../examples/fanout-cartpole/sweep.yaml", "kp=5", "kd=0")
	check(err)
	key, err := record.GenerateKey()
	check(err)
	dir, err := os.MkdirTemp("", "bundle")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	var workers []*pool.Worker
	for name, open := range map[string]providers.Opener{"quickjs": quickjs.Open, "goja": goja.Open} {
		worker, err := pool.OpenWorker(ctx, open, providers.Config{Name: name, Provider: name})
		check(err)
		defer func() { check(worker.Close()) }()
		workers = append(workers, worker)
	}
	queue := pool.NewLocal(workers, nil)
	defer queue.Close()

	batch, err := pool.Open(ctx, bundle.Folder(dir), key, record.NewBatchID(), s.Plan, bundle.Terms{})
	check(err)
	check(batch.Run(ctx, queue, pool.Options{}))

	tally := batch.Bundle().Tally
	fmt.Println(tally.Counts().Agreed, "trials agreed, with", tally.Standings()[0].Metric, "steps in all")
	// Output: 4 trials agreed, with 409 steps in all
}
