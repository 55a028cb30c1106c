package dockercloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/remote"
)

// renewAfter is well inside the life of an access token.
const renewAfter = 5 * time.Minute

// A service is the management API. It trades the personal access token for
// short-lived access tokens, and makes its calls with them.
type service struct {
	*remote.Client
	api, hub, id, pat string
	image             string
	cpus              int64
	// current holds the token, and is a lock that a context can give up on.
	current chan accessToken
}

type accessToken struct {
	value  string
	issued time.Time
}

func explain(failure *remote.CallError, _ http.Header, body []byte) string {
	var reply struct {
		Code, Message string
		Details       []struct {
			Type               string `json:"@type"`
			Reason, RetryDelay string
		}
	}
	// A proxy's error page is not JSON. Then only the status is reported.
	_ = json.Unmarshal(body, &reply)
	failure.Code = reply.Code
	for _, detail := range reply.Details {
		failure.Code = cmp.Or(detail.Reason, failure.Code)
		failure.Quota = failure.Quota || strings.HasSuffix(detail.Type, ".QuotaFailure")
		if delay, err := time.ParseDuration(detail.RetryDelay); err == nil {
			failure.RetryAfter = max(failure.RetryAfter, delay)
		}
	}
	// A quota that comes with a wait is one on the rate of calls.
	failure.Quota = failure.Quota && failure.Kind == providers.Busy && failure.RetryAfter == 0
	return reply.Message
}

// token returns an access token other than the rejected one.
func (s *service) token(ctx context.Context, rejected string) (string, error) {
	var token accessToken
	select {
	case token = <-s.current:
		defer func() { s.current <- token }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	if token.value != rejected && time.Since(token.issued) < renewAfter {
		return token.value, nil
	}
	reply, err := remote.Decode[struct {
		Token string `json:"access_token"`
	}](s.Call(ctx, remote.Request{
		Doing: "signing in to Docker", Method: http.MethodPost, URL: s.hub + "/v2/auth/token",
		Body:    remote.JSON(remote.Object{"identifier": s.id, "secret": s.pat}),
		Secrets: remote.Secrets{s.pat}, Variables: idVariable + " and " + tokenVariable,
	}))
	switch {
	case err == nil && reply.Token != "":
		token = accessToken{value: reply.Token, issued: time.Now()}
	case token.value != rejected && token.value != "" && remote.AsCallError(err).Kind != providers.Unusable:
		// An outage of the sign-in must not stop a delete while the old token may still work.
	case err == nil:
		return "", errors.New("signing in to Docker: the reply holds no access token")
	default:
		return "", err
	}
	return token.value, nil
}

// manage makes a management call, whose URL is a path. If the access token has
// expired the call was not carried out, and is made once more with a new one.
func (s *service) manage(ctx context.Context, request remote.Request) (remote.Reply, error) {
	request.URL = s.api + request.URL
	request.Variables = "that " + tokenVariable + " has the permission sandbox:use, and the account a subscription"
	for rejected := ""; ; {
		token, err := s.token(ctx, rejected)
		if err != nil {
			return remote.Reply{}, unsent(err)
		}
		reply, err := s.Call(ctx, withBearer(request, token))
		if rejected != "" || remote.AsCallError(err).Status != http.StatusUnauthorized {
			return reply, err
		}
		rejected = token
	}
}

func withBearer(request remote.Request, token string) remote.Request {
	header := map[string]string{"Authorization": "Bearer " + token}
	maps.Copy(header, request.Header)
	request.Header, request.Secrets = header, remote.Secrets{token}
	return request
}

// unsent is the failure of a call that was never sent, because getting its
// credential failed. It drops the status, which belongs to that other call.
func unsent(err error) error {
	cause := remote.AsCallError(err)
	return &remote.CallError{Kind: cause.Kind, NoEffect: true, Transient: cause.Transient, RetryAfter: cause.RetryAfter, Err: cause.Err}
}
