package terminal

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/vbauerster/cupwriter"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/output/render"
)

const (
	// maxRows is how many lines under the bar show restarts under way.
	maxRows = 10
	barSize = 30
	// narrow is the width below which a row keeps only the name and what it waits for.
	narrow = 72
)

// Board is a progress bar with the restarts under way below it. What is written to it appears above the bar.
type Board struct {
	out         io.Writer
	concurrency int

	// drawing guards the container. It is never taken while the bar is rendered, which takes mu.
	drawing   sync.Mutex
	container *mpb.Progress
	bar       *mpb.Bar

	mu    sync.Mutex
	tally tally
}

// NewBoard returns a board that shows nothing yet.
func NewBoard(out io.Writer, concurrency int) *Board {
	return &Board{out: out, concurrency: concurrency}
}

// Show draws the board until Hide. Before the first restart it shows what the pass is busy with.
func (b *Board) Show(ctx context.Context, busy string) {
	b.drawing.Lock()
	defer b.drawing.Unlock()
	rows := make([]mpb.BarFiller, maxRows)
	for i := range rows {
		rows[i] = mpb.BarFillerFunc(func(w io.Writer, _ decor.Statistics) error { return b.drawRow(w, i) })
	}
	spinner := mpb.SpinnerStyle("-", `\`, "|", "/").Build()
	bar := mpb.BarStyle().Build()
	head := func(w io.Writer, stat decor.Statistics) error {
		b.mu.Lock()
		defer b.mu.Unlock()
		switch {
		case ctx.Err() != nil:
			return drawBusy(w, stat, spinner, "Stopping. Ctrl-C again quits at once.")
		case b.tally.total == 0:
			return drawBusy(w, stat, spinner, busy)
		case len(b.tally.done) == b.tally.total:
			return drawBusy(w, stat, spinner, "Checking the result")
		}
		return b.drawBar(w, stat, bar)
	}
	container := mpb.New(mpb.WithConsoleWriter(screen{cupwriter.New(b.out, false), b.out}))
	// A screen that cannot be drawn on is no reason to stop a pass.
	if added, err := container.Add(0, mpb.BarFillerFunc(head), mpb.BarFillerTrim(), mpb.BarBtmExtender(rows...)); err == nil {
		b.container = container
		b.bar = added
	}
}

// screen returns to the first column before each frame. The echo of Ctrl-C moves the cursor off it, and
// the frame would then begin in the middle of the last one.
type screen struct {
	*cupwriter.Writer
	out io.Writer
}

func (s screen) Flush(lines int) error {
	if _, err := io.WriteString(s.out, "\r"); err != nil {
		return err
	}
	return s.Writer.Flush(lines)
}

// Expect takes the plan's estimate, which stands until a restart has been timed.
func (b *Board) Expect(d time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tally.expected = time.Now().Add(d)
}

// Hide clears the board from the screen.
func (b *Board) Hide() {
	b.drawing.Lock()
	defer b.drawing.Unlock()
	if b.container != nil {
		b.bar.Abort(true)
		b.container.Wait()
		b.container = nil
	}
}

// Write puts whole lines above the bar.
func (b *Board) Write(lines []byte) (int, error) {
	b.drawing.Lock()
	defer b.drawing.Unlock()
	if b.container != nil {
		if n, err := b.container.Write(lines); err == nil {
			return n, nil
		}
	}
	return b.out.Write(lines)
}

// Tell takes a change in the pass.
func (b *Board) Tell(p contract.Progress) {
	b.mu.Lock()
	line, tone := b.tally.note(p, time.Now())
	b.mu.Unlock()
	// A restart under way has a row of its own.
	if line != "" && p.Workload.Result != "" {
		result, rest, _ := strings.Cut(line, " ")
		style := Style(b.out)
		fmt.Fprintln(b, style.Paint(tone, result), style.Paint(render.Plain, rest))
	}
}

// fit keeps a line off the last column: one that wrapped would leave a trail at each redraw.
func fit(width int, text string) string { return render.Style{Width: max(width-1, 1)}.Clip(text) }

func drawBusy(w io.Writer, stat decor.Statistics, spinner mpb.BarFiller, text string) error {
	width := stat.AvailableWidth
	stat.AvailableWidth = 1
	stat.RequestedWidth = 1
	if err := spinner.Fill(w, stat); err != nil {
		return err
	}
	_, err := io.WriteString(w, fit(width-1, " "+text))
	return err
}

func (b *Board) drawBar(w io.Writer, stat decor.Statistics, bar mpb.BarFiller) error {
	t := &b.tally
	text := fmt.Sprintf("%d/%d done, %s left", len(t.done), t.total, render.Roughly(t.left(b.concurrency, time.Now())))
	width := stat.AvailableWidth
	if size := min(barSize, width-len(text)-2); size >= 7 {
		stat.AvailableWidth = size
		stat.RequestedWidth = size
		stat.Current = int64(len(t.done))
		stat.Total = int64(t.total)
		if err := bar.Fill(w, stat); err != nil {
			return err
		}
		text = " " + text
		width -= size
	}
	_, err := io.WriteString(w, fit(width, text))
	return err
}

func (b *Board) drawRow(w io.Writer, i int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	underWay := b.tally.underWay
	width := Style(b.out).Width
	if i >= len(underWay) {
		return nil
	}
	f := underWay[i]
	text := fmt.Sprintf("  %s (%s) waits for %s", f.name, time.Since(f.since).Truncate(time.Second), f.waiting)
	if width < narrow {
		text = fmt.Sprintf("  %s: %s", f.title, f.waiting)
	}
	if i == maxRows-1 && len(underWay) > maxRows {
		text = fmt.Sprintf("  and %d more", len(underWay)-i)
	}
	_, err := fmt.Fprintln(w, fit(width, text))
	return err
}
