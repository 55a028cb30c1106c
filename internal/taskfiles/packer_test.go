package taskfiles_test

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fanseal/fanseal/internal/taskfiles"
	"github.com/fanseal/fanseal/internal/testkit/inputtest"
	"github.com/fanseal/fanseal/internal/testkit/need"
)

// packed lists a context's files, with their modes and contents.
func packed(t *testing.T, p *taskfiles.Packer, folder string, excluded ...string) string {
	t.Helper()
	archive, err := p.Pack(filepath.Join(folder, "recipe"), folder, excluded)
	need.NoError(t, err)
	var all []string
	for files := tar.NewReader(strings.NewReader(string(archive.Content))); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return strings.Join(all, " ")
		}
		need.NoError(t, err)
		content, err := io.ReadAll(files)
		need.NoError(t, err)
		all = append(all, fmt.Sprintf("%s:%o:%s", header.Name, header.Mode, content))
	}
}

func rewrite(tb testing.TB, path, content string, at time.Time) {
	tb.Helper()
	need.NoError(tb, os.WriteFile(path, []byte(content), 0o644))
	need.NoError(tb, os.Chtimes(path, at, at))
}

func TestAContextFollowsItsFolder(t *testing.T) {
	folder := inputtest.Write(t, inputtest.Files{"recipe": "1", ".dockerignore": ".*\nrecipe", "Dockerfile": "other"})
	a, b := filepath.Join(folder, "a"), filepath.Join(folder, "b")
	old, fresh := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	var p taskfiles.Packer
	for _, step := range []struct {
		what   string
		change func()
		want   string
	}{
		{"a first file", func() { rewrite(t, a, "x", old) }, "a:644:x Dockerfile:644:1"},
		{"the same size and time, so it is not read again", func() { rewrite(t, a, "y", old) }, "a:644:x Dockerfile:644:1"},
		{"another size", func() { rewrite(t, a, "yy", old) }, "a:644:yy Dockerfile:644:1"},
		{"another file in its place", func() { rewrite(t, b, "zz", old); need.NoError(t, os.Rename(b, a)) }, "a:644:zz Dockerfile:644:1"},
		{"another time", func() { rewrite(t, a, "xx", fresh) }, "a:644:xx Dockerfile:644:1"},
		{"a time too recent to go by", func() { rewrite(t, a, "x2", fresh) }, "a:644:x2 Dockerfile:644:1"},
		{"another mode", func() { need.NoError(t, os.Chmod(a, 0o700)) }, "a:755:x2 Dockerfile:644:1"},
		{"another name", func() { need.NoError(t, os.Rename(a, b)) }, "b:755:x2 Dockerfile:644:1"},
		{"another Dockerfile", func() { rewrite(t, filepath.Join(folder, "recipe"), "2", old) }, "b:755:x2 Dockerfile:644:2"},
	} {
		if step.change(); packed(t, &p, folder) != step.want {
			t.Errorf("after %s the context has %s, want %s", step.what, packed(t, &p, folder), step.want)
		}
	}
	if got := packed(t, &p, folder, b); got != "Dockerfile:644:2" {
		t.Errorf("with b excluded the context has %s", got)
	}
}

func TestAContextOverItsLimit(t *testing.T) {
	folder := inputtest.Write(t, inputtest.Files{"Dockerfile": "", "big": ""})
	need.NoError(t, os.Truncate(filepath.Join(folder, "big"), 128<<20+1))
	_, err := new(taskfiles.Packer).Pack(filepath.Join(folder, "Dockerfile"), folder, nil)
	inputtest.WantError(t, err, "the folder is larger than the limit of 128MiB")
}

// BenchmarkPack packs 1,000 files of 32 KiB, for a first session and for a later one.
func BenchmarkPack(b *testing.B) {
	folder := inputtest.Write(b, inputtest.Files{"Dockerfile": ""})
	for i := range 1000 {
		rewrite(b, filepath.Join(folder, fmt.Sprint(i)), strings.Repeat("x", 32<<10), time.Now().Add(-time.Hour))
	}
	pack := func(b *testing.B, p *taskfiles.Packer) {
		_, err := p.Pack(filepath.Join(folder, "Dockerfile"), folder, nil)
		need.NoError(b, err)
	}
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			pack(b, new(taskfiles.Packer))
		}
	})
	b.Run("later", func(b *testing.B) {
		var p taskfiles.Packer
		for pack(b, &p); b.Loop(); {
			pack(b, &p)
		}
	})
}
