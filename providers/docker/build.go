package docker

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/versions"
)

// A failed build is shown by the end of its log.
const tailBytes, tailLines = 1000, 12

func (r *room) build(ctx context.Context, from source) error {
	building, cancel := context.WithTimeout(ctx, from.limit)
	defer cancel()
	options := build.ImageBuildOptions{Tags: []string{from.name}, NetworkMode: "none", Remove: true, ForceRemove: true, Version: build.BuilderV1}
	if r.buildsHaveNetwork() {
		options.NetworkMode = r.bridge
	}
	began, dockerfile := time.Now(), dockerfileIn(from.context)
	r.Notice("building the image %.25s", from.name)
	log := buildLog{buildKit: buildKitSyntax.MatchString(dockerfile)}
	if log.buildKit {
		options.Version = build.BuilderBuildKit
		if r.buildsHaveNetwork() {
			options.NetworkMode = "" // its name for the engine's bridge
		}
		r.pullBases(building, dockerfile)
	}
	response, err := r.host.client.ImageBuild(building, strings.NewReader(string(from.context)), options)
	if err == nil {
		err = readMessages(response.Body, log.add)
	}
	_, inStep := errors.AsType[stepError](err)
	switch {
	case err == nil:
		r.Notice("built the image %.25s in %v", from.name, time.Since(began).Round(100*time.Millisecond))
		return nil
	case building.Err() != nil:
		return r.blameImage(ctx, fmt.Errorf("building the image took over %v; raise the task's time for building%s", from.limit, log.ending()))
	case !inStep && isEngineTrouble(err):
		return fmt.Errorf("the Docker engine failed while it built an image: %w", err)
	}
	return r.blameImage(ctx, fmt.Errorf("the image does not build: %.400s; %s%s", err.Error(), r.buildFix(&log, err, inStep), log.ending()))
}

// namesImage matches a log that ends at an instruction which may pull an image.
var namesImage = regexp.MustCompile(`(?i) : (FROM|COPY --from)[^\n]*\n*$`)

func (r *room) buildFix(log *buildLog, err error, inStep bool) string {
	switch {
	case log.buildKit && versions.LessThan(r.host.client.ClientVersion(), heredocAPI) && strings.Contains(err.Error(), "parse error"):
		return "heredocs and COPY --link need Docker 23 or later"
	case inStep && !r.buildsHaveNetwork():
		return "builds have no network in this room, so if that step needs one, add network: build to the room"
	case namesImage.MatchString(log.tail) || strings.Contains(err.Error(), "no active sessions"):
		return "check the name of its base image, or `docker pull` it first"
	}
	return "try `docker build` on the task's Dockerfile"
}

// A buildLog keeps the end of what a build has printed.
type buildLog struct {
	tail     string
	buildKit bool
}

func (l *buildLog) add(m *message) {
	if l.tail += m.Stream; m.ID == "moby.buildkit.trace" {
		l.tail += printedIn(m.Aux)
	}
	l.tail = l.tail[max(len(l.tail)-8*tailBytes, 0):]
}

// builderNoise matches colours, and the builder's lines about its own containers.
var builderNoise = regexp.MustCompile(`(?m)\x1b\[[0-9;]*m|^( ---> |Removing intermediate container ).*$`)

// ending returns the last lines, to follow a sentence.
func (l *buildLog) ending() string {
	lines := strings.FieldsFunc(builderNoise.ReplaceAllString(l.tail, ""), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return ""
	}
	text := strings.Join(lines[max(len(lines)-tailLines, 0):], "\n")
	return ". Its log ends:\n" + strings.ToValidUTF8(text[max(len(text)-tailBytes, 0):], "?")
}
