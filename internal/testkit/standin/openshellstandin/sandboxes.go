package openshellstandin

import (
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
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/fanseal/fanseal/internal/protofields"
	"github.com/fanseal/fanseal/internal/testkit/standin"
)

// The values of SandboxPhase.
const (
	provisioning = 1
	ready        = 2
	failed       = 3
	deleting     = 4
)

var (
	sandboxName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,17}[a-z0-9])?$`)
	labelText   = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?$`)
	quantity    = regexp.MustCompile(`^[0-9.]+(m|Mi|Gi)?$`)
)

// A sandbox is the gateway's record of a box. Its phase moves on when it is read.
type sandbox struct {
	*standin.Box
	spec  pb.Message
	phase int64
}

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

// checkResources reads the limits with the protobuf library's own Struct.
func checkResources(encoded []byte) error {
	var resources structpb.Struct
	if err := proto.Unmarshal(encoded, &resources); err != nil {
		return invalid("resources: %v", err)
	}
	for _, name := range []string{"cpu", "memory"} {
		if limit := resources.GetFields()["limits"].GetStructValue().GetFields()[name]; !quantity.MatchString(limit.GetStringValue()) {
			return invalid("the stand-in requires the limit %s, as a string", name)
		}
	}
	return nil
}

func (s *Server) create(request pb.Fields) (pb.Message, error) {
	spec, name, labels := request.In(1), request.Text(2), request.Map(3)
	template, policy := spec.In(6), spec.In(7)
	for key, value := range labels {
		if !labelText.MatchString(key) || !labelText.MatchString(value) {
			return nil, invalid("invalid label %s=%s", key, value)
		}
	}
	if err := checkResources(template.Bytes(7)); err != nil {
		return nil, err
	}
	// A sandbox stops with its main process.
	seconds, _ := strings.CutPrefix(strings.Join(spec.Texts(12), " "), "sleep ")
	lifetime, _ := time.ParseDuration(seconds + "s")
	switch {
	case !sandboxName.MatchString(name):
		return nil, invalid("a name has at most 19 of a-z, 0-9 and -")
	case policy.Int(1) != 1 || !slices.Contains(policy.In(2).Texts(3), "/tmp") || !slices.Contains(policy.In(2).Texts(2), "/usr"):
		return nil, invalid("the stand-in requires a policy of version 1 that reads /usr and writes /tmp")
	case request.Err() != nil:
		return nil, invalid("%v", request.Err())
	case s.Find(name) != nil:
		return nil, status.Error(codes.AlreadyExists, name)
	}
	box, err := s.Create(standin.Spec{
		Name: name, Image: template.Text(1), Labels: labels, Lifetime: lifetime, Networked: policy.Has(5) || policy.Has(7),
	})
	if errors.Is(err, standin.ErrFull) {
		return nil, exhausted()
	} else if err != nil {
		return nil, err
	}
	s.sandboxes[box.ID] = &sandbox{Box: box, spec: request.Bytes(1), phase: provisioning}
	return pb.Message{}.With(1, s.describe(s.sandboxes[box.ID])), nil
}

// named also knows the boxes that a test made behind the gateway's back.
func (s *Server) named(name string) (*sandbox, error) {
	box := s.Find(name)
	if box == nil || box.Name != name {
		return nil, status.Error(codes.NotFound, "sandbox not found")
	}
	if s.sandboxes[box.ID] == nil {
		s.sandboxes[box.ID] = &sandbox{Box: box, phase: ready}
	}
	return s.sandboxes[box.ID], nil
}

func (s *Server) describe(b *sandbox) pb.Message {
	state := pb.Message{}.WithInt(6, b.phase)
	if b.phase == failed {
		state = state.With(5, pb.Message{}.WithText(1, "Ready").WithText(2, "False").WithText(4, "cannot pull "+b.Image))
	}
	metadata := pb.Message{}.WithText(1, b.ID).WithText(2, b.Name).WithMap(4, b.Labels).With(103, pb.Message{}.WithInt(1, b.Born.Unix()))
	return append(pb.Message{}.With(1, metadata).With(2, b.spec).With(3, state), s.extra.Sandbox...)
}

