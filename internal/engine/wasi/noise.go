package wasi

import (
	"crypto/aes"
	"crypto/cipher"
	"io"
	"strings"

	"github.com/fanseal/fanseal/record"
)

// NoiseKey returns the key of a run's random bytes, which are AES-256 in counter mode from
// zero. It is the SHA-256 of the request's variable FANSEAL_NOISE.
func NoiseKey(request *record.Request) record.Digest {
	var seed string
	for _, pair := range request.Env {
		if value, ok := strings.CutPrefix(pair, "FANSEAL_NOISE="); ok {
			seed = value
		}
	}
	return record.Sum([]byte(seed))
}

func noise(request *record.Request) io.Reader {
	key := NoiseKey(request)
	block, _ := aes.NewCipher(key[:]) // it fails only on a key of another size
	return cipher.StreamReader{S: cipher.NewCTR(block, make([]byte, aes.BlockSize)), R: zeros{}}
}

type zeros struct{}

func (zeros) Read(buffer []byte) (int, error) {
	clear(buffer)
	return len(buffer), nil
}
