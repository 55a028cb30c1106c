package s3store_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/bundle/s3store"
	"github.com/fanseal/fanseal/internal/testkit/testbed"
)

type bed struct {
	*testing.T
	*testbed.S3
}

// TestStore runs against a real SeaweedFS, each case under a prefix of its own.
func TestStore(t *testing.T) {
	testbed.NewS3(t) // keeps the server up between the cases
	for name, test := range map[string]func(bed){
		"writes once": writesOnce, "one racer wins": oneRacerWins, "lost reply": lostReply, "pages": pages,
		"reader": reader, "ignored conditions": ignoredConditions, "errors": namesTheFix, "cut download": cutDownload,
		"bad settings": badSettings, "Google Cloud Storage": likeGoogle, "Cloudflare R2": likeR2,
	} {
		t.Run(name, func(t *testing.T) {
			s3 := testbed.NewS3(t)
			s3.Setenv(t, testbed.S3Writer)
			t.Setenv("AWS_MAX_ATTEMPTS", "1")
			test(bed{t, s3})
		})
	}
}

func (b bed) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b bed) want(err, kind error) {
	b.Helper()
	if !errors.Is(err, kind) {
		b.Fatalf("got %v, want %v", err, kind)
	}
}

func (b bed) open(url string) *s3store.Store {
	b.Helper()
	store, err := s3store.Open(b.Context(), url)
	b.must(err)
	return store
}

func (b bed) read(store *s3store.Store, name string) (string, error) {
	object, err := store.Open(b.Context(), name)
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(object)
	return string(content), errors.Join(err, object.Close())
}

