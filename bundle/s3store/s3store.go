// Package s3store keeps a bundle in Amazon S3 or a compatible store.
//
// It takes credentials, region and endpoint from the standard AWS settings,
// such as AWS_ACCESS_KEY_ID, AWS_PROFILE and AWS_ENDPOINT_URL. Reading needs
// s3:ListBucket and s3:GetObject; writing also needs s3:PutObject.
package s3store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/retry"
)

const (
	credentialsTimeout = 30 * time.Second
	// idleTimeout is how long a store may send nothing before it counts as unavailable.
	idleTimeout = 30 * time.Second
	// slowAnswer is how long a store may be silent before the user is told.
	slowAnswer = 3 * time.Second
	// minUploadRate, in bytes a second, sets an upload's timeout from its size.
	minUploadRate = 64 << 10
)

// A Store is a [bundle.Store] under one prefix of a bucket. It is safe for concurrent use.
type Store struct {
	client *s3.Client
	bucket string
	// prefix is empty or ends with a slash.
	prefix string
	// unconditional is set once a probe has found that the store cannot refuse an overwrite.
	unconditional *atomic.Bool
	// noticed is the Unix time of the last notice.
	noticed *atomic.Int64
	// notice is a pointer so that a Store can be compared.
	notice *func(string)
}

// OnSilence names a function to tell when the store is slow to answer. Call it before the store is used.
func (s *Store) OnSilence(notice func(string)) {
	if notice != nil {
		s.notice = &notice
	}
}

// Open returns the store at s3://bucket/prefix. It finds credentials, and sends nothing to the store.
func Open(ctx context.Context, url string) (*Store, error) {
	bucket, prefix, err := parse(url)
	if err != nil {
		return nil, err
	}
	settings, err := config.LoadDefaultConfig(ctx,
		config.WithDefaultRegion("us-east-1"),
		config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
			t.ResponseHeaderTimeout = idleTimeout
		})))
	if err != nil {
		return nil, fmt.Errorf("reading the AWS settings: %w", err)
	}
	if err := findCredentials(ctx, settings); err != nil {
		return nil, err
	}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		if o.BaseEndpoint != nil {
			// Compatible stores seldom have a host name per bucket, or the newer checksums.
			o.UsePathStyle = true
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
			o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
			o.HTTPSignerV4 = signer{o.HTTPSignerV4}
		}
	})
	if err := checkEndpoint(client.Options().BaseEndpoint); err != nil {
		return nil, err
	}
	return &Store{client: client, bucket: bucket, prefix: prefix, unconditional: new(atomic.Bool), noticed: new(atomic.Int64)}, nil
}

// A signer leaves Accept-Encoding out of the signature, since Google Cloud Storage rewrites it before it checks.
type signer struct{ s3.HTTPSignerV4 }

func (s signer) SignHTTP(ctx context.Context, credentials aws.Credentials, r *http.Request, payloadHash, service, region string,
	now time.Time, options ...func(*v4.SignerOptions),
) error {
	const name = "Accept-Encoding"
	if value := r.Header.Get(name); value != "" {
		r.Header.Del(name)
		defer r.Header.Set(name, value)
	}
	return s.HTTPSignerV4.SignHTTP(ctx, credentials, r, payloadHash, service, region, now, options...)
}

var bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{1,254}$`)

// parse does not percent-decode the prefix, and nor does the AWS command line.
func parse(url string) (bucket, prefix string, err error) {
	rest, ok := strings.CutPrefix(url, "s3://")
	bucket, prefix, _ = strings.Cut(rest, "/")
	// The URL is not quoted back, in case it holds a credential.
	switch {
	case !ok || !bucketName.MatchString(bucket):
		return "", "", errors.New("an S3 location is s3://BUCKET/PREFIX; credentials and the endpoint go in the AWS_ environment variables")
	case strings.Contains(prefix, "?"):
		return "", "", errors.New("an S3 location takes no query; set AWS_REGION and AWS_ENDPOINT_URL instead")
	}
	if prefix = strings.TrimRight(prefix, "/"); prefix == "" {
		return bucket, "", nil
	}
	if !fs.ValidPath(prefix) || prefix == "." {
		return "", "", fmt.Errorf(`the S3 prefix %.80q has an empty, "." or ".." part`, prefix)
	}
	return bucket, prefix + "/", nil
}

// String returns the store's URL.
func (s *Store) String() string { return strings.TrimSuffix("s3://"+s.bucket+"/"+s.prefix, "/") }

// Sub returns the store in one of this store's folders.
func (s *Store) Sub(folder string) *Store {
	sub := *s
	sub.prefix += folder + "/"
	return &sub
}

// watch gives notice of a request that is slow, at most once in each idleTimeout. Its result ends the watch.
func (s *Store) watch(uploadBytes int) (stop func() bool) {
	const usualUploadRate = 1 << 20
	patience := slowAnswer + time.Duration(uploadBytes/usualUploadRate)*time.Second
	return time.AfterFunc(patience, func() {
		last, now := s.noticed.Load(), time.Now()
		if s.notice != nil && now.Sub(time.Unix(last, 0)) >= idleTimeout && s.noticed.CompareAndSwap(last, now.Unix()) {
			(*s.notice)(fmt.Sprintf("waiting for %s, which has not answered in %s; if that lasts, check the network and AWS_ENDPOINT_URL", s, patience))
		}
	}).Stop
}

// Folders returns the names of the folders directly under the prefix.
func (s *Store) Folders(ctx context.Context) ([]string, error) {
	_, folders, err := s.list(ctx, s.prefix)
	return folders, err
}

// List implements [bundle.Store].
func (s *Store) List(ctx context.Context, folder string) ([]string, error) {
	names, _, err := s.list(ctx, s.prefix+folder+"/")
	return names, err
}

func (s *Store) list(ctx context.Context, under string) (names, folders []string, err error) {
	pages := s3.NewListObjectsV2Paginator(s.client, &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &under, Delimiter: new("/")},
		func(o *s3.ListObjectsV2PaginatorOptions) { o.StopOnDuplicateToken = true })
	for pages.HasMorePages() {
		answered := s.watch(0)
		page, err := pages.NextPage(ctx)
		if answered(); err != nil {
			return nil, nil, s.explain(ctx, "list", err)
		}
		for _, object := range page.Contents {
			// Some tools mark a folder with an empty object of its name.
			if key := aws.ToString(object.Key); key != under {
				names = append(names, strings.TrimPrefix(key, s.prefix))
			}
		}
		for _, folder := range page.CommonPrefixes {
			folders = append(folders, strings.TrimSuffix(strings.TrimPrefix(aws.ToString(folder.Prefix), under), "/"))
		}
	}
	slices.Sort(names)
	slices.Sort(folders)
	return slices.Compact(names), slices.Compact(folders), nil
}

// Open implements [bundle.Store].
func (s *Store) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	defer s.watch(0)()
	download, abort := context.WithCancel(ctx)
	explain := func(err error) error { return s.explain(ctx, "read "+name+" in", err) }
	object, err := s.client.GetObject(download, &s3.GetObjectInput{Bucket: &s.bucket, Key: new(s.prefix + name)})
	if err != nil {
		abort()
		return nil, explain(err)
	}
	return &body{ReadCloser: object.Body, store: s, abort: abort, explain: explain}, nil
}

// A body is a download. It times out when idle, and reports a broken connection
// as such, so that it is not taken for a segment that was cut short.
type body struct {
	io.ReadCloser
	store   *Store
	abort   context.CancelFunc
	explain func(error) error
}

func (b *body) Read(p []byte) (int, error) {
	defer time.AfterFunc(idleTimeout, b.abort).Stop()
	defer b.store.watch(0)()
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.explain(err)
	}
	return n, err
}

func (b *body) Close() error {
	defer b.abort()
	return b.ReadCloser.Close()
}

// Create implements [bundle.Store].
func (s *Store) Create(ctx context.Context, name string, data []byte) error {
	conditional := !s.unconditional.Load()
	if !conditional {
		// Reading first prevents an overwrite, except by two writers at the same moment.
		if err := s.compare(ctx, name, data); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	switch err := s.put(ctx, name, data, conditional); {
	case err == nil:
		return nil
	case status(err) != http.StatusPreconditionFailed:
		return s.explain(ctx, "write to", err)
	}
	// The object may be our own, from a request whose reply was lost.
	err := s.compare(ctx, name, data)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %s/%s exists and cannot be read yet", bundle.ErrUnavailable, s, name)
	}
	return err
}

func (s *Store) put(ctx context.Context, name string, data []byte, conditional bool) error {
	ctx, cancel := context.WithTimeout(ctx, 2*idleTimeout+time.Duration(len(data)/minUploadRate)*time.Second)
	defer cancel()
	defer s.watch(len(data))()
	input := &s3.PutObjectInput{Bucket: &s.bucket, Key: new(s.prefix + name), Body: bytes.NewReader(data)}
	if conditional {
		input.IfNoneMatch = new("*")
	}
	_, err := s.client.PutObject(ctx, input)
	return err
}

// compare returns nil if the stored object holds exactly data.
func (s *Store) compare(ctx context.Context, name string, data []byte) error {
	object, err := s.Open(ctx, name)
	if err != nil {
		return err
	}
	stored, err := io.ReadAll(io.LimitReader(object, int64(len(data))+1))
	if err = errors.Join(err, object.Close()); err == nil && !bytes.Equal(stored, data) {
		return fmt.Errorf("%s/%s exists: %w", s, name, bundle.ErrConflict)
	}
	return err
}

// Probe checks that the store can be written, and reports whether it refuses to
// overwrite an object when asked to. Only such a store keeps two harnesses from
// damaging one bundle. Probe leaves an empty object behind if it may not delete.
func (s *Store) Probe(ctx context.Context) (conditional bool, err error) {
	// Some stores make a bucket on the first write, which would hide a misspelt name.
	if _, err := s.List(ctx, ".probe"); err != nil {
		return false, err
	}
	name := ".probe-" + rand.Text()
	put := func(conditional bool) error {
		return paced(ctx, func() error { return s.put(ctx, name, nil, conditional) })
	}
	if err = put(true); err == nil {
		err = put(true)
	}
	if status(err) == http.StatusNotImplemented {
		err = put(false)
	}
	conditional = status(err) == http.StatusPreconditionFailed
	if err != nil && !conditional {
		return false, s.explain(ctx, "write to", err)
	}
	s.unconditional.Store(!conditional)
	defer s.watch(0)()
	// The error is ignored, since it is wise to deny a bundle's writer s3:DeleteObject.
	_ = paced(ctx, func() error {
		_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: new(s.prefix + name)})
		return err
	})
	return conditional, nil
}

// paced repeats a write that was throttled. Cloudflare R2 takes one write a second to each key.
func paced(ctx context.Context, write func() error) error {
	return retry.Policy{First: 200 * time.Millisecond, Tries: 3}.Do(ctx, write, func(err error) (time.Duration, bool) {
		return time.Second, status(err) == http.StatusTooManyRequests
	})
}
