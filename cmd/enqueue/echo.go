package main

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/fanseal/fanseal/record"
)

// An echo shows one of a program's streams as it comes. It shows whole lines, so that no character is cut in two.
type echo struct {
	print func(lines string)

	mu    sync.Mutex
	seen  int
	held  []byte
	ended bool
}

func (e *echo) Write(data []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.ended {
		e.seen, e.held = e.seen+len(data), append(e.held, data...)
		if end := bytes.LastIndexByte(data, '\n'); end >= 0 {
			end += len(e.held) - len(data) + 1
			e.print(string(e.held[:end]))
			e.held = e.held[end:]
		}
	}
	return len(data), nil
}

// finish shows the rest of the whole stream, which is all of it in a room that shows nothing as it comes.
func (e *echo) finish(whole record.Bytes) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.print(wholeLines(record.Bytes(e.held) + whole[min(e.seen, len(whole)):]))
	e.held, e.ended = nil, true
}

func (d *debugger) newEchoes() {
	d.stdout = &echo{print: func(lines string) { d.Console.Printf("%s", lines) }}
	d.stderr = &echo{print: func(lines string) { fmt.Fprint(d.Console, lines) }}
}
