package remote

import (
	"crypto/rand"
	"fmt"
)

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
