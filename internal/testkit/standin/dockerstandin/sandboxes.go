package dockerstandin

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fanseal/fanseal/internal/testkit/standin"
)

var displayName = regexp.MustCompile(`^[a-zA-Z0-9_-]{0,64}$`)

type createRequest struct {
	DisplayName, ImageRef string
	Labels                map[string]string
	Resources             struct{ CPUs, MemoryMib int }
	Platform              struct{ OS, Architecture string }
	StartupExecution      struct {
		RawImage struct{ Start struct{ Argv []string } }
	}
	Features struct {
		Timeouts struct {
			Timeout, OnTimeout string
			AutoResume         bool
		}
	}
}

// A sandbox is the service's record of a box. Its status moves on when it is read.
type sandbox struct {
	*standin.Box
	request createRequest
	status  string
	version int
	// touched is set by the first delete, which is refused as if another client had just changed the sandbox.
	touched bool
}

func (b *sandbox) etag() string { return fmt.Sprintf(`"v%d"`, b.version) }

func (b *sandbox) setStatus(status string) {
	b.status = status
	b.version++
}

// seconds reads a protocol buffer duration, which has no unit but "s".
func seconds(text string) (time.Duration, bool) {
	digits, ok := strings.CutSuffix(text, "s")
	n, err := strconv.ParseFloat(digits, 64)
	return time.Duration(n * float64(time.Second)), ok && err == nil && n > 0
}

func (s *Server) create(w http.ResponseWriter, r *http.Request) *standin.Refusal {
	request, refusal := standin.Decode[createRequest](r)
	size, timeouts := request.Resources, request.Features.Timeouts
	lifetime, timed := seconds(timeouts.Timeout)
	key := r.Header.Get("Idempotency-Key")
	switch {
	case refusal != nil:
		return refusal
	case !displayName.MatchString(request.DisplayName) || len(request.Labels) > 64:
		return standin.Refuse(http.StatusBadRequest, "invalid displayName or labels")
	case !slices.Contains([]int{1, 2, 4, 8, 16}, size.CPUs) || size.MemoryMib != 2048*size.CPUs:
		return standin.Refuse(http.StatusBadRequest, "unsupported pair of CPUs and memory")
	case request.Platform.OS != "linux" || request.Platform.Architecture == "":
		return standin.Refuse(http.StatusBadRequest, "unsupported platform")
	case len(request.StartupExecution.RawImage.Start.Argv) == 0:
		return standin.Refuse(http.StatusBadRequest, "startup argv requires a nonempty executable")
	case !timed || timeouts.OnTimeout != "delete":
		return standin.Refuse(http.StatusBadRequest, "the stand-in requires a timeout that deletes")
	case request.ImageRef != image:
		return standin.Refuse(http.StatusNotFound, "image %q not found", request.ImageRef)
	case key != "" && s.usedKeys[key]:
		// The service would replay its answer to the same request, but a room never sends a create twice.
		return standin.Refuse(http.StatusConflict, "the idempotency key was used before")
	}
	box, err := s.Create(standin.Spec{Name: request.DisplayName, Image: image, Labels: request.Labels, Lifetime: lifetime})
	if err != nil {
		return standin.RefuseCreate(err)
	}
	s.sandboxes[box.ID] = &sandbox{Box: box, request: request, status: "creating"}
	s.usedKeys[key] = true
	return standin.Reply(w, http.StatusAccepted, s.describe(s.sandboxes[box.ID]))
}

// lookUp also knows the boxes that a test made directly.
func (s *Server) lookUp(uid string) *sandbox {
	box := s.Find(uid)
	if box == nil || box.ID != uid {
		return nil
	}
	if s.sandboxes[uid] == nil {
		s.sandboxes[uid] = &sandbox{Box: box, status: "running"}
	}
	return s.sandboxes[uid]
}

