// Fanout-cartpole grades 64 cart-pole controllers from 4 angles, each trial on
// two engines, and writes the signed bundle and its scoreboard. With -verify it
// rechecks the latest bundle and page, and starts no sandbox.
package main

import (
	"embed"

	"github.com/fanseal/fanseal/cmd/cartpole"
)

//go:embed sweep.yaml trial.js
var files embed.FS

func main() { cartpole.Main(files) }
