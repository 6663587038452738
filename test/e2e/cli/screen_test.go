package cli_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/creack/pty"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
)

// session is remesh on a pseudo-terminal.
type session struct {
	*rig.Rig
	cmd      *exec.Cmd
	keyboard *os.File
	width    int
	ended    chan struct{}

	mu     sync.Mutex
	output []byte
}

func onTerminal(r *rig.Rig, width uint16, env string, args ...string) *session {
	r.T.Helper()
	s := &session{Rig: r, cmd: exec.CommandContext(r.T.Context(), rig.Binary(r.T), args...), width: int(width), ended: make(chan struct{})}
	s.cmd.Env = slices.Concat(r.Env, []string{"HOME=" + r.T.TempDir(), "TERM=xterm", "GORACE=atexit_sleep_ms=0"}, strings.Fields(env))
	var err error
	s.keyboard, err = pty.StartWithSize(s.cmd, &pty.Winsize{Cols: width, Rows: 40})
	r.Must(err)
	go func() {
		defer close(s.ended)
		for chunk := make([]byte, 4096); ; {
			n, err := s.keyboard.Read(chunk)
			s.mu.Lock()
			s.output = append(s.output, chunk[:n]...)
			s.mu.Unlock()
			if err != nil {
				_ = s.cmd.Wait()
				return
			}
		}
	}()
	r.T.Cleanup(func() {
		<-s.ended
		s.keyboard.Close()
		if r.T.Failed() {
			r.T.Logf("remesh %s\n%s", strings.Join(args, " "), s.screen())
		}
	})
	return s
}

func (s *session) raw() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.output)
}

func (s *session) press(keys string) {
	s.T.Helper()
	_, err := s.keyboard.WriteString(keys)
	s.Must(err)
}

func (s *session) await(pattern string) {
	s.T.Helper()
	s.Eventually("the screen to show "+pattern, func() bool { return regexp.MustCompile(pattern).MatchString(s.screen()) })
}

// finish returns the screen that a run leaves behind, which must have succeeded.
func (s *session) finish() string {
	s.T.Helper()
	s.Eventually("remesh to end", func() bool {
		select {
		case <-s.ended:
			return true
		default:
			return false
		}
	})
	if status := s.cmd.ProcessState.ExitCode(); status != 0 {
		s.T.Fatalf("exit status %d", status)
	}
	return s.screen()
}

var screenToken = regexp.MustCompile(`(?s)\x1b\[([\d;]*)([A-Za-z])|.`)

// screen plays the output as a terminal would: it wraps, moves up, and erases.
func (s *session) screen() string {
	lines := [][]rune{nil}
	row := 0
	column := 0
	down := func() {
		row++
		if row == len(lines) {
			lines = append(lines, nil)
		}
	}
	for _, token := range screenToken.FindAllStringSubmatch(s.raw(), -1) {
		switch n, _ := strconv.Atoi(token[1]); {
		case token[2] == "A":
			row = max(0, row-max(n, 1))
		case token[2] == "J":
			lines = append(lines[:row], lines[row][:min(column, len(lines[row]))])
		case token[2] != "":
		case token[0] == "\r":
			column = 0
		case token[0] == "\n":
			down()
		default:
			if column == s.width {
				down()
				column = 0
			}
			for len(lines[row]) <= column {
				lines[row] = append(lines[row], ' ')
			}
			lines[row][column] = []rune(token[0])[0]
			column++
		}
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(string(line) + "\n")
	}
	return text.String()
}
