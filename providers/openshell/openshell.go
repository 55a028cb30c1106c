// Package openshell runs each job in a fresh sandbox of an NVIDIA OpenShell
// gateway, over gRPC. It reads each sandbox's policy back, and runs nothing if
// that differs from the one it sent.
//
// A room needs the gateway's Endpoint and an Image. It signs in with a client
// certificate, from OPENSHELL_CERT_FILE and OPENSHELL_KEY_FILE, or a bearer
// token, from OPENSHELL_TOKEN. OPENSHELL_CA_FILE names the gateway's authority.
package openshell

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/fanseal/fanseal/internal/guest"
	pb "github.com/fanseal/fanseal/internal/openshellpb"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/owner"
	"github.com/fanseal/fanseal/providers/internal/remote"
	"github.com/fanseal/fanseal/record"
)

// Provider describes the provider.
func Provider() providers.Provider {
	return providers.Provider{
		Name: "openshell", Open: Open, Concurrency: 4,
		Languages: append(guest.Names(), record.Command),
		Settings:  []string{"image", "command", "engine", "cpus", "memory", "endpoint", "workspace", "creates_per_second"},
	}
}

// Open implements [providers.Opener]. It makes one sandbox.
func Open(ctx context.Context, config providers.Config) (providers.Room, error) {
	who, err := identityFromEnvironment(ctx)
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
		Provider: Provider(), Image: config.Image, Secrets: remote.Secrets{who.token},
		CreatesPerSecond: 10, StartTime: time.Minute, DeleteTime: 20 * time.Second,
	}, &service{
		gateway: g, image: config.Image, memoryBytes: config.MemoryBytes,
		cpus:  strconv.FormatFloat(cmp.Or(config.CPUs, 1), 'f', -1, 64),
		scope: &pb.Scope{Workspace: cmp.Or(config.Workspace, "default")},
	})
}

// A service is one workspace of a gateway.
type service struct {
	*gateway
	scope       *pb.Scope
	image, cpus string
	// memoryBytes is zero when each sandbox is sized for its job.
	memoryBytes int64
}

// Create sends no request_id: the gateway allows a caller only a thousand, and a unique name does the same job.
func (s *service) Create(ctx context.Context, order remote.Order) (remote.Sandbox, error) {
	made := &sandbox{service: s, order: order}
	var reply pb.SandboxReply
	err := s.call(ctx, "CreateSandbox", &pb.CreateRequest{Spec: made.spec(), Name: order.Name, Labels: order.Labels, Scope: s.scope}, &reply)
	made.id = reply.GetSandbox().GetMetadata().GetId()
	if hasCode(err, codes.InvalidArgument) || hasCode(err, codes.NotFound) {
		remote.AsCallError(err).Kind = providers.Unusable
	}
	if err = cmp.Or(err, remote.CheckID(made.id)); err != nil {
		return nil, err
	}
	return made, nil
}

func (s *service) List(ctx context.Context, token string) (page []remote.Listed, next string, err error) {
	var reply pb.ListReply
	request := &pb.ListRequest{PageSize: 100, PageToken: &token, LabelSelector: owner.Label + "=" + owner.LabelValue, Scope: s.scope}
	if err := s.call(ctx, "ListSandboxes", request, &reply); err != nil {
		return nil, "", err
	}
	for _, sandbox := range reply.GetSandboxes() {
		metadata := sandbox.GetMetadata()
		page = append(page, remote.Listed{ID: metadata.GetId(), Name: metadata.GetName(), Labels: metadata.GetLabels()})
	}
	return page, reply.GetNextPageToken(), nil
}

// get returns nil if the sandbox is gone, or another has taken its name.
func (s *service) get(ctx context.Context, target remote.Listed) (*pb.Sandbox, error) {
	var reply pb.SandboxReply
	err := s.call(ctx, "GetSandbox", &pb.GetRequest{Name: target.Name, Scope: s.scope}, &reply)
	switch {
	case err != nil && !hasCode(err, codes.NotFound):
		return nil, err
	case reply.GetSandbox().GetMetadata().GetId() != target.ID:
		return nil, nil
	}
	return reply.GetSandbox(), nil
}

func (s *service) Delete(ctx context.Context, target remote.Listed) error {
	var reply pb.DeleteReply
	err := s.call(ctx, "DeleteSandbox", &pb.DeleteRequest{Name: target.Name, Scope: s.scope, AllowMissing: true}, &reply)
	if outcome := reply.GetOutcome(); err != nil || outcome == pb.DeleteReply_COMPLETED || outcome == pb.DeleteReply_ALREADY_ABSENT {
		return err
	}
	return remote.Poll(ctx, func() (bool, error) {
		found, err := s.get(ctx, target)
		return found == nil, err
	})
}
