package dockercloud

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/fanseal/fanseal/providers/internal/remote"
	"github.com/fanseal/fanseal/record"
)

type sandbox struct {
	*service
	order remote.Order
	uid   string
	// seen is the sandbox as State last read it.
	seen *description
	// endpoint serves the sandbox's files and processes, to the bearer of credential.
	endpoint, credential string
	issued               time.Time
	// spools is set once a command's output has been collected in files.
	spools bool
}

// A description is a sandbox as the API reports it.
type description struct {
	UID, DisplayName string
	Core             struct {
		Status, Etag, ImageRef string
		Labels                 map[string]string
		Ports                  []json.RawMessage
		// A 64-bit integer comes as a string, which json.Number accepts.
		Resources struct{ CPUs, MemoryMiB json.Number }
		Endpoint  struct{ URI string }
	}
	EffectiveFeatures struct {
		Timeouts struct{ OnTimeout, InitialTimeout string }
	}
	Failure struct{ Message string }
}

func (s *sandbox) ID() string { return s.uid }

func (s *sandbox) State(ctx context.Context) (remote.State, string, error) {
	d, err := s.describe(ctx, s.uid)
	if err != nil || d == nil {
		return remote.Down, "it is gone", err
	}
	s.seen = d
	switch status := d.Core.Status; {
	case status == "running" && d.Core.Endpoint.URI != "":
		return remote.Up, "", nil
	case status == "running" || status == "creating" || status == "starting":
		return remote.Starting, "", nil
	}
	return remote.Down, fmt.Sprintf("its status is %s (%s)", d.Core.Status, d.Failure.Message), nil
}

func (s *sandbox) Inspect(ctx context.Context) (remote.Inspection, error) {
	policy, err := remote.Decode[struct {
		Effective struct {
			Mode          string
			AllowNetworks []struct{ Network string }
		}
	}](s.manage(ctx, remote.Request{Doing: "reading the network policy", URL: "/v1/sandboxes/" + s.uid + "/network-policies"}))
	if err != nil {
		return remote.Inspection{}, err
	}
	const remedy = "make deny-all the account's default, with sbx --cloud policy init deny-all"
	var flaw string
	switch effective, core := policy.Effective, &s.seen.Core; {
	case effective.Mode != "denyAll":
		flaw = fmt.Sprintf("its network policy is %q; %s", effective.Mode, remedy)
	case len(effective.AllowNetworks) > 0:
		flaw = fmt.Sprintf("its network policy lets traffic out to %s; remove the account's allow rules", effective.AllowNetworks[0].Network)
	case len(core.Ports) > 0:
		flaw = "it has a published port"
	case !s.hasSize():
		flaw = fmt.Sprintf("it has %s CPUs and %s MiB, which is not the size that was asked and priced for", core.Resources.CPUs, core.Resources.MemoryMiB)
	case !s.expires():
		flaw = fmt.Sprintf("the service says that it will not delete it after %v", s.order.Lifetime)
	}
	if flaw != "" {
		return remote.Inspection{}, remote.Unusable("nothing is run in the sandbox: %s", flaw)
	}
	endpoint, err := remote.Address(s.seen.Core.Endpoint.URI)
	if err != nil {
		return remote.Inspection{}, remote.Unusable("the sandbox's address: %w", err)
	}
	s.endpoint = endpoint.String()
	return remote.Inspection{
		Tier:        record.VM,
		Environment: "dockercloud image=" + s.seen.Core.ImageRef,
		Policy:      fmt.Sprintf("dockercloud egress=denied cpus=%d memory=%dMiB", s.cpus, s.cpus*mibPerCPU),
		MemoryBytes: s.cpus * mibPerCPU << 20,
	}, nil
}

func (s *sandbox) hasSize() bool {
	size := s.seen.Core.Resources
	return size.CPUs.String() == fmt.Sprint(s.cpus) && size.MemoryMiB.String() == fmt.Sprint(s.cpus*mibPerCPU)
}

// expires looks only for a contradiction. The service need not report a timeout, and refuses a create whose fields it does not know.
func (s *sandbox) expires() bool {
	timeouts := s.seen.EffectiveFeatures.Timeouts
	lifetime, err := time.ParseDuration(cmp.Or(timeouts.InitialTimeout, "0s"))
	return err == nil && lifetime <= s.order.Lifetime && cmp.Or(timeouts.OnTimeout, "delete") == "delete"
}
