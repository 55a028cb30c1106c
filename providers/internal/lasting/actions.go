package lasting

import (
	"context"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/record"
)

// act carries out the call's action.
func (c *call) act(ctx context.Context, asked command) error {
	switch action, name := c.request.Action(), c.request.Process; {
	case (action == record.ActionExec || action == record.ActionStart) != (len(asked.argv) > 0), action != record.ActionExec && name == "":
		return refuse("only exec and start take a command, which they need, and all but exec name a process")
	case action == record.ActionExec:
		ended, err := c.run(ctx, asked, contentOf(c.request, record.StdinPath), c.request.Timeout())
		if err != nil {
			return err
		}
		return c.note(ended)
	case action == record.ActionStart:
		return c.start(ctx, name, asked)
	default:
		return c.actOn(ctx, name)
	}
}

func (c *call) start(ctx context.Context, name string, asked command) error {
	if _, taken := c.processes.LoadOrStore(name, nil); taken {
		return refuse("a process is named %.80q already", name)
	}
	asked.fed = true
	j, err := c.launch(ctx, asked)
	if err != nil {
		c.processes.Delete(name)
		return err
	}
	c.processes.Store(name, j)
	return c.note(outcome{})
}

func (c *call) actOn(ctx context.Context, name string) (err error) {
	found, _ := c.processes.Load(name)
	j, _ := found.(*job)
	missing := refuse("%.80q: %s", name, providers.NoProcess)
	switch action := c.request.Action(); {
	case j == nil:
		err = missing
	case action == record.ActionWait:
		defer c.processes.CompareAndDelete(name, j)
		return c.note(j.wait(ctx, c.request.Timeout(), c.streams.Stop))
	case happened(j.done):
		if err = j.err; err == nil {
			err = missing
		}
	case action == record.ActionTerminate:
		j.signal("TERM")
	case action == record.ActionKill:
		j.stop(record.EndExit)
	case action == record.ActionInput || action == record.ActionEndInput:
		err = c.feed(ctx, j, missing)
	default:
		err = refuse("%.80q is not an action", action)
	}
	if err != nil {
		return err
	}
	return c.note(outcome{})
}

// feed sends the call's input or closes it, after any input that is on its way.
func (c *call) feed(ctx context.Context, j *job, closed error) error {
	sending, cancel := context.WithTimeout(ctx, c.request.Timeout())
	defer cancel()
	go func() {
		select {
		case <-c.streams.Stop:
			cancel()
		case <-sending.Done():
		}
	}()
	select {
	case j.turn <- struct{}{}:
		defer func() { <-j.turn }()
		if c.request.Action() == record.ActionEndInput {
			j.input.end()
			return nil
		}
		if !happened(j.input.ended) && j.input.send(sending, string(contentOf(c.request, record.StdinPath))) {
			return nil
		}
	case <-sending.Done():
	}
	switch {
	case ctx.Err() != nil || c.life.Err() != nil:
		return errGone // the session finds out why
	case happened(j.input.ended):
		return closed
	}
	return refuse("the input was given up before the process %.80q had taken all of it", c.request.Process)
}
