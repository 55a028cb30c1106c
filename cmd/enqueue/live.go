package main

import (
	"context"
	"errors"

	"github.com/fanseal/fanseal/internal/cli"
)

func (o *options) serveLive(context.Context, *cli.Console, []string) error {
	return errors.ErrUnsupported
}
