package testbed

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/fanseal/fanseal/internal/testkit/need"
)

const s3Bucket = "bundles"

// The users of the store, by their access keys.
const (
	S3Writer = "writer"
	S3Reader = "reader"
	s3Admin  = "admin"
)

// An S3 is an empty prefix in a real SeaweedFS on loopback, behind a proxy that a test can make misbehave.
type S3 struct {
	// URL is the prefix, and Secret the secret key of every user.
	URL, Secret string

	endpoint    string
	interceptor atomic.Pointer[Interceptor]
}

// An Interceptor handles each request in place of the store, and may pass it on.
type Interceptor func(w http.ResponseWriter, r *http.Request, store http.Handler)

// Tests that overlap share one server, which takes seconds to start.
var seaweed struct {
	sync.Mutex
	kill              func()
	dir, host, secret string
	users             int
}

// NewS3 returns a fresh prefix.
func NewS3(tb testing.TB) *S3 {
	tb.Helper()
	program := need.Program(tb, "weed")
	seaweed.Lock()
	defer seaweed.Unlock()
	if seaweed.users == 0 {
		if err := startSeaweed(program); err != nil {
			tb.Fatal(errors.Join(err, os.RemoveAll(seaweed.dir)))
		}
	}
	seaweed.users++
	s := &S3{URL: "s3://" + s3Bucket + "/" + strings.ToLower(rand.Text()), Secret: seaweed.secret}
	store := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: seaweed.host})
	store.ErrorLog = log.New(io.Discard, "", 0)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := s.interceptor.Load(); intercept != nil && *intercept != nil {
			(*intercept)(w, r, store)
			return
		}
		store.ServeHTTP(w, r)
	}))
	s.endpoint = front.URL
	tb.Cleanup(func() {
		front.Close()
		seaweed.Lock()
		defer seaweed.Unlock()
		if seaweed.users--; seaweed.users == 0 {
			seaweed.kill()
			need.NoError(tb, os.RemoveAll(seaweed.dir))
		}
	})
	return s
}

func startSeaweed(program string) (err error) {
	if seaweed.dir, err = os.MkdirTemp("", "fanseal-s3-"); err != nil {
		return err
	}
	port := sparePort()
	seaweed.host, seaweed.secret = "127.0.0.1:"+port, "secret"+rand.Text()
	var identities []any
	for name, actions := range map[string][]string{s3Admin: {"Admin"}, S3Writer: {"Read", "List", "Write"}, S3Reader: {"Read", "List"}} {
		keys := []map[string]string{{"accessKey": name, "secretKey": seaweed.secret}}
		identities = append(identities, map[string]any{"name": name, "credentials": keys, "actions": actions})
	}
	text, err := json.Marshal(map[string]any{"identities": identities})
	config := filepath.Join(seaweed.dir, "s3.json")
	if err = errors.Join(err, os.WriteFile(config, text, 0o600)); err != nil {
		return err
	}
	args := []string{
		"-logtostderr", "server", "-dir=" + seaweed.dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0", "-s3", "-s3.port=" + port, "-s3.port.iceberg=0", "-s3.config=" + config,
		"-filer.localSocket=" + filepath.Join(seaweed.dir, "filer.sock"), "-s3.localSocket=" + filepath.Join(seaweed.dir, "s3.sock"),
	}
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		args = append(args, "-"+flag+"="+sparePort())
	}
	admin := s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: new("http://" + seaweed.host), UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(s3Admin, seaweed.secret, ""),
	})
	seaweed.kill, err = startDaemon(seaweed.dir, func() error {
		// The bucket may exist from the last try, so only the write decides whether the store is ready.
		_, errBucket := admin.CreateBucket(context.Background(), &s3.CreateBucketInput{Bucket: new(s3Bucket)})
		_, err := admin.PutObject(context.Background(), &s3.PutObjectInput{Bucket: new(s3Bucket), Key: new("ready"), Body: strings.NewReader("yes")})
		if err != nil {
			return errors.Join(errBucket, err)
		}
		return nil
	}, program, args...)
	return err
}

// Intercept puts an Interceptor in front of the store, or with nil takes it away.
func (s *S3) Intercept(m Interceptor) { s.interceptor.Store(&m) }

// Env returns the AWS settings of a user. They leave the SDK no reason to look anywhere else.
func (s *S3) Env(user string) []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + user, "AWS_SECRET_ACCESS_KEY=" + s.Secret, "AWS_SESSION_TOKEN=", "AWS_PROFILE=",
		"AWS_ENDPOINT_URL=" + s.endpoint, "AWS_ENDPOINT_URL_S3=" + s.endpoint, "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Setenv gives this process a user's settings until the test ends.
func (s *S3) Setenv(tb testing.TB, user string) {
	for _, setting := range s.Env(user) {
		name, value, _ := strings.Cut(setting, "=")
		tb.Setenv(name, value)
	}
}
