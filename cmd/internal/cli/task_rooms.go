package cli

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"

	"github.com/fanseal/fanseal/providers"
	"github.com/fanseal/fanseal/sweep/plan"
)

// The rooms for tasks that bring their own images are docker-1, docker-2 and so on, on the default engine.
var taskNames = regexp.MustCompile(`^docker-[1-9][0-9]?$`)

const taskPlace = "the default Docker engine"

func taskRoom(name string) providers.Config {
	// Two such rooms fill the machine with tasks of one processor.
	return providers.Config{Name: name, Provider: "docker", Where: taskPlace, Concurrency: (runtime.NumCPU() + 1) / 2}
}

func isTaskRoom(config providers.Config) bool { return config.Where == taskPlace }

func taskRooms(p *plan.Plan) (rooms []providers.Config) {
	for i := range p.Agree.Fewest() {
		rooms = append(rooms, taskRoom("docker-"+strconv.Itoa(i+1)))
	}
	return rooms
}

// noEngine says what to do, if built-in rooms for tasks were chosen and none has opened.
func (o *opening) noEngine() error {
	first := slices.IndexFunc(o.configs, isTaskRoom)
	for i, config := range o.configs {
		if isTaskRoom(config) && o.errs[i] == nil {
			return nil
		}
	}
	if first < 0 {
		return nil
	}
	return fmt.Errorf("these tasks bring their own images, so they need Docker: %w", o.errs[first])
}
