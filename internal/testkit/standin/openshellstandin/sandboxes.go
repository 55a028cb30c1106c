package openshellstandin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/fanseal/fanseal/internal/openshellpb"
	"github.com/fanseal/fanseal/internal/testkit/standin"
)

var (
	sandboxName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,17}[a-z0-9])?$`)
	labelText   = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?$`)
	quantity    = regexp.MustCompile(`^[0-9.]+(m|Mi|Gi)?$`)
)

// A sandbox is the gateway's record of a box. Its phase moves on when it is read.
type sandbox struct {
	*standin.Box
	spec  *pb.Spec
	phase pb.Phase
}

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

// extend appends encoded fields to a reply.
func extend[M proto.Message](reply M, fields ...[]byte) M {
	reply.ProtoReflect().SetUnknown(slices.Concat(fields...))
	return reply
}

// undeclared is a field that the client must ignore, as it does most of what a real gateway sends.
var undeclared = protowire.AppendVarint(protowire.AppendTag(nil, 103, protowire.VarintType), 1)

func (s *Server) create(request *pb.CreateRequest) (proto.Message, error) {
	spec, name, labels := request.GetSpec(), request.GetName(), request.GetLabels()
	template, policy := spec.GetTemplate(), spec.GetPolicy()
	for key, value := range labels {
		if !labelText.MatchString(key) || !labelText.MatchString(value) {
			return nil, invalid("invalid label %s=%s", key, value)
		}
	}
	limits := template.GetResources().GetFields()["limits"].GetStructValue().GetFields()
	for _, name := range []string{"cpu", "memory"} {
		if !quantity.MatchString(limits[name].GetStringValue()) {
			return nil, invalid("the stand-in requires the limit %s, as a string", name)
		}
	}
	// A sandbox stops with its main process.
	seconds, _ := strings.CutPrefix(strings.Join(spec.GetCommand(), " "), "sleep ")
	lifetime, _ := time.ParseDuration(seconds + "s")
	switch {
	case !sandboxName.MatchString(name):
		return nil, invalid("a name has at most 19 of a-z, 0-9 and -")
	case policy.GetVersion() != 1 || !slices.Contains(policy.GetFilesystem().GetReadWrite(), "/tmp") || !slices.Contains(policy.GetFilesystem().GetReadOnly(), "/usr"):
		return nil, invalid("the stand-in requires a policy of version 1 that reads /usr and writes /tmp")
	case s.Find(name) != nil:
		return nil, status.Error(codes.AlreadyExists, name)
	}
	box, err := s.Create(standin.Spec{
		Name: name, Image: template.GetImage(), Labels: labels, Lifetime: lifetime,
		Networked: len(policy.GetNetworkPolicies())+len(policy.GetCedarPolicy()) > 0,
	})
	if errors.Is(err, standin.ErrFull) {
		return nil, exhausted()
	} else if err != nil {
		return nil, err
	}
	s.sandboxes[box.ID] = &sandbox{Box: box, spec: spec, phase: pb.Phase_PROVISIONING}
	return &pb.SandboxReply{Sandbox: s.describe(s.sandboxes[box.ID])}, nil
}

// named finds a sandbox, also one that a test made without calling the gateway.
func (s *Server) named(name string) (*sandbox, error) {
	box := s.Find(name)
	if box == nil || box.Name != name {
		return nil, status.Error(codes.NotFound, "sandbox not found")
	}
	if s.sandboxes[box.ID] == nil {
		s.sandboxes[box.ID] = &sandbox{Box: box, phase: pb.Phase_READY}
	}
	return s.sandboxes[box.ID], nil
}

func (s *Server) describe(b *sandbox) *pb.Sandbox {
	state := &pb.Sandbox_Status{Phase: b.phase}
	if b.phase == pb.Phase_FAILED {
		state.Conditions = []*pb.Sandbox_Condition{{Message: "cannot pull " + b.Image}}
	}
	metadata := extend(&pb.Sandbox_Metadata{Id: b.ID, Name: b.Name, Labels: b.Labels}, undeclared)
	return extend(&pb.Sandbox{Metadata: metadata, Spec: b.spec, Status: state}, s.extra.Sandbox)
}

func (s *Server) get(request *pb.GetRequest) (proto.Message, error) {
	b, err := s.named(request.GetName())
	if err != nil {
		return nil, err
	}
	reply := &pb.SandboxReply{Sandbox: s.describe(b)}
	switch {
	case b.phase == pb.Phase_PROVISIONING && b.Image != image:
		b.phase = pb.Phase_FAILED
	case b.phase == pb.Phase_PROVISIONING:
		b.phase = pb.Phase_READY
	case b.phase == pb.Phase_DELETING:
		b.Destroy()
	}
	return reply, nil
}

