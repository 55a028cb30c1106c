package remote

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/url"
)

// An Object is a JSON object in a request.
type Object = map[string]any

// JSON encodes an object of strings, numbers, lists and objects.
func JSON(object Object) []byte {
	data, err := json.Marshal(object)
	if err != nil {
		panic(err)
	}
	return data
}

// Query encodes pairs of names and values, and leaves out the empty ones.
func Query(pairs ...string) string {
	values := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			values.Add(pairs[i], pairs[i+1])
		}
	}
	return "?" + values.Encode()
}

// A Part is one field of a multipart form. Name and Filename need no escaping.
type Part struct {
	Name, Filename, Type string
	Content              []byte
}

// Form returns a multipart/form-data body and its content type.
func Form(parts ...Part) (body []byte, contentType string) {
	boundary := rand.Text()
	for _, part := range parts {
		body = fmt.Appendf(body, "--%s\r\nContent-Disposition: form-data; name=%q", boundary, part.Name)
		if part.Filename != "" {
			body = fmt.Appendf(body, "; filename=%q", part.Filename)
		}
		body = fmt.Appendf(body, "\r\nContent-Type: %s\r\n\r\n%s\r\n", part.Type, part.Content)
	}
	return fmt.Appendf(body, "--%s--\r\n", boundary), "multipart/form-data; boundary=" + boundary
}
