package terminal

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/output/render"
)

// restart is one restart under way.
type restart struct {
	// title is the name without its namespace, for a narrow screen.
	name, title, waiting string
	since                time.Time
}

// tally adds up a pass's progress. It counts by name, since the pass's own numbers start over in each round.
type tally struct {
	underWay []restart
	done     map[string]bool
	total    int
	// spent is the time that the timed restarts took.
	spent time.Duration
	timed int
	// expected is when the plan had the pass end, if one was shown.
	expected time.Time
}

// note takes a change, and returns the line that tells of a restart's beginning or end, if it is one.
func (t *tally) note(p contract.Progress, now time.Time) (line string, tone render.Tone) {
	w := p.Workload
	name := w.Title() + " in " + w.Namespace
	if t.done == nil {
		t.done = map[string]bool{}
	}
	i := slices.IndexFunc(t.underWay, func(f restart) bool { return f.name == name })
	defer func() { t.total = max(t.total, p.Total, len(t.done)+len(t.underWay)) }()
	if w.Result == "" {
		delete(t.done, name)
		if i >= 0 {
			t.underWay[i].waiting = p.Waiting
			return "", render.Plain
		}
		t.underWay = append(t.underWay, restart{name: name, title: w.Title(), waiting: p.Waiting, since: now})
		return fmt.Sprintf("working on %s for %s", name, words.Join(w.Reasons, len(w.Reasons))), render.Plain
	}
	t.done[name] = true
	var took time.Duration
	if i >= 0 {
		took = now.Sub(t.underWay[i].since)
		t.underWay = slices.Delete(t.underWay, i, i+1)
	}
	line = fmt.Sprintf("%-10s %s", w.Result, name)
	switch {
	case w.Result == contract.Failed:
		return fmt.Sprintf("%s: %s: %s", line, w.Cause, w.Detail), render.Bad
	case w.Cause != "":
		return fmt.Sprintf("%s: %s", line, w.Cause), render.Caution
	case w.Result == contract.NotNeeded:
		return "", render.Plain
	case i < 0:
		return line, render.Good
	}
	t.spent += took
	t.timed++
	return fmt.Sprintf("%s (%s)", line, took.Round(time.Second)), render.Good
}

// left estimates the time that remains from the restarts so far, and until one has ended from the plan's guess.
func (t *tally) left(concurrency int, now time.Time) time.Duration {
	each := contract.PodStart
	if t.timed > 0 {
		each = t.spent / time.Duration(t.timed)
	} else if t.expected.After(now) {
		return t.expected.Sub(now)
	}
	var longest time.Duration
	for _, f := range t.underWay {
		longest = max(longest, each-now.Sub(f.since))
	}
	waiting := t.total - len(t.done) - len(t.underWay)
	return longest + each*time.Duration((waiting+concurrency-1)/concurrency)
}

// Lines returns a listener that prints a plain line when a restart begins and when it ends.
func Lines(w io.Writer) func(contract.Progress) {
	var t tally
	return func(p contract.Progress) {
		if line, _ := t.note(p, time.Now()); line != "" {
			fmt.Fprintf(w, "[%d/%d] %s\n", len(t.done), t.total, words.Printable(line))
		}
	}
}
