package s3store_test

import (
	"context"
	"fmt"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/bundle/s3store"
)

// Credentials, region and endpoint come from the standard AWS settings.
func ExampleOpen() {
	ctx := context.Background()
	store, err := s3store.Open(ctx, "s3://results/nightly-1")
	if err != nil {
		fmt.Println(err)
		return
	}
	if b, err := bundle.Read(ctx, bundle.InStore(store), nil); err == nil {
		fmt.Println(b.Sealed, b.Tally.Counts().Agreed)
	}
}
