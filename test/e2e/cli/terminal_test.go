package cli_test

import (
	"regexp"
	"strings"

	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed"
)

const (
	ctrlC, ctrlD = "\x03", "\x04"
	question     = `Restart 1 workload\? \[y/N\]`
)

var (
	colour = regexp.MustCompile(`\x1b\[[\d;]+m`)
	// trail is what only the progress display writes, and must have taken away again.
	trail = regexp.MustCompile(`\[[-=>]|done, |waits for|the lock|Checking|Stopping|…`)
)

func testQuestion(r *rig.Rig) {
	r.ResetAudit()
	for _, refusal := range []string{"n\n", "\n", ctrlC, ctrlD} {
		s := onTerminal(r, 100, "", "run", "-n", "asked")
		s.await(question)
		s.press(refusal)
		r.Contains(s.finish(), "Will restart (1)", "deployment/web", "\nremesh: nothing was restarted")
		if !colour.MatchString(s.raw()) {
			r.T.Error("a terminal got no colour")
		}
	}
	if writes := r.Writes(); len(writes) > 0 {
		r.T.Fatalf("a pass that was declined stored %v", writes)
	}

	s := onTerminal(r, 100, "TERM=dumb", "run", "-n", "asked", "--log-level", "error")
	s.await(question)
	s.press("yse\n")
	s.await(`neither yes nor no.\n` + question)
	s.press(" Yes \n")
	r.Contains(s.finish(), "[0/1] working on deployment/web in asked", "Outcome: converged")
	if strings.Contains(s.raw(), "\x1b") {
		r.T.Error("a dumb terminal got an escape sequence")
	}
	r.ExpectPatched("web")

	if screen := onTerminal(r, 100, "", "run", "-n", "asked").finish(); strings.Contains(screen, "[y/N]") {
		r.T.Error("it asks although nothing would restart")
	}
}

func testProgress(r *rig.Rig) {
	r.SetRule("hold", testbed.In("watched"), testbed.Behavior{Hold: true})
	narrow := onTerminal(r, 40, "NO_COLOR=1", "run", "-n", "watched", "--yes", "--concurrency", "1")
	narrow.await(`0/2 done, .* left\n  \S+.*…\n\n$`)
	narrow.press(ctrlC)
	screen := narrow.finish()
	r.Contains(strings.Join(strings.Fields(screen), " "), "Deferred to a later pass (2)", "remesh: the pass was interrupted; run")
	if colour.MatchString(narrow.raw()) || trail.MatchString(screen) || strings.Contains(screen, "[y/N]") {
		r.T.Error("it has colour in spite of NO_COLOR, left some of the bar behind, or asked in spite of --yes")
	}
	if n := strings.Count(strings.Join(strings.Fields(screen), " "), "its rollout is under way"); n != 1 || strings.Contains(screen, "(these 2)") {
		r.T.Error("only one rollout is under way")
	}

	// The next pass finds the lock free and goes on. Its log passes above the bar.
	wide := onTerminal(r, 160, "", "run", "-n", "watched", "--yes", "--concurrency", "1", "--ready-timeout", "0s", "--log-level", "debug")
	wide.await(`(?s)restart adopted.*\n\[-+\] 0/2 done, [^\n]* left\n  deployment/\S+ in watched \(\w+\) waits for pod [^\n]*\n\n$`)
	r.ClearRule("hold")
	screen = wide.finish()
	r.Contains(screen, "\nrestarted  deployment/web in watched (", "Restarted (2)", "Outcome: converged")
	if trail.MatchString(screen) {
		r.T.Error("the log tore the bar")
	}
	r.ExpectPatched("web", "a-workload-with-a-rather-long-name")
}
