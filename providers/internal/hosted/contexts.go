package hosted

import (
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/boot"
	"github.com/fanseal/fanseal/providers/internal/lifecycle"
)

// inContext reports whether a job goes to a context server. Only a sandbox that this host can see is timed without a supervisor.
func (b *backend) inContext(job providers.Job) bool {
	return b.room.Facts.ContextEngine(b.room.Config, job) != "" && !b.hidden.Load()
}

// wantsServer is inContext for a job's order.
func (b *backend) wantsServer(order lifecycle.Order) bool {
	return order.Kept > 0 && order.Options.Contexts != "" && !b.hidden.Load()
}

// planServer returns the launch of a context server, and the sandbox that it needs.
func (b *backend) planServer(order lifecycle.Order) (*boot.Launch, Spec) {
	options := order.Options
	options.Paths, options.MemoryBytes = b.paths, order.MemoryBytes
	options.Lifetime = order.Kept + order.Limit + b.room.Slack
	launch := boot.NewServer(options)
	return launch, Spec{
		Argv: launch.Argv(), Stdout: launch.Stdout(), Stderr: launch.Stderr(),
		MemoryBytes: order.MemoryBytes + boot.GarbageBytes, Lifetime: options.Lifetime,
	}
}
