package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/remesh-dev/remesh/internal/page"
	"github.com/remesh-dev/remesh/internal/words"
)

// Layout is how a summary is shown to a person.
type Layout struct {
	page.Style
	// Wide lists every workload with every column, however many there are.
	Wide bool
}

// Table writes the summary for a person to read.
func (l Layout) Table(w io.Writer, s Summary) error {
	t := table{Page: &page.Page{Style: l.Style}, wide: l.Wide}
	t.waves = slices.ContainsFunc(s.Workloads, func(w Workload) bool { return w.Wave != 0 })
	t.facts("Meshes", s.meshFacts())
	for _, part := range s.sections() {
		t.Heading(part.tone, part.title)
		if len(part.workloads) > maxListed && !l.Wide {
			t.digest(part.workloads)
		} else {
			t.list(part.workloads)
		}
	}
	t.facts("Next for the mesh", s.trustFacts())
	if len(s.Warnings) > 0 {
		t.Heading(page.Caution, "Warnings")
	}
	for _, warning := range s.Warnings {
		Remark(t.Page, "- ", warning)
	}
	t.Gap()
	for _, f := range s.closingFacts() {
		t.Item(0, page.Strong, fmt.Sprintf("%-9s", f.label+": "), page.Plain, f.text)
	}
	_, err := io.WriteString(w, t.String())
	return err
}

type table struct {
	*page.Page
	wide, waves bool
}

func (t table) facts(title string, facts []fact) {
	if len(facts) > 0 {
		t.Heading(page.Strong, title)
	}
	for _, f := range facts {
		Remark(t.Page, fmt.Sprintf("%-9s", f.label), f.text)
	}
}

func (t table) header() []string {
	header := []string{"NAMESPACE", "WORKLOAD", "REASON", "FROM", "TO"}
	if t.wide || t.waves {
		header = append(header, "WAVE")
	}
	if t.wide {
		header = append(header, "MESH", "STALE PODS")
	}
	return header
}

func (w Workload) cells() []string {
	return []string{
		w.Namespace, w.Title(), w.reasons(), dash(w.From), dash(w.To),
		fmt.Sprint(w.Wave), dash(w.Mesh), fmt.Sprint(w.Pods),
	}
}

// list gives each workload a row. A hold that several share, such as a closed window, is told once.
func (t table) list(workloads []Workload) {
	header := t.header()
	rows := [][]string{header}
	for _, w := range workloads {
		rows = append(rows, w.cells()[:len(header)])
	}
	columns := page.Measure(rows...)
	fits := t.wide || t.Fits(2, columns)
	if fits {
		t.Row(2, page.Faint, columns, header)
	}
	for _, group := range groupBy(workloads, Workload.hold) {
		for _, w := range group {
			if fits {
				t.Row(2, page.Plain, columns, w.cells()[:len(header)])
			} else {
				t.stacked(w)
			}
			for _, note := range w.Notes() {
				t.Text(4, page.Plain, note)
			}
		}
		t.hold(group)
	}
}

func (t table) stacked(w Workload) {
	t.Text(2, page.Plain, w.Title()+" -n "+w.Namespace)
	text := fmt.Sprintf("%s: %s to %s", strings.ReplaceAll(w.reasons(), ",", ", "), orNone(w.From), orNone(w.To))
	if t.waves {
		text += fmt.Sprintf(", wave %d", w.Wave)
	}
	t.Text(4, page.Plain, text)
}

func orNone(version string) string {
	if version == "" {
		return "no proxy"
	}
	return version
}

func (w Workload) hold() Hold {
	if w.Cause == "" {
		return Hold{}
	}
	return Hold{Cause: w.Cause, Detail: w.Detail, NextStep: w.NextStep}
}

func (t table) hold(group []Workload) {
	w := group[0]
	if w.Cause == "" {
		return
	}
	label := string(w.Cause)
	if len(group) > 1 {
		label += fmt.Sprintf(" (these %d)", len(group))
	}
	t.Item(4, page.Strong, label+": ", page.Plain, w.Detail)
	t.remedy(w)
}

func (t table) remedy(w Workload) {
	prose, command := w.remedy()
	if prose != "" {
		t.Text(4, page.Plain, prose)
	}
	t.Line(6, page.Command, command)
}

// digest stands in for a list that nobody would read.
func (t table) digest(workloads []Workload) {
	for _, group := range byCause(workloads) {
		w := group[0]
		if w.Cause == "" {
			t.Table(2, digestHeader, digest(group))
			continue
		}
		t.Item(2, page.Strong, string(w.Cause)+": ", page.Plain, words.Count(len(group), "workload"))
		t.Table(4, digestHeader, digest(group))
		t.Text(4, page.Plain, fmt.Sprintf("Such as %s in %s: %s", w.Title(), w.Namespace, w.Detail))
		t.remedy(w)
	}
	t.Text(2, page.Faint, "-o wide lists each one.")
}
