package kubestandin

import (
	_ "embed"
	"io"
	"os/exec"
	"slices"
	"strings"

	"github.com/fanseal/fanseal/internal/testkit/standin"
)

//go:embed container.py
var containerPy string

// joiningArgv returns a command line that runs what follows it in the box's one container, which the first call starts.
func (s *Server) joiningArgv(box *standin.Box) []string {
	program := []string{"/usr/bin/python3", "-IS", "-c", containerPy}
	if _, started := s.containers.LoadOrStore(box.ID, true); !started {
		argv := slices.Concat(s.confinedArgv(box), []string{"env", "SOCKET_FOLDER=/tmp"}, program)
		first := exec.CommandContext(box.Context(), argv[0], argv[1:]...)
		// Root gives the streams away, so none may be this machine's /dev/null.
		first.Stdin, first.Stdout, first.Stderr = strings.NewReader(""), io.Discard, io.Discard
		s.commands.Go(func() { _ = first.Run() }) // it ends only when it is killed
	}
	return slices.Concat(asPodUser(), []string{"env", "SOCKET_FOLDER=" + box.Tmp()}, program)
}
