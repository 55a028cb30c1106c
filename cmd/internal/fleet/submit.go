package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanseal/fanseal/bundle"
	"github.com/fanseal/fanseal/internal/redisconn"
	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/record"
	"github.com/fanseal/fanseal/sweep/plan"
)

const (
	// maxSubmissionBytes keeps Redis small: a plan crosses it whole, with its sources.
	maxSubmissionBytes = 32 << 20
	// submissionTTL is how long Redis keeps a submission or its reply once the sender has gone.
	submissionTTL = time.Minute
)

// A Submission is a batch for a harness worker.
type Submission struct {
	Plan  *plan.Plan   `json:"plan"`
	Terms bundle.Terms `json:"terms"`
	// Name is the bundle's, under the harness worker's prefix. An existing bundle
	// is resumed. If Name is empty, the worker chooses one.
	Name   string `json:"name,omitempty"`
	Triage int    `json:"triage"`
	// Wait bounds the wait for a harness worker. The batch then waits for rooms for the longer of this and the worker's own.
	Wait time.Duration `json:"wait"`
	// AskFormat stands in place of a plan. Nothing is run, and the answer has the named bundle's format.
	AskFormat bool `json:"ask_format,omitempty"`
}

// A storedSubmission is a submission as it is stored in Redis, with the plan's sources.
type storedSubmission struct {
	Submission
	Sources plan.Sources `json:"sources"`
}

// Accepted says where a harness worker has stored a signed plan.
type Accepted struct {
	Batch    record.BatchID `json:"batch"`
	Location string         `json:"location"`
	KeyID    record.Digest  `json:"key_id"`
	// Format answers [Submission.AskFormat]. It is 0 if there is no readable bundle.
	Format int `json:"format,omitempty"`
}

type reply struct {
	Accepted
	Error   string `json:"error,omitempty"`
	Refused bool   `json:"refused,omitempty"`
	// StoreAway is set when the error is an outage of the worker's store.
	StoreAway bool `json:"store_away,omitempty"`
}

// A storeAwayError is a harness worker's [bundle.ErrUnavailable], in that worker's words.
type storeAwayError string

func (e storeAwayError) Error() string { return string(e) }
func (storeAwayError) Unwrap() error   { return bundle.ErrUnavailable }