func (b bed) wantContent(store *s3store.Store, name, want string) {
	b.Helper()
	if got, err := b.read(store, name); err != nil || got != want {
		b.Fatalf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func writesOnce(b bed) {
	ctx, top := b.Context(), b.open(b.URL+"/")
	store := top.Sub("a b+c")
	if conditional, err := store.Probe(ctx); !conditional || err != nil {
		b.Fatalf("Probe: %v, %v", conditional, err)
	}
	_, err := b.read(store, "segments/1")
	b.want(err, fs.ErrNotExist)
	b.must(store.Create(ctx, "segments/1", []byte("one")))
	b.must(store.Create(ctx, "segments/1", []byte("one")))
	for _, other := range []string{"two", "on", "one more"} {
		b.want(store.Create(ctx, "segments/1", []byte(other)), bundle.ErrConflict)
	}
	b.wantContent(b.open(store.String()), "segments/1", "one")

	b.must(store.Create(ctx, "segments-old/2", []byte("two")))
	names, errNames := store.List(ctx, "segments")
	folders, errFolders := top.Folders(ctx)
	b.must(errors.Join(errNames, errFolders))
	if !slices.Equal(names, []string{"segments/1"}) || !slices.Equal(folders, []string{"a b+c"}) {
		b.Fatalf("listed %q in %q", names, folders)
	}
}

func oneRacerWins(b bed) {
	store := b.open(b.URL)
	errs := make([]error, 8)
	var racers sync.WaitGroup
	for i := range errs {
		racers.Go(func() {
			// A store may turn a racer away for the moment, and a bundle's writer then tries again.
			errs[i] = bundle.ErrUnavailable
			for try := 0; try < 5 && errors.Is(errs[i], bundle.ErrUnavailable); try++ {
				errs[i] = store.Create(b.Context(), "prize", []byte(strconv.Itoa(i)))
			}
		})
	}
	racers.Wait()
	winner := slices.Index(errs, nil)
	b.wantContent(store, "prize", strconv.Itoa(winner))
	for _, err := range slices.Delete(errs, winner, winner+1) {
		b.want(err, bundle.ErrConflict)
	}
}

func lostReply(b bed) {
	store := b.open(b.URL)
	b.Intercept(func(_ http.ResponseWriter, r *http.Request, store http.Handler) {
		store.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})
	b.want(store.Create(b.Context(), "segment", []byte("mine")), bundle.ErrUnavailable)
	b.Intercept(nil)
	b.wantContent(store, "segment", "mine")
	b.must(store.Create(b.Context(), "segment", []byte("mine")))
}

func pages(b bed) {
	store := b.open(b.URL)
	var want []string
	var writers sync.WaitGroup
	for i := range 1005 {
		want = append(want, fmt.Sprintf("segments/%04d", i))
	}
	for share := range slices.Chunk(want, 200) {
		writers.Go(func() {
			for _, name := range share {
				if err := store.Create(b.Context(), name, nil); err != nil {
					b.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if got, err := store.List(b.Context(), "segments"); err != nil || !slices.Equal(got, want) {
		b.Fatalf("listed %d of %d objects: %v", len(got), len(want), err)
	}
}

func reader(b bed) {
	b.must(b.open(b.URL).Create(b.Context(), "segments/1", []byte("one")))
	b.S3.Setenv(b.T, testbed.S3Reader)
	store := b.open(b.URL)
	_, err := store.List(b.Context(), "segments")
	b.must(err)
	b.wantContent(store, "segments/1", "one")
	if _, err := store.Probe(b.Context()); err == nil || !strings.Contains(err.Error(), "s3:PutObject") {
		b.Fatalf("a reader's probe: %v", err)
	}
}

// ignoredConditions stands in for the stores that let every writer win, and those that refuse the header.
func ignoredConditions(b bed) {
	for _, conditionalStatus := range []int{http.StatusOK, http.StatusNotImplemented} {
		b.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			if r.Header.Get("If-None-Match") != "" {
				w.WriteHeader(conditionalStatus)
				return
			}
			store.ServeHTTP(w, r)
		})
		store := b.open(b.URL).Sub(strconv.Itoa(conditionalStatus))
		if conditional, err := store.Probe(b.Context()); conditional || err != nil {
			b.Fatalf("Probe: %v, %v", conditional, err)
		}
		b.must(store.Create(b.Context(), "segment", []byte("first")))
		b.want(store.Create(b.Context(), "segment", []byte("second")), bundle.ErrConflict)
		b.wantContent(store, "segment", "first")
	}
}

// likeGoogle rewrites Accept-Encoding before the signature is checked, and lets a conditional write replace an object.
func likeGoogle(b bed) {
	b.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		r.Header.Set("Accept-Encoding", r.Header.Get("Accept-Encoding")+",gzip(gfe)")
		if r.Header.Get("If-None-Match") == "" {
			store.ServeHTTP(w, r)
			return
		}
		// The header is signed, so the store must see it.
		reply := httptest.NewRecorder()
		if store.ServeHTTP(reply, r); reply.Code != http.StatusPreconditionFailed {
			w.WriteHeader(reply.Code)
		}
	})
	store := b.open(b.URL)
	if conditional, err := store.Probe(b.Context()); conditional || err != nil {
		b.Fatalf("Probe: %v, %v", conditional, err)
	}
	b.must(store.Create(b.Context(), "segment", []byte("first")))
	b.want(store.Create(b.Context(), "segment", []byte("second")), bundle.ErrConflict)
	b.wantContent(store, "segment", "first")
}

// likeR2 takes one write a second to each key.
func likeR2(b bed) {
	var written sync.Map
	var deleted atomic.Bool
	b.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Method != http.MethodGet {
			if last, ok := written.Load(r.URL.Path); ok && time.Since(last.(time.Time)) < time.Second {
				w.WriteHeader(http.StatusTooManyRequests)
				return
			}
			written.Store(r.URL.Path, time.Now())
			deleted.Store(r.Method == http.MethodDelete)
		}
		store.ServeHTTP(w, r)
	})
	if conditional, err := b.open(b.URL).Probe(b.Context()); !conditional || err != nil || !deleted.Load() {
		b.Fatalf("Probe: %v, %v; its object was deleted: %v", conditional, err, deleted.Load())
	}
}

func namesTheFix(b bed) {
	check := func(url, says string, temporary bool) {
		b.Helper()
		_, err := b.open(url).Probe(b.Context())
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), b.Secret) ||
			errors.Is(err, bundle.ErrUnavailable) != temporary || errors.Is(err, fs.ErrNotExist) {
			b.Errorf("got %v, want an error that says %q and may pass: %v", err, says, temporary)
		}
	}
	check("s3://misspelt/prefix", "the bucket misspelt does not exist", false)
	var status atomic.Int64
	b.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(int(status.Load()))
		fmt.Fprintf(w, "<Error><Code>Odd</Code><Message>signed with %s</Message></Error>", b.Secret)
	})
	for code, says := range map[int64]string{301: "AWS_REGION", 403: "s3:ListBucket", 404: "AWS_ENDPOINT_URL", 409: "409", 429: "429", 503: "503"} {
		status.Store(code)
		check(b.URL, says, code > 404)
	}
	b.Intercept(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	check(b.URL, "AWS_ENDPOINT_URL", true)
	b.Intercept(nil)
	b.T.Setenv("AWS_SECRET_ACCESS_KEY", b.Secret+"wrong")
	check(b.URL, "credentials are wrong", false)
}

func cutDownload(b bed) {
	b.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "the start")
	})
	_, err := b.read(b.open(b.URL), "segment")
	if b.want(err, bundle.ErrUnavailable); errors.Is(err, io.ErrUnexpectedEOF) {
		b.Fatal("a broken download would be taken for a damaged bundle")
	}
}

func badSettings(b bed) {
	refused := func(url, says string) {
		b.Helper()
		_, err := s3store.Open(b.Context(), url)
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hunter2") {
			b.Errorf("%s: got %v, want an error that says %q", url, err, says)
		}
	}
	for _, url := range []string{"", "s3://", "s3:///prefix", "gs://bucket", "s3://key:hunter2@bucket/prefix"} {
		refused(url, "s3://BUCKET/PREFIX")
	}
	refused("s3://bucket/a/../b", `".."`)
	refused("s3://bucket/a?secret=hunter2", "no query")
	b.T.Setenv("AWS_ENDPOINT_URL_S3", "http://key:hunter2@127.0.0.1:1")
	refused(b.URL, "AWS_ENDPOINT_URL")
	for _, name := range []string{
		"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_WEB_IDENTITY_TOKEN_FILE",
		"AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
	} {
		b.T.Setenv(name, "")
	}
	refused(b.URL, "no AWS credentials were found")
}
