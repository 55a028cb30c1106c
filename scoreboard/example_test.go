package scoreboard_test

import (
	"context"
	"fmt"
	"os"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/scoreboard"
)

func ExampleCSV() {
	ctx := context.Background()
	b, err := bundle.Read(ctx, bundle.InFile("testdata/format-1/bundle.jsonl.gz"), nil)
	if err == nil {
		err = scoreboard.CSV(ctx, os.Stdout, b)
	}
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// rank,name,kind,trials,passed,scored,metric,disagreed,incomplete
	// 1,cubic.js,series,2,1,2,0.12144481604827564,0,0
	// 2,linear.js,series,2,0,2,0.5556385172850576,0,0
	// 3,sorts.js,broken,2,0,0,,2,0
	// 4,throws.js,broken,2,0,0,,0,0
}
