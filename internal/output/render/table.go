package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
)

// Layout is how a summary is shown to a person.
type Layout struct {
	Style
	// Wide lists every workload with every column, however many there are.
	Wide bool
}

// Table writes the summary for a person to read.
func (l Layout) Table(w io.Writer, s contract.Summary) error {
	t := table{Page: &Page{Style: l.Style}, wide: l.Wide}
	t.waves = slices.ContainsFunc(s.Workloads, func(w contract.Workload) bool { return w.Wave != 0 })
	t.facts("Meshes", meshFacts(s))
	for _, part := range sections(s) {
		t.Heading(part.tone, part.title)
		if len(part.workloads) > maxListed && !l.Wide {
			t.digest(part.workloads)
		} else {
			t.list(part.workloads)
		}
	}
	t.facts("Next for the mesh", trustFacts(s))
	if len(s.Warnings) > 0 {
		t.Heading(Caution, "Warnings")
	}
	for _, warning := range s.Warnings {
		Remark(t.Page, "- ", warning)
	}
	t.Gap()
	for _, f := range closingFacts(s) {
		t.Item(0, Strong, fmt.Sprintf("%-9s", f.label+": "), Plain, f.text)
	}
	_, err := io.WriteString(w, t.String())
	return err
}

type table struct {
	*Page
	wide, waves bool
}

func (t table) facts(title string, facts []fact) {
	if len(facts) > 0 {
		t.Heading(Strong, title)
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

func cells(w contract.Workload) []string {
	return []string{
		w.Namespace, w.Title(), reasonsOf(w), dash(w.From), dash(w.To),
		fmt.Sprint(w.Wave), dash(w.Mesh), fmt.Sprint(w.Pods),
	}
}

// list gives each workload a row. A hold that several share, such as a closed window, is told once.
func (t table) list(workloads []contract.Workload) {
	header := t.header()
	rows := [][]string{header}
	for _, w := range workloads {
		rows = append(rows, cells(w)[:len(header)])
	}
	columns := Measure(rows...)
	fits := t.wide || t.Fits(2, columns)
	if fits {
		t.Row(2, Faint, columns, header)
	}
	for _, group := range lo.PartitionBy(workloads, holdOf) {
		for _, w := range group {
			if fits {
				t.Row(2, Plain, columns, cells(w)[:len(header)])
			} else {
				t.stacked(w)
			}
			for _, note := range w.Notes() {
				t.Text(4, Plain, note)
			}
		}
		t.hold(group)
	}
}

func (t table) stacked(w contract.Workload) {
	t.Text(2, Plain, w.Title()+" -n "+w.Namespace)
	text := fmt.Sprintf("%s: %s to %s", strings.ReplaceAll(reasonsOf(w), ",", ", "), cmp.Or(w.From, "no proxy"), cmp.Or(w.To, "no proxy"))
	if t.waves {
		text += fmt.Sprintf(", wave %d", w.Wave)
	}
	t.Text(4, Plain, text)
}

func holdOf(w contract.Workload) contract.Hold {
	if w.Cause == "" {
		return contract.Hold{}
	}
	return contract.Hold{Cause: w.Cause, Detail: w.Detail, NextStep: w.NextStep}
}

func (t table) hold(group []contract.Workload) {
	w := group[0]
	if w.Cause == "" {
		return
	}
	label := string(w.Cause)
	if len(group) > 1 {
		label += fmt.Sprintf(" (these %d)", len(group))
	}
	t.Item(4, Strong, label+": ", Plain, w.Detail)
	t.remedy(w)
}

func (t table) remedy(w contract.Workload) {
	prose, command := remedy(w)
	if prose != "" {
		t.Text(4, Plain, prose)
	}
	t.Line(6, Command, command)
}

// digest stands in for a list that nobody would read.
func (t table) digest(workloads []contract.Workload) {
	for _, group := range byCause(workloads) {
		w := group[0]
		if w.Cause == "" {
			t.Table(2, digestHeader, digest(group))
			continue
		}
		t.Item(2, Strong, string(w.Cause)+": ", Plain, words.Count(len(group), "workload"))
		t.Table(4, digestHeader, digest(group))
		t.Text(4, Plain, fmt.Sprintf("Such as %s in %s: %s", w.Title(), w.Namespace, w.Detail))
		t.remedy(w)
	}
	t.Text(2, Faint, "-o wide lists each one.")
}
