// Package openshell runs each job in a fresh sandbox of an NVIDIA OpenShell
// gateway, over gRPC. It reads each sandbox's policy back, and runs nothing if
// that differs from the one it sent.
//
// A room needs the gateway's Endpoint and an Image. It signs in with a client
// certificate, from OPENSHELL_CERT_FILE and OPENSHELL_KEY_FILE, or a bearer
// token, from OPENSHELL_TOKEN. OPENSHELL_CA_FILE names the gateway's authority.
//
// The few messages are written by field number, as of OpenShell 0.1.10. The
// comment above each names its fields.
package openshell

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"

	pb "github.com/fanseal/fanseal/internal/protofields"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/owner"
	"github.com/fanseal/fanseal/providers/internal/remote"
)

// Open implements [providers.Opener]. It makes one sandbox.
func Open(ctx context.Context, config providers.Config) (providers.Room, error) {
	who, err := identityFromEnvironment()
	if err != nil {
		return nil, err
	}
	if config.Endpoint == "" || config.Image == "" {
		return nil, errors.New("an openshell room needs an endpoint, such as https://localhost:17670, and an image")
	}
	g, err := dial(config.Endpoint, who)
	if err != nil {
		return nil, err
	}
	return remote.Open(ctx, config, remote.Profile{
		Provider: "openshell", Image: config.Image, Secrets: remote.Secrets{who.token},
		CreatesPerSecond: 10, StartTime: time.Minute, DeleteTime: 20 * time.Second,
	}, &service{
		gateway: g, image: config.Image, memoryBytes: config.MemoryBytes,
		cpus: strconv.FormatFloat(cmp.Or(config.CPUs, 1), 'f', -1, 64),
		// WorkspaceSelector{workspace=1}
		scope: pb.Message{}.WithText(1, cmp.Or(config.Workspace, "default")),
	})
}

// A service is one workspace of a gateway.
type service struct {
	*gateway
	scope       pb.Message
	image, cpus string
	// memoryBytes is zero when each sandbox is sized for its job.
	memoryBytes int64
}

// Create sends no request_id: a caller may hold only a thousand, and a unique name serves as well.
func (s *service) Create(ctx context.Context, order remote.Order) (remote.Sandbox, error) {
	made := &sandbox{service: s, order: order}
	// CreateSandboxRequest{spec=1, name=2, labels=3, workspace_scope=7}
	request := pb.Message{}.With(1, made.spec()).WithText(2, order.Name).WithMap(3, order.Labels).With(7, s.scope)
	err := s.call(ctx, "CreateSandbox", request, func(reply pb.Fields) { made.id = listed(reply.In(1)).ID })
	if is(err, codes.InvalidArgument) || is(err, codes.NotFound) {
		remote.AsCallError(err).Kind = providers.Unusable
	}
	if err = cmp.Or(err, remote.CheckID(made.id)); err != nil {
		return nil, err
	}
	return made, nil
}

// listed reads Sandbox{metadata=1 {id=1, name=2, labels=4}}.
func listed(sandbox pb.Fields) remote.Listed {
	metadata := sandbox.In(1)
	return remote.Listed{ID: metadata.Text(1), Name: metadata.Text(2), Labels: metadata.Map(4)}
}

func (s *service) List(ctx context.Context, token string) (page []remote.Listed, next string, err error) {
	// ListSandboxesRequest{page_size=1, page_token=2, label_selector=3, workspace_scope=4}
	request := pb.Message{}.WithInt(1, 100).WithText(2, token).WithText(3, owner.Label+"="+owner.LabelValue).With(4, s.scope)
	err = s.call(ctx, "ListSandboxes", request, func(reply pb.Fields) {
		// ListSandboxesResponse{sandboxes=1, next_page_token=2}
		for _, sandbox := range reply.Each(1) {
			page = append(page, listed(sandbox))
		}
		next = reply.Text(2)
	})
	return page, next, err
}

// get reads the Sandbox of that name, unless it is gone or another has taken the name.
func (s *service) get(ctx context.Context, target remote.Listed, read func(sandbox pb.Fields)) (found bool, err error) {
	// GetSandboxRequest{name=1, workspace_scope=2} gives SandboxResponse{sandbox=1}
	err = s.call(ctx, "GetSandbox", pb.Message{}.WithText(1, target.Name).With(2, s.scope), func(reply pb.Fields) {
		if found = listed(reply.In(1)).ID == target.ID; found {
			read(reply.In(1))
		}
	})
	if is(err, codes.NotFound) {
		return false, nil
	}
	return found, err
}

func (s *service) Delete(ctx context.Context, target remote.Listed) error {
	const completed, alreadyAbsent = 1, 3
	var outcome int64
	// DeleteSandboxRequest{name=1, workspace_scope=2, allow_missing=3} gives {outcome=2}
	request := pb.Message{}.WithText(1, target.Name).With(2, s.scope).WithTrue(3)
	err := s.call(ctx, "DeleteSandbox", request, func(reply pb.Fields) { outcome = reply.Int(2) })
	if err != nil || outcome == completed || outcome == alreadyAbsent {
		return err
	}
	return remote.Poll(ctx, func() (bool, error) {
		found, err := s.get(ctx, target, func(pb.Fields) {})
		return !found, err
	})
}