// A bundle's name is one path element that every file system takes.
var nameForm = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,126}[A-Za-z0-9])?$`)

// malformedPlan begins the refusal of a plan, in the first release too.
const malformedPlan = "the plan is malformed"

// check is the only check of a submission from Redis before the harness worker signs its plan.
func (s *Submission) check() error {
	switch budget := s.Terms.BudgetUSD; {
	case s.Name != "" && !nameForm.MatchString(s.Name):
		return refuse("with -detach, -bundle is a name under the harness worker's prefix, not a path or a URL: use letters, digits, dots and dashes")
	case s.AskFormat && s.Name != "":
		return nil
	case s.AskFormat || s.Plan == nil || s.Plan.Mode != plan.ModeSweep || s.Plan.IsDriven():
		return refuse("only a sweep can be detached")
	case s.Triage < 0 || s.Wait < 0 || budget != nil && *budget < 0 || len(s.Terms.Rooms) > plan.MaxRooms:
		return refuse("the batch's triage, wait, budget or list of rooms is out of range")
	}
	if err := s.Plan.Check(); err != nil {
		return refuse("%s: %w", malformedPlan, err)
	}
	for _, digest := range s.Plan.Digests() {
		if text, ok := s.Plan.Sources[digest]; !ok || len(text) > plan.MaxSourceBytes || record.Sum([]byte(text)) != digest {
			return refuse("the plan's source %s is missing, too large, or does not match its digest", digest.Short())
		}
	}
	return nil
}

var errTooLarge = refuse("a detached plan and its sources may take %d MiB; run this one without -detach", maxSubmissionBytes>>20)

func (s *Submission) pack() ([]byte, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	if s.AskFormat {
		return json.Marshal(s)
	}
	p, size := storedSubmission{Submission: *s, Sources: plan.Sources{}}, 0
	for _, digest := range s.Plan.Digests() {
		p.Sources[digest] = s.Plan.Sources[digest]
		if size += len(p.Sources[digest]); size > maxSubmissionBytes {
			return nil, errTooLarge
		}
	}
	text, err := json.Marshal(p)
	if len(text) > maxSubmissionBytes {
		return nil, errTooLarge
	}
	return text, err
}

func unpack(text []byte) (*Submission, error) {
	if len(text) > maxSubmissionBytes {
		return nil, errTooLarge
	}
	var p storedSubmission
	if json.Unmarshal(text, &p) != nil || (p.Plan == nil) != p.AskFormat {
		return nil, refuse("the submission cannot be read; are enqueue and the harness worker of one version?")
	}
	if p.Plan != nil {
		p.Plan.Sources = p.Sources
	}
	return &p.Submission, p.check()
}

// Detach hands a batch to a harness worker, and returns once the worker has signed and stored the plan.
// notice is told once if there is no worker to hand it to.
func (c *Client) Detach(ctx context.Context, submission Submission, notice func(string)) (Accepted, error) {
	text, err := submission.pack()
	if err != nil {
		return Accepted{}, err
	}
	id := rand.Text()
	// A plan that nobody is waiting on should not start later.
	defer c.forget(ctx, submissionPrefix+id, replyPrefix+id)
	for workerSeen, told := time.Now(), false; ; {
		answer, haveWorker, err := c.submit(ctx, id, text)
		reason := cmp.Or(err, errors.New("none is running; start one with worker -harness -redis URL -bundles PREFIX"))
		switch {
		case answer != nil && answer.StoreAway:
			return Accepted{}, fmt.Errorf("the harness worker could not take the batch: %w", storeAwayError(answer.Error))
		case answer != nil && strings.HasPrefix(answer.Error, malformedPlan):
			// The plan has passed the same check here.
			return Accepted{}, refuse("the harness worker is too old for this plan; upgrade it\nit says: %s", answer.Error)
		case answer != nil && answer.Refused:
			return Accepted{}, refuse("%s", answer.Error)
		case answer != nil && answer.Error != "":
			return Accepted{}, fmt.Errorf("the harness worker could not take the batch: %s", answer.Error)
		case answer != nil:
			return answer.Accepted, nil
		case err != nil && !redisconn.Outage(err):
			return Accepted{}, explain(err)
		case haveWorker && err == nil:
			workerSeen = time.Now()
		case time.Since(workerSeen) >= submission.Wait:
			return Accepted{}, fmt.Errorf("gave up waiting for a harness worker: %w", reason)
		case !told:
			told = true
			notice(fmt.Sprintf("waiting up to %s for a harness worker: %v", submission.Wait, reason))
		}
		if !retry.Sleep(ctx, 100*time.Millisecond) {
			return Accepted{}, errors.New("interrupted; enqueue -status shows whether a harness worker had taken the batch")
		}
	}
}

// submit returns the reply to a submission, if there is one. If not, it reports whether
// any harness worker is running, and if so makes sure that the submission is in Redis.
func (c *Client) submit(ctx context.Context, id string, text []byte) (answer *reply, haveWorker bool, err error) {
	pipe := c.rdb.TxPipeline()
	kept, answered := pipe.PExpire(ctx, submissionPrefix+id, submissionTTL), pipe.Get(ctx, replyPrefix+id)
	if _, err := pipe.Exec(ctx); err == nil {
		answer = new(reply)
		if json.Unmarshal([]byte(answered.Val()), answer) != nil {
			answer = &reply{Error: "its reply cannot be read"}
		}
		return answer, true, nil
	} else if !errors.Is(err, redis.Nil) {
		return nil, false, cmp.Or(kept.Err(), err)
	}
	harnesses, err := redisconn.Names(ctx, c.rdb, harnessPrefix, "")
	if err == nil && len(harnesses) > 0 && !kept.Val() {
		err = c.rdb.Set(ctx, submissionPrefix+id, text, submissionTTL).Err()
	}
	return nil, len(harnesses) > 0, err
}

// forget deletes keys even if ctx has ended. It ignores errors, since the keys also expire.
func (c *Client) forget(ctx context.Context, keys ...string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	c.rdb.Del(ctx, keys...)
}
