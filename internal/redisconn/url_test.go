package redisconn

import (
	"crypto/tls"
	"errors"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for _, c := range []struct{ url, env, user, password, shown string }{
		{url: "redis://db", shown: "redis://db:6379"},
		{url: " redis://[::1]:7000/2\r\n", shown: "redis://[::1]:7000/2"},
		{url: "redis://:p%40ss@db/", password: "p@ss", shown: "redis://db:6379"},
		{url: "redis://ann:12/3?4#5@6@db", user: "ann", password: "12/3?4#5@6", shown: "redis://db:6379"},
		{url: "redis://word@db", password: "word", shown: "redis://db:6379"},
		{url: "redis://ann@db", env: "100%\n", user: "ann", password: "100%", shown: "redis://db:6379"},
		{url: "rediss://ann:own@db?ca=ca.pem", env: "other", user: "ann", password: "own", shown: "rediss://db:6379"},
		{url: "rediss+sentinel://:pw@a,b:1/main/3", password: "pw", shown: "rediss+sentinel://a:26379,b:1/main/3"},
	} {
		t.Setenv(PasswordEnv, c.env)
		a, err := parse(c.url)
		if err != nil || a.user != c.user || a.password != c.password || Redact(c.url) != c.shown {
			t.Errorf("%q: got %#v, %v; want %+v", c.url, a, err, c)
		}
	}
}

func TestBadURLsAreNotQuoted(t *testing.T) {
	for url, says := range map[string]string{
		"hunter2":                        "must start with redis://",
		"http://:hunter2@db":             "must start with redis://",
		"redis://:hunter2":               "HOST:PORT",
		"redis://:hunter2@a,b":           "HOST:PORT",
		"redis://:hunter2%@db":           "%25",
		"redis://db/hunter2":             "database number",
		"redis://db?password=hunter2":    "only options",
		"redis://:hunter2@db?ca=ca.pem":  "rediss://",
		"redis+sentinel://:hunter2@a,b":  "master's name",
		"rediss://:hunter2@db?ca=url.go": "no PEM certificate",
		"rediss://:hunter2@db?cert=none": "cert and key",
	} {
		_, err := Dial(t.Context(), url)
		if !errors.Is(err, ErrURL) || !strings.Contains(err.Error(), says) || strings.Contains(err.Error()+Redact(url), "hunter2") {
			t.Errorf("%q: got %v and %q, want an error that says %q", url, err, Redact(url), says)
		}
	}
}

// A real server's alert races with its closing of the connection, so this one is made up.
func TestAMissingClientCertificateIsExplained(t *testing.T) {
	const certificateRequired = tls.AlertError(116)
	a, _ := parse("rediss://db")
	if err := a.explain(certificateRequired); !strings.Contains(err.Error(), "cert=FILE") {
		t.Error(err)
	}
}

func FuzzRedact(f *testing.F) {
	f.Add("ann", "/?#@", "db:1/2")
	f.Add("", "%zz", "a,b/main")
	f.Fuzz(func(t *testing.T, user, password, rest string) {
		for _, scheme := range []string{"redis", "rediss+sentinel"} {
			shown := Redact(scheme + "://" + user + ":" + password + "hunter2@" + rest)
			if strings.Contains(shown, "hunter2") && !strings.Contains(rest, "hunter2") {
				t.Fatalf("the password shows in %q", shown)
			}
		}
	})
}
