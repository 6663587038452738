// Package terminal talks to a person while a pass runs: the question before it, and its progress.
package terminal

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/output/render"
)

// Is reports whether a reader or a writer is a terminal.
func Is[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Draws reports whether w is a terminal that can move its cursor.
func Draws(w io.Writer) bool { return Is(w) && os.Getenv("TERM") != "dumb" }

// Style returns what the screen behind w can do.
func Style(w io.Writer) render.Style {
	file, ok := w.(*os.File)
	if !ok {
		return render.Style{}
	}
	// What is no terminal has no size either.
	width, _, _ := term.GetSize(int(file.Fd()))
	return render.Style{Width: max(width, 0), Color: Draws(w) && os.Getenv("NO_COLOR") == "" && enableColor(file)}
}

// Ask puts a question until it has a yes or a no. An empty line, the end of the input and Ctrl-C are a no.
func Ask(ctx context.Context, in io.Reader, out io.Writer, question string) bool {
	lines := bufio.NewScanner(in)
	for {
		fmt.Fprint(out, Style(out).Paint(render.Strong, question), " [y/N] ")
		answered := make(chan bool, 1)
		go func() { answered <- lines.Scan() }()
		var ok bool
		select {
		case ok = <-answered:
		case <-ctx.Done():
		}
		if !ok {
			fmt.Fprintln(out)
			return false
		}
		switch answer := strings.ToLower(strings.TrimSpace(lines.Text())); answer {
		case "y", "yes":
			return true
		case "", "n", "no":
			return false
		default:
			fmt.Fprintf(out, "%q is neither yes nor no.\n", words.Clip(answer, 40))
		}
	}
}
