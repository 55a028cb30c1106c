package main

import (
	"context"
	"errors"

	"github.com/fanseal/fanseal/bundle"
)

func (o *options) gate(context.Context, *bundle.Bundle) error { return errors.ErrUnsupported }
