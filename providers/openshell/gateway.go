package openshell

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/remote"
)

const (
	tokenVariable = "OPENSHELL_TOKEN"
	certVariable  = "OPENSHELL_CERT_FILE"
	keyVariable   = "OPENSHELL_KEY_FILE"
	caVariable    = "OPENSHELL_CA_FILE"

	methods = "/openshell.v1.OpenShell/"
)

// An identity is how the room signs in.
type identity struct {
	token string
	tls   *tls.Config
	// variables names the environment variables that it came from.
	variables []string
}

func identityFromEnvironment(ctx context.Context) (who identity, err error) {
	who.tls = &tls.Config{MinVersion: tls.VersionTLS12}
	cert, key := os.Getenv(certVariable), os.Getenv(keyVariable)
	if cert == "" && key == "" || os.Getenv(tokenVariable) != "" {
		what := "a bearer token for the gateway, or set " + certVariable + " and " + keyVariable
		if who.token, err = remote.Credential(tokenVariable, what); err != nil {
			return who, err
		}
		who.variables = append(who.variables, tokenVariable)
	}
	// The errors are dropped: they quote the variable's value, which may be a pasted key.
	if cert != "" || key != "" {
		pair, err := input.KeyPair(ctx, cert, key)
		if err != nil {
			return who, fmt.Errorf("%s and %s must name the readable PEM files of a client certificate and its key", certVariable, keyVariable)
		}
		who.tls.Certificates = []tls.Certificate{pair}
		who.variables = append(who.variables, certVariable, keyVariable)
	}
	if ca := os.Getenv(caVariable); ca != "" {
		who.tls.RootCAs = x509.NewCertPool()
		if text, err := input.ReadPEM(ctx, ca); err != nil || !who.tls.RootCAs.AppendCertsFromPEM(text) {
			return who, fmt.Errorf("%s must name a readable PEM file with the gateway's certificate authority", caVariable)
		}
	}
	return who, nil
}

// A gateway makes gRPC calls. It never retries one.
type gateway struct {
	conn *grpc.ClientConn
	who  identity
}

func dial(endpoint string, who identity) (*gateway, error) {
	address, err := remote.Address(endpoint)
	if err != nil {
		return nil, err
	}
	transport, port := credentials.NewTLS(who.tls), "443"
	if address.Scheme == "http" {
		transport, port = insecure.NewCredentials(), "80"
	}
	conn, err := grpc.NewClient("passthrough:///"+net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), port)),
		grpc.WithTransportCredentials(transport), grpc.WithUserAgent("fanseal"), grpc.WithDisableRetry(),
		grpc.WithDefaultCallOptions(grpc.ForceCodec(codec{})))
	if err != nil {
		return nil, err
	}
	return &gateway{conn: conn, who: who}, nil
}

func (g *gateway) Close() error { return g.conn.Close() }

func (g *gateway) withToken(ctx context.Context) context.Context {
	if g.who.token == "" {
		return ctx
	}
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+g.who.token)
}

// A codec leaves replies undecoded. gRPC's own would report a damaged reply as
// an internal error of the gateway, and the call would be retried.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(request any) ([]byte, error) {
	return proto.MarshalOptions{Deterministic: true}.Marshal(request.(proto.Message))
}

func (codec) Unmarshal(data []byte, reply any) error {
	*reply.(*[]byte) = slices.Clone(data)
	return nil
}

func decode(data []byte, reply proto.Message) error {
	if err := proto.Unmarshal(data, reply); err != nil {
		return fmt.Errorf("a damaged protocol buffer: %w", err)
	}
	return nil
}

// call makes a call with one reply.
func (g *gateway) call(ctx context.Context, method string, request, reply proto.Message) error {
	var data []byte
	var reached peer.Peer
	if err := g.conn.Invoke(g.withToken(ctx), methods+method, request, &data, grpc.Peer(&reached)); err != nil {
		return g.failure(method, err, reached.Addr != nil)
	}
	return decode(data, reply)
}

// stream makes a call with many replies.
func (g *gateway) stream(ctx context.Context, method string, request proto.Message, read func(reply []byte) error) error {
	ctx, cancel := context.WithCancel(g.withToken(ctx))
	defer cancel()
	stream, err := g.conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, methods+method)
	if err != nil {
		return g.failure(method, err, false)
	}
	// If the send fails with io.EOF, the first receive says why.
	if err := stream.SendMsg(request); err != nil && !errors.Is(err, io.EOF) {
		return g.failure(method, err, true)
	}
	for replied := false; ; replied = true {
		var reply []byte
		if err := stream.RecvMsg(&reply); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			failure := g.failure(method, err, true)
			failure.NoEffect = failure.NoEffect && !replied
			return failure
		}
		if err := read(reply); err != nil {
			return err
		}
	}
}

// failure classifies a gRPC error. sent is false if the call never had a connection.
func (g *gateway) failure(method string, err error, sent bool) *remote.CallError {
	st := status.Convert(err)
	failure := &remote.CallError{Kind: providers.Broken, Code: st.Code().String(), NoEffect: true}
	var advice string
	switch st.Code() {
	case codes.Unauthenticated, codes.PermissionDenied:
		failure.Kind, advice = providers.Unusable, "; check "+strings.Join(g.who.variables, " and ")
	case codes.Unimplemented:
		failure.Kind, advice = providers.Unusable, "; check that the endpoint is a gateway of version 0.1.10 or later"
	case codes.ResourceExhausted:
		failure.Kind, failure.Transient = providers.Busy, true
	case codes.InvalidArgument, codes.NotFound, codes.FailedPrecondition:
	case codes.Unavailable, codes.Internal, codes.Aborted:
		failure.NoEffect, failure.Transient = !sent, true
	default:
		failure.NoEffect = !sent
	}
	// gRPC reports a refused certificate as an outage, and keeps only the text of its cause.
	if text := st.Message(); !sent && (strings.Contains(text, "tls: ") || strings.Contains(text, "x509: ")) {
		failure.Kind, failure.Transient = providers.Unusable, false
		advice = "; check " + caVariable + ", " + certVariable + " and " + keyVariable
	}
	for _, detail := range st.Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			failure.RetryAfter = info.GetRetryDelay().AsDuration()
		}
	}
	failure.Err = fmt.Errorf("%s: %s: %.400s%s", method, st.Code(), remote.Secrets{g.who.token}.Clean(st.Message()), advice)
	return failure
}

func hasCode(err error, code codes.Code) bool { return remote.AsCallError(err).Code == code.String() }
