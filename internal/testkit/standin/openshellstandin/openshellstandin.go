// Package openshellstandin is a stand-in for an NVIDIA OpenShell gateway of
// version 0.1.10, on loopback: gRPC over TLS, with client certificates and
// bearer tokens. Programs really run, confined by bubblewrap.
package openshellstandin

import (
	"context"
	"errors"
	"net"
	"path"
	"sync"
	"testing"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/fanseal/fanseal/internal/protofields"
	"github.com/fanseal/fanseal/internal/testkit/standin"
	"github.com/fanseal/fanseal/providers"
)

const image = "standin/node-python:1"

// A Server is a running stand-in.
type Server struct {
	*standin.Service
	token string
	// conns maps a client's address to its connection.
	conns sync.Map

	mu        sync.Mutex
	sandboxes map[string]*sandbox
	driver    string
	extra     Extra
}

// Extra holds fields to append to replies. A later field replaces or extends an earlier one.
type Extra struct {
	// Sandbox extends the message Sandbox, and Config GetSandboxConfigResponse.
	Sandbox, Config pb.Message
}

// Start serves until the test ends.
func Start(tb testing.TB) *Server {
	tb.Helper()
	s := &Server{Service: standin.New(tb), sandboxes: map[string]*sandbox{}, driver: "docker"}
	s.token = s.Secret()
	config, certFile, keyFile, err := certify(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(config)), grpc.ForceServerCodec(pb.Codec{}),
		grpc.MaxRecvMsgSize(1<<20), grpc.UnknownServiceHandler(s.handle), grpc.WaitForHandlers(true))
	served := make(chan error)
	go func() { served <- server.Serve(tracked{listener, &s.conns}) }()
	tb.Cleanup(func() {
		server.Stop()
		if err := <-served; err != nil && !errors.Is(err, grpc.ErrServerStopped) {
			tb.Error(err)
		}
	})
	s.Env = map[string]string{
		"OPENSHELL_TOKEN": s.token, "OPENSHELL_CA_FILE": certFile, "OPENSHELL_CERT_FILE": certFile, "OPENSHELL_KEY_FILE": keyFile,
	}
	s.Config = providers.Config{
		Name: "openshell", Provider: "openshell", Concurrency: 4, Image: image,
		Endpoint: "https://" + listener.Addr().String(), CreatesPerSecond: 1000,
	}
	return s
}

// SetDriver names the gateway's compute driver. With no name, the caller may not ask for it.
func (s *Server) SetDriver(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.driver = name
}

// Append changes the replies from now on.
func (s *Server) Append(extra Extra) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.extra = extra
}

type tracked struct {
	net.Listener
	conns *sync.Map
}

func (t tracked) Accept() (net.Conn, error) {
	conn, err := t.Listener.Accept()
	if err == nil {
		t.conns.Store(conn.RemoteAddr().String(), conn)
	}
	return conn, err
}

// A method is one call of the service.
type method struct {
	call standin.Call
	// scope is the request's workspace_scope, and others the fields beside it that the stand-in serves.
	scope  pb.Number
	others []pb.Number
	serve  func(ctx context.Context, request pb.Fields, send func(pb.Message) error) error
}

func (s *Server) method(name string) (method, bool) {
	unary := func(serve func(pb.Fields) (pb.Message, error)) func(context.Context, pb.Fields, func(pb.Message) error) error {
		return func(_ context.Context, request pb.Fields, send func(pb.Message) error) error {
			s.mu.Lock()
			reply, err := serve(request)
			s.mu.Unlock()
			if err != nil {
				return err
			}
			return send(reply)
		}
	}
	m, ok := map[string]method{
		"CreateSandbox":    {standin.Create, 7, []pb.Number{1, 2, 3}, unary(s.create)},
		"GetSandbox":       {standin.Read, 2, []pb.Number{1}, unary(s.get)},
		"GetSandboxConfig": {standin.Read, 3, []pb.Number{1}, unary(s.config)},
		"GetGatewayInfo":   {standin.Read, 0, nil, unary(s.info)},
		"ListSandboxes":    {standin.List, 4, []pb.Number{1, 2, 3}, unary(s.list)},
		"DeleteSandbox":    {standin.Delete, 2, []pb.Number{1, 3}, unary(s.delete)},
		"ExecSandbox":      {standin.Exec, 12, []pb.Number{1, 2, 3, 6, 10}, s.exec},
	}[path.Base(name)]
	return m, ok && path.Dir(name) == "/openshell.v1.OpenShell"
}

func (s *Server) handle(_ any, stream grpc.ServerStream) error {
	ctx := stream.Context()
	name, _ := grpc.MethodFromServerStream(stream)
	m, ok := s.method(name)
	if !ok {
		return status.Error(codes.Unimplemented, name)
	}
	var message pb.Message
	if err := stream.RecvMsg(&message); err != nil {
		return err
	}
	request := pb.Parse(message)
	if m.call == standin.Exec && len(request.Bytes(6)) > 0 {
		m.call = standin.Upload
	}
	trouble := s.Arrive(m.call)
	if err := s.admit(ctx, m, request); err != nil {
		return err
	}
	switch trouble {
	case standin.Throttle:
		return exhausted()
	case standin.Fail:
		return status.Errorf(codes.Internal, "\x1b[31mfailed for %s", metadata.ValueFromIncomingContext(ctx, "authorization"))
	case standin.LoseReply, standin.Cut:
		return s.drop(stream, m, request, trouble)
	default:
		return m.serve(ctx, request, func(reply pb.Message) error { return stream.SendMsg(&reply) })
	}
}

func exhausted() error {
	st, err := status.New(codes.ResourceExhausted, "rate limit exceeded").
		WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(standin.RetryAfter)})
	if err != nil {
		return err
	}
	return st.Err()
}

// drop carries a call out and then closes its connection. A cut call first sends some of its replies.
func (s *Server) drop(stream grpc.ServerStream, m method, request pb.Fields, trouble standin.Trouble) error {
	var replies []pb.Message
	err := m.serve(stream.Context(), request, func(reply pb.Message) error {
		replies = append(replies, reply)
		return nil
	})
	if err == nil && trouble == standin.Cut && len(replies) > 1 {
		err = stream.SendMsg(&replies[0])
	}
	client, _ := peer.FromContext(stream.Context())
	if conn, ok := s.conns.Load(client.Addr.String()); ok && err == nil {
		err = conn.(net.Conn).Close()
	}
	return err
}

func (s *Server) admit(ctx context.Context, m method, request pb.Fields) error {
	client, _ := peer.FromContext(ctx)
	info, _ := client.AuthInfo.(credentials.TLSInfo)
	bearer := metadata.ValueFromIncomingContext(ctx, "authorization")
	switch others := request.Besides(append(m.others, m.scope)...); {
	case s.Revoked() || len(bearer) == 0 && len(info.State.VerifiedChains) == 0:
		return status.Error(codes.Unauthenticated, "no valid credential")
	case len(bearer) > 0 && bearer[0] != "Bearer "+s.token:
		return status.Errorf(codes.Unauthenticated, "invalid or expired token %s", bearer)
	case request.Err() != nil || len(others) > 0:
		return status.Errorf(codes.InvalidArgument, "unexpected fields %v: %v", others, request.Err())
	case m.scope != 0 && !request.Has(m.scope):
		return status.Error(codes.InvalidArgument, "workspace_scope is required")
	case m.scope != 0 && request.In(m.scope).Text(1) != "default":
		return status.Error(codes.NotFound, "no such workspace")
	}
	return nil
}
