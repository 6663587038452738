package cloudevent

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

// Stdin is the path that means standard input.
const Stdin = "-"

// JobSinkPath returns the path of the event that a JobSink mounted, or nothing.
func JobSinkPath() string {
	if dir := os.Getenv("K_EVENT_PATH"); dir != "" {
		return filepath.Join(dir, "event")
	}
	return ""
}

// ReadFile decodes one event in the JSON format.
func ReadFile(ctx context.Context, path string, stdin io.Reader) (event.Event, error) {
	type contents struct {
		data []byte
		err  error
	}
	// A read from a terminal or a pipe cannot be interrupted, so Ctrl-C leaves it behind.
	read := make(chan contents, 1)
	go func() {
		data, err := readAll(path, stdin)
		read <- contents{data, err}
	}()
	select {
	case <-ctx.Done():
		return event.Event{}, context.Cause(ctx)
	case c := <-read:
		if c.err != nil {
			return event.Event{}, contract.BadInput("cannot read the event: %w; name a file that holds one CloudEvent as JSON", c.err)
		}
		return Structured(c.data)
	}
}

func readAll(path string, source io.Reader) ([]byte, error) {
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	return io.ReadAll(io.LimitReader(source, MaxBytes+1))
}

// ReadToken reads a file that holds the bearer token that goes with events.
func ReadToken(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	token := string(Unmarked(data))
	if token == "" || strings.ContainsAny(token, "\r\n") {
		return "", fmt.Errorf("%s does not hold one line of text", path)
	}
	return token, nil
}
