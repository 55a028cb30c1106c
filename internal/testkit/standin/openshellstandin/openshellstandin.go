// Package openshellstandin is a stand-in for an NVIDIA OpenShell gateway of
// version 0.1.10, on loopback: gRPC over TLS, with client certificates and
// bearer tokens. Programs really run, confined by bubblewrap.
package openshellstandin

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"
	"sync"
	"testing"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/fanseal/fanseal/internal/openshellpb"
	"github.com/fanseal/fanseal/internal/testkit/need"
	"github.com/fanseal/fanseal/internal/testkit/standin"
	"github.com/fanseal/fanseal/internal/testkit/testcert"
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

// Extra holds encoded fields to append to replies. A later field replaces or extends an earlier one.
type Extra struct {
	// Sandbox extends a [pb.Sandbox], and Config a [pb.ConfigReply].
	Sandbox, Config []byte
}

// Start serves until the test ends.
func Start(tb testing.TB) *Server {
	tb.Helper()
	s := &Server{Service: standin.New(tb), sandboxes: map[string]*sandbox{}, driver: "docker"}
	s.token = s.Secret()
	certFile, keyFile := testcert.Write(tb)
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	need.NoError(tb, err)
	config := &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: x509.NewCertPool()}
	config.ClientCAs.AddCert(pair.Leaf)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	need.NoError(tb, err)
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(config)), grpc.MaxRecvMsgSize(1<<20),
		grpc.UnknownServiceHandler(s.handle), grpc.WaitForHandlers(true))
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

// A method is one call of the service. serve reads the request, once that has been received.
type method struct {
	call    standin.Call
	request proto.Message
	serve   func(ctx context.Context, send func(reply any) error) error
}

func unary[R proto.Message](s *Server, call standin.Call, request R, serve func(R) (proto.Message, error)) method {
	return method{call, request, func(_ context.Context, send func(any) error) error {
		s.mu.Lock()
		reply, err := serve(request)
		s.mu.Unlock()
		if err != nil {
			return err
		}
		return send(reply)
	}}
}

func (s *Server) method(name string) (method, bool) {
	exec := &pb.ExecRequest{}
	m, ok := map[string]method{
		"CreateSandbox":    unary(s, standin.Create, &pb.CreateRequest{}, s.create),
		"GetSandbox":       unary(s, standin.Read, &pb.GetRequest{}, s.get),
		"GetSandboxConfig": unary(s, standin.Read, &pb.ConfigRequest{}, s.config),
		"GetGatewayInfo":   unary(s, standin.Read, &emptypb.Empty{}, s.info),
		"ListSandboxes":    unary(s, standin.List, &pb.ListRequest{}, s.list),
		"DeleteSandbox":    unary(s, standin.Delete, &pb.DeleteRequest{}, s.delete),
		"ExecSandbox":      {standin.Exec, exec, func(ctx context.Context, send func(any) error) error { return s.exec(ctx, exec, send) }},
	}[strings.TrimPrefix(name, "/openshell.v1.OpenShell/")]
	return m, ok
}

func (s *Server) handle(_ any, stream grpc.ServerStream) error {
	ctx := stream.Context()
	name, _ := grpc.MethodFromServerStream(stream)
	m, ok := s.method(name)
	if !ok {
		return status.Error(codes.Unimplemented, name)
	}
	if err := stream.RecvMsg(m.request); err != nil {
		return err
	}
	if exec, ok := m.request.(*pb.ExecRequest); ok && len(exec.GetStdin()) > 0 {
		m.call = standin.Upload
	}
	trouble := s.Arrive(m.call)
	if err := s.admit(ctx, m.request); err != nil {
		return err
	}
	switch trouble {
	case standin.Throttle:
		return exhausted()
	case standin.Fail:
		return status.Errorf(codes.Internal, "\x1b[31mfailed for %s", metadata.ValueFromIncomingContext(ctx, "authorization"))
	case standin.LoseReply, standin.Cut:
		return s.drop(stream, m, trouble)
	default:
		return m.serve(ctx, stream.SendMsg)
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

// drop serves a call, and closes the connection in place of replying. Under Cut it sends the first of several replies.
func (s *Server) drop(stream grpc.ServerStream, m method, trouble standin.Trouble) error {
	var replies []any
	err := m.serve(stream.Context(), func(reply any) error {
		replies = append(replies, reply)
		return nil
	})
	if err == nil && trouble == standin.Cut && len(replies) > 1 {
		err = stream.SendMsg(replies[0])
	}
	client, _ := peer.FromContext(stream.Context())
	if conn, ok := s.conns.Load(client.Addr.String()); ok && err == nil {
		err = conn.(net.Conn).Close()
	}
	return err
}

func (s *Server) admit(ctx context.Context, request proto.Message) error {
	client, _ := peer.FromContext(ctx)
	info, _ := client.AuthInfo.(credentials.TLSInfo)
	bearer := metadata.ValueFromIncomingContext(ctx, "authorization")
	scoped, needsScope := request.(interface{ GetScope() *pb.Scope })
	switch others := pb.Unknown(request); {
	case s.Revoked() || len(bearer) == 0 && len(info.State.VerifiedChains) == 0:
		return status.Error(codes.Unauthenticated, "no valid credential")
	case len(bearer) > 0 && bearer[0] != "Bearer "+s.token:
		return status.Errorf(codes.Unauthenticated, "invalid or expired token %s", bearer)
	case len(others) > 0:
		return status.Errorf(codes.InvalidArgument, "unexpected fields %v", others)
	case needsScope && scoped.GetScope() == nil:
		return status.Error(codes.InvalidArgument, "workspace_scope is required")
	case needsScope && scoped.GetScope().GetWorkspace() != "default":
		return status.Error(codes.NotFound, "no such workspace")
	}
	return nil
}
