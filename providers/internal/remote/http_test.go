package remote

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// TestAddress only parses: nothing here opens a connection.
func TestAddress(t *testing.T) {
	for text, word := range map[string]string{
		"http://127.0.0.1:8080/":            "",
		"https://[::1]:8080":                "",
		"http://localhost":                  "",
		"http://service.invalid":            "in the clear",
		"http://127.0.0.1.invalid":          "in the clear",
		"https://me:hunter2@127.0.0.1":      "environment",
		"https://127.0.0.1?token=hunter2":   "environment",
		"127.0.0.1:8080":                    "not a URL",
		"https://me:hunter2@127.0.0.1:port": "not a URL",
	} {
		_, err := Address(text)
		if (err == nil) != (word == "") || err != nil && (!strings.Contains(err.Error(), word) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: got %v, want %q", text, err, word)
		}
	}
	if _, err := Address("https://service.invalid"); (err == nil) != live {
		t.Errorf("with live %t, an address off this machine gave %v", live, err)
	}
}

func TestCredential(t *testing.T) {
	const name = "FANSEAL_TEST_CREDENTIAL"
	t.Setenv(name, " hunter2\r\n")
	if got, err := Credential(name, "a key"); got != "hunter2" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	t.Setenv(name, "Bearer hunter2")
	if _, err := Credential(name, "a key"); err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestCleanRedactsBeforeItCuts(t *testing.T) {
	for padding := 980; padding < 1010; padding++ {
		got := Secrets{"", "hunter2"}.Clean(strings.Repeat("x", padding) + "hunter2é\x1b[2J\n")
		if strings.Contains(got, "hu") || strings.ContainsAny(got, "\x1b\n") || !utf8.ValidString(got) || len(got) > 1003 {
			t.Errorf("after %d bytes: %q", padding, got[padding-5:])
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"7": 7 * time.Second, "-7": 0, "soon": 0, "99999999999999999999": 0,
		"Wed, 01 Jan 2020 00:01:00 GMT": time.Minute, "Tue, 31 Dec 2019 00:00:00 GMT": 0,
	} {
		if got := RetryAfter(http.Header{"Retry-After": {value}, "Date": {"Wed, 01 Jan 2020 00:00:00 GMT"}}); got != want {
			t.Errorf("%q: got %v, want %v", value, got, want)
		}
	}
}

func TestReplyIsBoundedAndAnUnsentCallHasNoEffect(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close")
		http.Error(w, "1234", http.StatusOK)
	}))
	client := NewClient(nil)
	request := Request{Method: http.MethodPost, URL: server.URL, ReplyBytes: 4}
	if _, err := client.Call(t.Context(), request); err == nil || AsCallError(err).NoEffect || !strings.Contains(err.Error(), "over 4 bytes") {
		t.Errorf("a long reply: %v", err)
	}
	server.Close()
	if _, err := client.Call(t.Context(), request); !AsCallError(err).NoEffect {
		t.Errorf("a server that has stopped: %v", err)
	}
}