func (s *Server) describe(b *sandbox) standin.Object {
	size := b.request.Resources
	core := standin.Object{
		"status": b.status, "etag": b.etag(), "createdAt": b.Born.UTC(), "labels": b.Labels, "imageRef": b.Image,
		"resources": standin.Object{"cpus": size.CPUs, "memoryMib": strconv.Itoa(size.MemoryMib)},
		"platform":  standin.Object{"os": b.request.Platform.OS, "architecture": b.request.Platform.Architecture},
	}
	timeouts := standin.Object{"onTimeout": "delete", "initialTimeout": fmt.Sprintf("%gs", b.Lifetime.Seconds())}
	reply := standin.Object{
		"name": "sandboxes/" + b.ID, "uid": b.ID, "displayName": b.Name, "core": core,
		"effectiveFeatures": standin.Object{"timeouts": timeouts},
	}
	switch b.status {
	case "running":
		timeouts["expiresAt"] = b.Born.Add(b.Lifetime).UTC()
		core["endpoint"] = standin.Object{
			"uri": s.url + "/at/" + b.ID, "protocol": "http", "sandboxUid": b.ID, "apiVersion": "v1",
			"capabilities": []string{"exec", "upload", "download"},
		}
	case "failed":
		reply["failure"] = standin.Object{"code": "internal", "message": "the machine did not boot"}
	}
	return s.Amended(reply)
}

func notFound() *standin.Refusal { return standin.Refuse(http.StatusNotFound, "sandbox not found") }

func (s *Server) read(w http.ResponseWriter, r *http.Request) *standin.Refusal {
	b := s.lookUp(r.PathValue("uid"))
	if b == nil {
		return notFound()
	}
	reply := s.describe(b)
	switch {
	case b.status == "creating" && s.failStart.Load():
		b.setStatus("failed")
	case b.status == "creating":
		b.setStatus("running")
	case b.status == "deleting":
		b.Destroy()
	}
	return standin.Reply(w, http.StatusOK, reply)
}

func (s *Server) delete(w http.ResponseWriter, r *http.Request) *standin.Refusal {
	b := s.lookUp(r.PathValue("uid"))
	switch match := r.Header.Get("If-Match"); {
	case match == "":
		return standin.Refuse(http.StatusPreconditionRequired, "If-Match is required")
	case b == nil:
		w.WriteHeader(http.StatusNoContent)
		return nil
	case !b.touched || match != b.etag():
		b.touched = true
		b.version++
		return standin.Refuse(http.StatusPreconditionFailed, "stale etag")
	case b.status == "running" && r.URL.Query().Get("force") != "true":
		return standin.Refuse(http.StatusConflict, "the sandbox is running")
	}
	b.setStatus("deleting")
	return standin.Reply(w, http.StatusAccepted, s.describe(b))
}

func (s *Server) list(w http.ResponseWriter, r *http.Request) *standin.Refusal {
	query := r.URL.Query()
	if query.Has("filter") {
		return standin.Refuse(http.StatusBadRequest, "the stand-in has no filters, and the service none for labels")
	}
	page, next, err := s.Page(query.Get("pageToken"), nil)
	if err != nil {
		return standin.Refuse(http.StatusBadRequest, "%v", err)
	}
	// Empty fields are left out.
	reply := standin.Object{}
	var sandboxes []standin.Object
	for _, box := range page {
		if b := s.lookUp(box.ID); b != nil {
			sandboxes = append(sandboxes, s.describe(b))
			reply["sandboxes"] = sandboxes
		}
	}
	if next != "" {
		reply["nextPageToken"] = next
	}
	return standin.Reply(w, http.StatusOK, reply)
}

func (s *Server) policies(w http.ResponseWriter, r *http.Request) *standin.Refusal {
	b := s.lookUp(r.PathValue("uid"))
	if b == nil {
		return notFound()
	}
	mode := "denyAll"
	if b.Networked {
		mode = "allowAll"
	}
	root := standin.Object{"constant": strconv.FormatBool(b.Networked), "source": standin.Object{"origin": "default", "id": "account"}}
	return standin.Reply(w, http.StatusOK, s.Amended(standin.Object{
		"effective": standin.Object{"mode": mode},
		"exact":     standin.Object{"revision": "r-" + b.ID, "selectorVersion": "destination.v1", "nodes": []standin.Object{root}},
	}))
}
