package docker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/docker/docker/client"

	"github.com/fanseal/fanseal/internal/input"
	"github.com/fanseal/fanseal/record"
)

// A target is where an engine is.
type target struct {
	address string
	// certificates is the folder that the Docker context has for them, if a context gave the address.
	certificates string
}

// configFolder is the docker command's own.
func configFolder() string {
	home, _ := os.UserHomeDir() // without one, the files are missing
	return cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
}

// findEngine chooses as the docker command does: the endpoint, DOCKER_HOST, DOCKER_CONTEXT, the current context, the usual socket.
func findEngine(endpoint string) (target, error) {
	if address := cmp.Or(endpoint, os.Getenv(client.EnvOverrideHost)); address != "" {
		return target{address: address}, nil
	}
	name := os.Getenv("DOCKER_CONTEXT")
	if name == "" {
		// The docker command, too, goes on without settings that it cannot read.
		var settings struct{ CurrentContext string }
		_ = readJSON(filepath.Join(configFolder(), "config.json"), &settings)
		name = settings.CurrentContext
	}
	if name == "" || name == "default" {
		return target{address: client.DefaultDockerHost}, nil
	}
	contexts, id := filepath.Join(configFolder(), "contexts"), record.Sum([]byte(name)).String()
	var stored struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	err := readJSON(filepath.Join(contexts, "meta", id, "meta.json"), &stored)
	if err == nil && stored.Endpoints.Docker.Host == "" {
		err = errors.New("it names no engine")
	}
	if err != nil {
		return target{}, fmt.Errorf("cannot use the Docker context %.80q: %w; choose another with `docker context use`, or set DOCKER_HOST", name, err)
	}
	return target{address: stored.Endpoints.Docker.Host, certificates: filepath.Join(contexts, "tls", id, "docker")}, nil
}

func readJSON(path string, into any) error {
	text, err := input.ReadFile(path, path, 16<<20)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// withTLS follows the docker command. A context has its own certificates, or some, or none. Otherwise the environment decides.
func (t target) withTLS() []client.Opt {
	if t.certificates == "" && (os.Getenv(client.EnvTLSVerify) == "" || os.Getenv(client.EnvOverrideCertPath) != "") {
		return []client.Opt{client.WithTLSClientConfigFromEnv()}
	}
	file := func(name string) string {
		path := filepath.Join(cmp.Or(t.certificates, configFolder()), name)
		if _, err := os.Stat(path); t.certificates != "" && errors.Is(err, os.ErrNotExist) {
			return ""
		}
		return path
	}
	ca, cert, key := file("ca.pem"), file("cert.pem"), file("key.pem")
	if ca+cert+key == "" {
		return nil
	}
	return []client.Opt{client.WithTLSClientConfig(ca, cert, key)}
}
