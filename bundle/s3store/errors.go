package s3store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"

	"github.com/fanseal/fanseal/bundle"
)

func findCredentials(ctx context.Context, settings aws.Config) error {
	ctx, cancel := context.WithTimeout(ctx, credentialsTimeout)
	defer cancel()
	if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		return fmt.Errorf("no AWS credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE (%w)", cause(err))
	}
	return nil
}

func checkEndpoint(endpoint *string) error {
	if endpoint == nil {
		return nil
	}
	u, err := url.Parse(*endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return errors.New("AWS_ENDPOINT_URL must look like https://HOST:PORT, with no user, password or query")
	}
	return nil
}

// status returns the HTTP status behind an error, or 0 if the store did not answer.
func status(err error) int {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok && response.Response != nil && response.Response.Response != nil {
		return response.HTTPStatusCode()
	}
	return 0
}

// cause returns an error that did not come from the store, without the request's URL.
func cause(err error) error {
	// This error quotes what the process printed, which may be a secret.
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return errors.New("the profile's credential_process failed")
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return err
}

// outage is [cause] for a request with no answer. It hides an early end, which a reader would take for the object's own.
func outage(err error) error {
	if err = cause(err); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.Canceled) {
		return errors.New("the connection broke off")
	}
	return err
}

// explain turns the SDK's error into one that names the likely fix. It leaves
// out the store's own message, which may quote a key or a signature.
func (s *Store) explain(ctx context.Context, action string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("cannot %s %s: %w", action, s, s.diagnose(err))
}

func (s *Store) diagnose(err error) error {
	code, httpStatus := "", status(err)
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code = api.ErrorCode()
	}
	answer := fmt.Sprintf("the store answered %d %.40q", httpStatus, code)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case untrusted:
		return fmt.Errorf("%w; name the store's certificate authority in AWS_CA_BUNDLE", cause(err))
	case code == "NoSuchBucket":
		return fmt.Errorf("the bucket %s does not exist; create it, or check its name and AWS_ENDPOINT_URL", s.bucket)
	case code == "NoSuchKey":
		return fs.ErrNotExist
	case httpStatus == http.StatusMovedPermanently || code == "AuthorizationHeaderMalformed":
		return fmt.Errorf("%s; set AWS_REGION to the bucket's region", answer)
	case code == "RequestTimeTooSkewed":
		return fmt.Errorf("%s; set this machine's clock", answer)
	case code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch" || code == "ExpiredToken" || code == "InvalidToken":
		return fmt.Errorf("%s; the AWS credentials are wrong or have expired", answer)
	case httpStatus == http.StatusUnauthorized || httpStatus == http.StatusForbidden:
		return fmt.Errorf("%s; the AWS credentials need s3:ListBucket, s3:GetObject and, to write, s3:PutObject", answer)
	case httpStatus < http.StatusMultipleChoices:
		// No answer came, or it broke off.
		return fmt.Errorf("%w: %w; check the network and AWS_ENDPOINT_URL", bundle.ErrUnavailable, outage(err))
	case temporary(httpStatus) || code == "RequestTimeout":
		return fmt.Errorf("%w: %s", bundle.ErrUnavailable, answer)
	}
	return fmt.Errorf("%s; check that AWS_ENDPOINT_URL names an S3 service", answer)
}

// temporary reports whether a status is worth another try. S3 answers 409 to two conditional writes at once.
func temporary(httpStatus int) bool {
	return httpStatus == http.StatusRequestTimeout || httpStatus == http.StatusConflict || httpStatus == http.StatusTooManyRequests ||
		httpStatus >= http.StatusInternalServerError && httpStatus != http.StatusNotImplemented
}
