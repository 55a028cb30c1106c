// Export-assets writes the npm assets and their licences into a folder, for a release
// archive or an image:
//
//	go run ./scripts/export-assets DIR
package main

import (
	"context"
	"log"
	"os"

	"github.com/fanseal/fanseal/internal/npmasset"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: export-assets DIR")
	}
	for _, asset := range []npmasset.Asset{npmasset.QuickJS, npmasset.ECharts} {
		if err := asset.Export(context.Background(), os.Args[1], os.Stderr); err != nil {
			log.Fatal(err)
		}
	}
}
