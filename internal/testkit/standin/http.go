package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
)

// A Refusal is an HTTP error. Each stand-in writes it as its service does.
type Refusal struct {
	Status int
	// Reason is the service's name for the error, where it has one.
	Reason, Message string
}

// Refuse returns a refusal with a status and a message.
func Refuse(status int, format string, args ...any) *Refusal {
	return &Refusal{Status: status, Message: fmt.Sprintf(format, args...)}
}

// A Handler answers a request, or returns why it does not.
type Handler func(http.ResponseWriter, *http.Request) *Refusal

// A Site is a stand-in's HTTP server, on loopback.
type Site struct {
	*httptest.Server
	service    *Service
	mux        *http.ServeMux
	writeError func(http.ResponseWriter, *Refusal)
}

// Serve starts a server that lasts until the test ends. start is httptest's
// Start or StartTLS, and writeError writes the server's refusals.
func (s *Service) Serve(start func(*httptest.Server), writeError func(http.ResponseWriter, *Refusal)) *Site {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.tb.Errorf("the stand-in was asked for %s %s, which it does not serve", r.Method, r.URL.Path)
		writeError(w, Refuse(http.StatusNotFound, "no such route"))
	})
	server := httptest.NewUnstartedServer(mux)
	start(server)
	s.tb.Cleanup(func() {
		s.DestroyAll()
		server.Close()
	})
	return &Site{Server: server, service: s, mux: mux, writeError: writeError}
}

// Handle serves a route, with the troubles injected into its kind of call.
func (s *Site) Handle(pattern string, call Call, handler Handler) {
	serve := func(w http.ResponseWriter, r *http.Request) {
		if refusal := handler(w, r); refusal != nil {
			s.writeError(w, refusal)
		}
	}
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		switch trouble := s.service.Arrive(call); trouble {
		case Throttle:
			w.Header().Set("Retry-After", strconv.Itoa(int(RetryAfter.Seconds())))
			s.writeError(w, Refuse(http.StatusTooManyRequests, "rate limit exceeded"))
		case Fail:
			s.writeError(w, Refuse(http.StatusInternalServerError, "\x1b[31mfailed for %s%s%s",
				r.Header.Get("Authorization"), r.Header.Get("X-API-Key"), r.Header.Get("X-Access-Token")))
		case Redirect:
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		case LoseReply, Cut:
			whole := httptest.NewRecorder()
			serve(whole, r)
			if trouble == Cut {
				maps.Copy(w.Header(), whole.Header())
				w.WriteHeader(whole.Code)
				Send(w, whole.Body.Next(whole.Body.Len()/2))
			}
			panic(http.ErrAbortHandler)
		default:
			serve(w, r)
		}
	})
}

// Send writes part of a reply at once. A client that has hung up is no error.
func Send(w http.ResponseWriter, data []byte) {
	if _, err := w.Write(data); err == nil {
		_ = http.NewResponseController(w).Flush()
	}
}

// A WriterFunc is an [io.Writer] that never fails.
type WriterFunc func(data []byte)

func (f WriterFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}

// An Object is a JSON object in a reply.
type Object = map[string]any

// Reply answers with JSON.
func Reply[T any](w http.ResponseWriter, status int, body T) *Refusal {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	Send(w, Encode(body))
	return nil
}

// Encode returns a reply's JSON.
func Encode[T any](body T) []byte {
	data, err := json.Marshal(body)
	if err != nil {
		panic(err)
	}
	return data
}

// Decode reads a JSON request, and refuses a field that T lacks.
func Decode[T any](r *http.Request) (body T, refusal *Refusal) {
	if kind := r.Header.Get("Content-Type"); kind != "application/json" {
		return body, Refuse(http.StatusUnsupportedMediaType, "unexpected content type %q", kind)
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, Refuse(http.StatusBadRequest, "%v", err)
	}
	return body, nil
}

// ReadParts reads a multipart form, which must start with the named parts, in order.
func ReadParts(r *http.Request, names ...string) (contents [][]byte, refusal *Refusal) {
	parts, err := r.MultipartReader()
	if err != nil {
		return nil, Refuse(http.StatusBadRequest, "%v", err)
	}
	for _, name := range names {
		part, err := parts.NextPart()
		if err != nil || part.FormName() != name {
			return nil, Refuse(http.StatusBadRequest, "the next part is not named %s", name)
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return nil, Refuse(http.StatusBadRequest, "%v", err)
		}
		contents = append(contents, content)
	}
	return contents, nil
}

// RefuseCreate returns the refusal for an error of [Service.Create].
func RefuseCreate(err error) *Refusal {
	if errors.Is(err, ErrFull) {
		return Refuse(http.StatusTooManyRequests, "%v", err)
	}
	return Refuse(http.StatusInternalServerError, "%v", err)
}
