package providers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fanseal/fanseal/internal/guest"
	"github.com/fanseal/fanseal/internal/retry"
	"github.com/fanseal/fanseal/record"
)

const (
	smokeTime = guest.SmokeTime / 2
	// smokeBusyTimeout is how long a smoke test waits for a provider that is full.
	smokeBusyTimeout = 2 * time.Minute
)

var smokeLimits = Limits{MemoryBytes: 256 << 20, OutputBytes: 1 << 20}

// smokeModule prints 42. Each line after the first is a section: its number, its size and its content.
const smokeModule = "\x00asm\x01\x00\x00\x00" +
	"\x01\x0c\x02\x60\x04\x7f\x7f\x7f\x7f\x01\x7f\x60\x00\x00" + // the types of fd_write and _start
	"\x02\x23\x01\x16wasi_snapshot_preview1\x08fd_write\x00\x00" +
	"\x03\x02\x01\x01" + // one function
	"\x05\x03\x01\x00\x01" + // one page of memory
	"\x07\x13\x02\x06memory\x02\x00\x06_start\x00\x01" +
	"\x0a\x0f\x01\x0d\x00\x41\x01\x41\x00\x41\x01\x41\x0c\x10\x00\x1a\x0b" + // fd_write(1, 0, 1, 12)
	"\x0b\x11\x01\x00\x41\x00\x0b\x0b\x08\x00\x00\x00\x03\x00\x00\x0042\n" // at 0, the text's place and size, and the text

// Smoke runs a tiny program in each of the room's languages and checks what it prints.
func Smoke(ctx context.Context, room Room) error {
	engines := room.Traits().Engines
	if len(engines) == 0 {
		return errors.New("the room offers no language")
	}
	others := len(engines) - 1
	for _, language := range []record.Language{record.Processes, record.System} {
		if engines[language] == "" {
			continue
		}
		others--
		// With no task there may be no image to run, but opening a session shows that the room is there.
		session, err := openSmokeSession(ctx, room, language)
		if err == nil {
			err = session.Close()
		}
		if err != nil {
			return fmt.Errorf("the %s smoke test: %w", language, err)
		}
	}
	for _, language := range append(guest.RoomLanguages(), record.WASI) {
		// A sandbox may cost money, and one that runs anything else can run a command.
		if engines[language] == "" || language == record.Command && others > 0 {
			continue
		}
		var answer Answer
		err := retry.Policy{Deadline: time.Now().Add(smokeBusyTimeout)}.Do(ctx, func() (err error) {
			answer, err = smokeRun(ctx, room, language)
			return err
		}, func(err error) (time.Duration, bool) {
			fault := AsFault(err)
			return max(fault.RetryAfter, time.Second), fault.Kind == Busy
		})
		if err != nil {
			return fmt.Errorf("the %s smoke test: %w", language, err)
		}
		if out := answer.Result.Last(); answer.Ending != record.EndOK || out.Stdout != "42\n" {
			return fmt.Errorf("the %s smoke test ended with %s and printed %.80q, not 42; its stderr: %.300q",
				language, answer.Ending, out.Stdout, out.Stderr)
		}
	}
	return nil
}

func smokeRun(ctx context.Context, room Room, language record.Language) (Answer, error) {
	if language == record.Shell {
		return smokeSession(ctx, room)
	}
	request := &record.Request{Protocol: record.Protocol, TimeoutMS: smokeTime.Milliseconds(), Kind: record.KindProject, Steps: []string{"exec"}}
	switch language {
	case record.Command:
		request.Argv = []string{"sh", "-c", "echo $((6 * 7))"}
	case record.WASI:
		request.Argv, request.Files = []string{"smoke.wasm"}, []record.File{{Path: "smoke.wasm", Content: smokeModule}}
	default:
		var err error
		if request, err = guest.Request(language, guest.Lookup(language).Smoke, smokeTime); err != nil {
			return Answer{}, err
		}
	}
	return room.Run(ctx, Job{Request: request, Language: language, Limits: smokeLimits})
}

func openSmokeSession(ctx context.Context, room Room, language record.Language) (Session, error) {
	sessionRoom, ok := room.(SessionRoom)
	if !ok {
		return nil, fmt.Errorf("the room lists a %s but keeps no sessions", language)
	}
	return sessionRoom.OpenSession(ctx, SessionSpec{
		Needs: record.Needs{Language: language}, Workdir: "/work", Lifetime: guest.SmokeTime, Limits: smokeLimits,
	})
}

func smokeSession(ctx context.Context, room Room) (Answer, error) {
	session, err := openSmokeSession(ctx, room, record.Shell)
	if err != nil {
		return Answer{}, err
	}
	answer, err := session.Call(ctx, &record.Request{
		Protocol: record.Protocol, TimeoutMS: smokeTime.Milliseconds(),
		Kind: record.KindProject, Steps: []string{"echo $((6 * 7))"},
	})
	return answer, errors.Join(err, session.Close())
}
