package pool

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const sourceCacheBytes = 128 << 20

// A sourceCache keeps the texts that a worker has fetched. It is emptied when
// full, which is cheap: the few texts that every task names are soon fetched again.
type sourceCache struct {
	mu    sync.Mutex
	texts plan.Sources
	bytes int
}

// requests joins a task's recipes with the sources they name.
func (c *sourceCache) requests(ctx context.Context, d Delivery) ([]*record.Request, error) {
	recipes := d.Task().Recipes
	if len(recipes) == 0 {
		return nil, errors.New("the task has no request")
	}
	requests := make([]*record.Request, len(recipes))
	sources := plan.Sources{}
	for i := range recipes {
		var err error
		for digest := range recipes[i].WithoutLarge().Digests() {
			if sources[digest], err = c.get(ctx, d, digest); err != nil {
				return nil, fmt.Errorf("fetching the source %s: %w", digest.Short(), err)
			}
		}
		if requests[i], err = recipes[i].Request(sources); err != nil {
			return nil, err
		}
	}
	return requests, nil
}

func (c *sourceCache) get(ctx context.Context, d Delivery, digest record.Digest) (record.Bytes, error) {
	c.mu.Lock()
	text, ok := c.texts[digest]
	c.mu.Unlock()
	if ok {
		return text, nil
	}
	text, err := d.Source(ctx, digest)
	if err != nil {
		return "", err
	}
	if record.Sum([]byte(text)) != digest {
		return "", errors.New("its content does not match its digest")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes += len(text); c.texts == nil || c.bytes > sourceCacheBytes {
		c.texts, c.bytes = plan.Sources{}, len(text)
	}
	c.texts[digest] = text
	return text, nil
}