func (s *Server) get(request pb.Fields) (pb.Message, error) {
	b, err := s.named(request.Text(1))
	if err != nil {
		return nil, err
	}
	reply := pb.Message{}.With(1, s.describe(b))
	switch {
	case b.phase == provisioning && b.Image != image:
		b.phase = failed
	case b.phase == provisioning:
		b.phase = ready
	case b.phase == deleting:
		b.Destroy()
	}
	return reply, nil
}

func (s *Server) config(request pb.Fields) (pb.Message, error) {
	b, err := s.named(request.Text(1))
	if err != nil {
		return nil, err
	}
	policy := pb.Message(slices.Clone(pb.Parse(b.spec).Bytes(7)))
	if b.Networked {
		rule := pb.Message{}.WithText(1, "web").With(2, pb.Message{}.WithText(1, "**.invalid").WithInt(2, 443))
		policy = policy.With(5, pb.Message{}.WithText(1, "web").With(2, rule))
	}
	unset := pb.Message{}.WithText(1, "agent_policy_proposals_enabled").With(2, nil)
	reply := pb.Message{}.With(1, policy).WithInt(2, 1).WithText(3, fmt.Sprintf("%x", sha256.Sum256(policy))).
		With(4, unset).WithInt(6, 1).WithText(10, "default").WithText(11, "fail_closed").WithTrue(13)
	return append(reply, s.extra.Config...), nil
}

func (s *Server) info(pb.Fields) (pb.Message, error) {
	if s.driver == "" {
		return nil, status.Error(codes.PermissionDenied, "the role platform_admin is required")
	}
	return pb.Message{}.WithInt(1, 1).WithText(2, "0.1.10").With(3, pb.Message{}.WithText(1, s.driver)), nil
}

func (s *Server) list(request pb.Fields) (pb.Message, error) {
	labels := map[string]string{}
	for pair := range strings.FieldsFuncSeq(request.Text(3), func(r rune) bool { return r == ',' }) {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, invalid("invalid label selector")
		}
		labels[key] = value
	}
	page, next, err := s.Page(request.Text(2), labels)
	if err != nil {
		return nil, invalid("%v", err)
	}
	var reply pb.Message
	for _, box := range page {
		if b, err := s.named(box.Name); err == nil {
			reply = reply.With(1, s.describe(b))
		}
	}
	return reply.WithText(2, next), nil
}

func (s *Server) delete(request pb.Fields) (pb.Message, error) {
	const accepted, alreadyAbsent = 2, 3
	switch b, err := s.named(request.Text(1)); {
	case b != nil:
		b.phase = deleting
		return pb.Message{}.WithInt(2, accepted).WithText(3, b.ID), nil
	case request.Bool(3):
		return pb.Message{}.WithInt(2, alreadyAbsent), nil
	default:
		return nil, err
	}
}

func (s *Server) exec(ctx context.Context, request pb.Fields, send func(pb.Message) error) error {
	s.mu.Lock()
	b, err := s.named(request.Text(1))
	usable := err == nil && b.phase == ready
	s.mu.Unlock()
	argv := request.Texts(2)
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
	code, err := b.Exec(ctx, argv, request.Bytes(6), pipe{&sending, 1, send}, pipe{&sending, 2, send})
	if err != nil {
		return status.Errorf(codes.Unavailable, "the relay closed: %v", err)
	}
	return send(pb.Message{}.With(3, pb.Message{}.WithInt(1, int64(code))))
}

type pipe struct {
	sending *sync.Mutex
	field   pb.Number
	send    func(pb.Message) error
}

func (p pipe) Write(data []byte) (int, error) {
	p.sending.Lock()
	defer p.sending.Unlock()
	return len(data), p.send(pb.Message{}.With(p.field, pb.Message{}.WithBytes(1, data)))
}
