package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
)

// The wording that the table and the Markdown share lives here.

// fact is one labelled line.
type fact struct {
	label, text string
}

// meshFacts gives each control plane with its target, and then the state of its mesh's trust.
func meshFacts(s contract.Summary) (facts []fact) {
	for _, m := range s.Meshes {
		text := dash(m.Version) + " in " + m.Namespace
		if m.Revision != "" {
			text += ", revision " + m.Revision
		}
		if len(m.Tags) > 0 {
			text += ", tagged " + strings.Join(m.Tags, " and ")
		}
		if m.NotReady != "" {
			text += "; not ready: " + m.NotReady
		}
		facts = append(facts, fact{m.Mesh, text})
	}
	for _, t := range s.Trust {
		if len(t.Anchors) > 0 {
			text := "trusts " + words.JoinAs(words.Root, t.Anchors, 3)
			if t.IssuerRoot != "" && len(t.Anchors) > 1 {
				text += ", issues certificates under " + words.Root(t.IssuerRoot)
			}
			facts = append(facts, fact{t.Mesh, strings.TrimSuffix(text+"; "+t.Stage, "; ")})
		}
	}
	return facts
}

// trustFacts gives what to do next about a rotation or an old revision.
func trustFacts(s contract.Summary) (facts []fact) {
	for _, t := range s.Trust {
		if t.NextStep != "" {
			facts = append(facts, fact{t.Mesh, t.NextStep})
		}
		if len(t.InTheWay) > 0 && t.NextStep != "" {
			facts = append(facts, fact{t.Mesh, "In the way: " + words.JoinAs(words.Workload, t.InTheWay, 5)})
		}
		if len(t.RetirableRevisions) > 0 {
			facts = append(facts, fact{t.Mesh, "Revisions that no pod runs and no workload would get: " + words.Join(t.RetirableRevisions, 5)})
		}
	}
	return facts
}

func closingFacts(s contract.Summary) (facts []fact) {
	c := s.Counts
	if len(s.Meshes) > 0 || c.Workloads > 0 {
		text := c.String()
		if c.Current < c.Workloads {
			text += fmt.Sprintf(", %d current", c.Current)
		}
		facts = append(facts, fact{"Totals", fmt.Sprintf("%s (%s, %s)", text, words.Count(c.Workloads, "workload"), words.Count(c.Pods, "pod"))})
	}
	if s.Truncated > 0 {
		facts = append(facts, fact{"Left out", words.Count(s.Truncated, "workload") + ", to keep the event small; remesh plan lists what is left"})
	}
	if f := s.Forecast; f != nil {
		facts = append(facts, fact{"Order", order(f)}, fact{"Time", fmt.Sprintf("%s, if a new pod is Ready in %s",
			Roughly(time.Duration(f.Seconds)*time.Second), words.Count(int(contract.PodStart.Seconds()), "second"))})
	}
	outcome := string(s.Outcome)
	// The message begins with the counts, which the totals have given.
	if rest := strings.TrimPrefix(strings.TrimPrefix(s.Message, c.String()), "; "); rest != "" {
		// A gap is among the warnings too, with its remedy.
		if cause, _, cut := strings.Cut(rest, "; "); cut && slices.Contains(s.Warnings, rest) {
			rest = cause + "; see the warnings"
		}
		outcome += ": " + rest
	}
	return append(facts, fact{"Outcome", outcome})
}

// order lists the other canaries apart from the first, since the stages count them too.
func order(f *contract.Forecast) string {
	var stages []string
	if f.Canary != "" {
		stages = append(stages, words.Workload(f.Canary)+" as a canary")
	}
	for _, stage := range f.Stages {
		stages = append(stages, fmt.Sprintf("%s (%s)", stage.Name, words.Count(stage.Workloads, "workload")))
	}
	text := strings.ReplaceAll(words.Join(stages, 12), ", ", ", then ")
	others := slices.DeleteFunc(slices.Clone(f.Canaries), func(name string) bool { return name == f.Canary })
	if len(others) > 0 {
		text += "; canaries among these: " + words.JoinAs(words.Workload, others, len(others))
	}
	return text
}

// Roughly phrases an estimate no finer than it is worth.
func Roughly(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "under a minute"
	case d < 100*time.Minute:
		return "about " + words.Count(int(d.Round(time.Minute).Minutes()), "minute")
	}
	return "about " + words.Count(int(d.Round(time.Hour).Hours()), "hour")
}
