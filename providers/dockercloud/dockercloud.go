// Package dockercloud runs each job in a fresh microVM of Docker Cloud
// Sandboxes, through its REST API. It runs nothing unless the sandbox's
// effective network policy denies everything.
//
// The Docker ID comes from DOCKER_ID, and a personal access token with the
// permission sandbox:use from DOCKER_PAT. A room needs an Image.
package dockercloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/providers/internal/remote"
	"github.com/fanseal/fanseal/record"
)

const (
	idVariable    = "DOCKER_ID"
	tokenVariable = "DOCKER_PAT"
	// mibPerCPU holds for every size that the service offers.
	mibPerCPU = 2048
)

// Provider describes the provider.
func Provider() providers.Provider {
	return providers.Provider{
		Name: "dockercloud", Open: Open, Concurrency: 4, Priced: true,
		Languages: append(guest.Names(), record.Command),
		Settings:  []string{"image", "command", "engine", "cpus", "memory", "endpoint", "creates_per_second"},
	}
}

// Open implements [providers.Opener]. It pays for one sandbox.
func Open(ctx context.Context, config providers.Config) (providers.Room, error) {
	pat, err := remote.Credential(tokenVariable, "a Docker personal access token with the permission sandbox:use")
	if err != nil {
		return nil, err
	}
	id, err := remote.Credential(idVariable, "the Docker ID that owns "+tokenVariable)
	if err != nil {
		return nil, err
	}
	if config.Image == "" {
		return nil, errors.New("a dockercloud room needs an image from Docker Hub, such as node:22")
	}
	cpus, err := size(config)
	if err != nil {
		return nil, err
	}
	api, err := remote.Address(cmp.Or(config.Endpoint, "https://connect.docker.com/sandboxes"))
	if err != nil {
		return nil, err
	}
	hub := "https://hub.docker.com"
	if remote.Loopback(api) {
		hub = api.Scheme + "://" + api.Host
	}
	s := &service{Client: remote.NewClient(explain), api: api.String(), hub: hub, id: id, pat: pat, image: config.Image, cpus: cpus}
	s.current = make(chan accessToken, 1)
	s.current <- accessToken{}
	return remote.Open(ctx, config, remote.Profile{
		Provider: Provider(), Image: config.Image, Secrets: remote.Secrets{pat},
		CreatesPerSecond: 1, StartTime: time.Minute, DeleteTime: 20 * time.Second,
		LongestJob: longestJob, Buffered: true,
	}, s)
}

// size returns the CPUs of the size that the room names, or else of the smallest.
func size(config providers.Config) (int64, error) {
	for cpus := int64(1); cpus <= 16; cpus *= 2 {
		if (config.CPUs == 0 || config.CPUs == float64(cpus)) && (config.MemoryBytes == 0 || config.MemoryBytes == cpus*mibPerCPU<<20) {
			return cpus, nil
		}
	}
	return 0, errors.New("no Docker sandbox has that size: cpus is 1, 2, 4, 8 or 16, with 2GiB of memory for each")
}

// seconds writes a duration as the API does.
func seconds(d time.Duration) string { return fmt.Sprintf("%ds", int64(d.Seconds())) }

func (s *service) Create(ctx context.Context, order remote.Order) (remote.Sandbox, error) {
	idle := []string{"sleep", strconv.FormatInt(2*int64(order.Lifetime.Seconds()), 10)}
	made, err := remote.Decode[description](s.manage(ctx, remote.Request{
		Doing: "creating a sandbox", Method: http.MethodPost, URL: "/v1/sandboxes",
		Header: map[string]string{"Idempotency-Key": order.Name},
		// An account whose default policy denies everything refuses inline policies, so none is sent.
		Body: remote.JSON(remote.Object{
			"displayName": order.Name, "labels": order.Labels, "imageRef": s.image,
			"platform":         remote.Object{"os": "linux", "architecture": "amd64"},
			"resources":        remote.Object{"cpus": s.cpus, "memoryMib": s.cpus * mibPerCPU},
			"startupExecution": remote.Object{"rawImage": remote.Object{"start": remote.Object{"argv": idle}}},
			"features": remote.Object{
				"timeouts": remote.Object{"timeout": seconds(order.Lifetime), "onTimeout": "delete", "autoResume": false},
			},
		}),
	}))
	if err := remote.CheckCreate(made.UID, err, "image and endpoint"); err != nil {
		return nil, err
	}
	return &sandbox{service: s, order: order, uid: made.UID}, nil
}

// List returns every sandbox of the account, since the API cannot filter by label.
func (s *service) List(ctx context.Context, token string) (page []remote.Listed, next string, err error) {
	reply, err := remote.Decode[struct {
		Sandboxes     []description
		NextPageToken string
	}](s.manage(ctx, remote.Request{Doing: "listing sandboxes", URL: "/v1/sandboxes" + remote.Query("pageSize", "100", "pageToken", token)}))
	for _, d := range reply.Sandboxes {
		page = append(page, remote.Listed{ID: d.UID, Name: d.DisplayName, Labels: d.Core.Labels})
	}
	return page, reply.NextPageToken, err
}

// describe returns nil for a sandbox that the service says does not exist. A proxy's 404, which has no code, is an error.
func (s *service) describe(ctx context.Context, uid string) (*description, error) {
	d, err := remote.Decode[description](s.manage(ctx, remote.Request{Doing: "reading the sandbox", URL: "/v1/sandboxes/" + uid}))
	if failure := remote.AsCallError(err); failure.Status == http.StatusNotFound && failure.Code != "" {
		return nil, nil
	}
	return &d, err
}

// Delete waits until a read finds nothing: the answer to the delete itself proves nothing.
func (s *service) Delete(ctx context.Context, target remote.Listed) error {
	return remote.Poll(ctx, func() (bool, error) {
		d, err := s.describe(ctx, target.ID)
		if err != nil || d == nil || d.Core.Status == "deleting" {
			return d == nil, err
		}
		_, err = s.manage(ctx, remote.Request{
			Doing: "deleting the sandbox", Method: http.MethodDelete, URL: "/v1/sandboxes/" + target.ID + "?force=true",
			Header: map[string]string{"If-Match": d.Core.Etag},
		})
		if status := remote.AsCallError(err).Status; status == http.StatusPreconditionFailed || status == http.StatusNotFound {
			return false, nil
		}
		return false, err
	})
}