func (s *Server) config(request *pb.ConfigRequest) (proto.Message, error) {
	b, err := s.named(request.GetName())
	if err != nil {
		return nil, err
	}
	policy := cmp.Or(proto.CloneOf(b.spec.GetPolicy()), &pb.Policy{})
	if b.Networked {
		policy.NetworkPolicies = [][]byte{nil}
	}
	encoded, err := proto.Marshal(policy)
	return extend(&pb.ConfigReply{
		Policy: policy, PolicyHash: fmt.Sprintf("%x", sha256.Sum256(encoded)), PolicySource: pb.ConfigReply_SANDBOX,
		Settings:                    map[string]*pb.ConfigReply_Setting{"agent_policy_proposals_enabled": {}},
		PolicyValidationFailureMode: "fail_closed", ConfigurationAdmitted: true,
	}, undeclared, s.extra.Config), err
}

func (s *Server) info(*emptypb.Empty) (proto.Message, error) {
	if s.driver == "" {
		return nil, status.Error(codes.PermissionDenied, "the role platform_admin is required")
	}
	// The vm driver takes any limits and applies none. Another vendor's driver may not say.
	driver := &pb.InfoReply_Driver{Name: s.driver}
	if applies, says := map[string]bool{"docker": true, "podman": true, "kubernetes": true, "vm": false}[s.driver]; says {
		limit := &pb.InfoReply_Limit{Supported: applies}
		driver.Capabilities = &pb.InfoReply_Capabilities{Resources: &pb.InfoReply_Resources{Cpu: limit, Memory: limit}}
	}
	return &pb.InfoReply{GatewayVersion: "0.1.10", ComputeDrivers: []*pb.InfoReply_Driver{driver}}, nil
}

func (s *Server) list(request *pb.ListRequest) (proto.Message, error) {
	labels := map[string]string{}
	for pair := range strings.FieldsFuncSeq(request.GetLabelSelector(), func(r rune) bool { return r == ',' }) {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, invalid("invalid label selector")
		}
		labels[key] = value
	}
	page, next, err := s.Page(request.GetPageToken(), labels)
	if err != nil {
		return nil, invalid("%v", err)
	}
	reply := &pb.ListReply{NextPageToken: next}
	for _, box := range page {
		if b, err := s.named(box.Name); err == nil {
			reply.Sandboxes = append(reply.Sandboxes, s.describe(b))
		}
	}
	return reply, nil
}

func (s *Server) delete(request *pb.DeleteRequest) (proto.Message, error) {
	switch b, err := s.named(request.GetName()); {
	case b != nil:
		b.phase = pb.Phase_DELETING
		return &pb.DeleteReply{Outcome: pb.DeleteReply_ACCEPTED}, nil
	case request.GetAllowMissing():
		return &pb.DeleteReply{Outcome: pb.DeleteReply_ALREADY_ABSENT}, nil
	default:
		return nil, err
	}
}

func (s *Server) exec(ctx context.Context, request *pb.ExecRequest, send func(any) error) error {
	s.mu.Lock()
	b, err := s.named(request.GetSandbox())
	usable := err == nil && b.phase == pb.Phase_READY
	s.mu.Unlock()
	argv := request.GetCommand()
	unfit := func(arg string) bool { return len(arg) > 32<<10 || strings.ContainsRune(arg, 0) }
	switch {
	case err != nil:
		return err
	case !usable:
		return status.Error(codes.FailedPrecondition, "sandbox is not ready")
	case len(argv) == 0 || len(argv) > 1024 || slices.ContainsFunc(argv, unfit):
		return invalid("the command is empty, too long, or has a null byte")
	}
	var sending sync.Mutex
	sendEvent := func(event *pb.ExecEvent) {
		sending.Lock()
		defer sending.Unlock()
		_ = send(event) // A failed send ends ctx, and so the command.
	}
	code, err := b.Exec(ctx, argv, request.GetStdin(),
		standin.WriterFunc(func(data []byte) { sendEvent(&pb.ExecEvent{Stdout: &pb.ExecEvent_Output{Data: slices.Clone(data)}}) }),
		standin.WriterFunc(func(data []byte) { sendEvent(&pb.ExecEvent{Stderr: &pb.ExecEvent_Output{Data: slices.Clone(data)}}) }))
	if err != nil {
		return status.Errorf(codes.Unavailable, "the relay closed: %v", err)
	}
	return send(&pb.ExecEvent{Exit: &pb.ExecEvent_Exit{Code: int32(code)}})
}
