package render

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/samber/lo"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
)

// Markdown writes the summary for a pull request or a job summary, in GitHub's dialect.
func Markdown(w io.Writer, s contract.Summary) error {
	var m markdown
	title := "remesh pass"
	if s.DryRun {
		title = "remesh plan"
	}
	m.WriteString("## " + title + "\n")
	m.facts("", closingFacts(s))
	m.facts("Meshes", meshFacts(s))
	for _, part := range sections(s) {
		m.heading(part.title)
		if len(part.workloads) > maxListed {
			m.digest(part.workloads)
		} else {
			m.list(part.workloads)
		}
	}
	m.facts("Next for the mesh", trustFacts(s))
	if len(s.Warnings) > 0 {
		m.heading("Warnings")
		m.WriteString("\n")
	}
	for _, warning := range s.Warnings {
		m.WriteString("- " + advice(split(remarkCommand, warning)) + "\n")
	}
	_, err := io.WriteString(w, m.String())
	return err
}

type markdown struct{ strings.Builder }

func (m *markdown) heading(title string) { m.WriteString("\n### " + title + "\n") }

func (m *markdown) facts(title string, facts []fact) {
	if len(facts) == 0 {
		return
	}
	if title != "" {
		m.heading(title)
	}
	m.WriteString("\n")
	for _, f := range facts {
		fmt.Fprintf(m, "- **%s:** %s\n", escape(f.label), advice(split(remarkCommand, f.text)))
	}
}

// table takes cells that are Markdown already.
func (m *markdown) table(header []string, rows [][]string) {
	m.WriteString("\n| " + strings.Join(header, " | ") + " |\n|" + strings.Repeat("---|", len(header)) + "\n")
	for _, row := range rows {
		// A table is cut into cells before anything else is read, code spans included.
		for _, cell := range row {
			m.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		m.WriteString("|\n")
	}
}

func (m *markdown) list(workloads []contract.Workload) {
	header := []string{"Namespace", "Workload", "Reason", "From", "To", "Wave", "Notes"}
	held := workloads[0].Cause != ""
	if held {
		header = append(header[:5], "Cause", "Next step")
	}
	var rows [][]string
	for _, w := range workloads {
		row := escapeAll(append(cells(w)[:6], strings.Join(w.Notes(), "; ")))
		if held {
			row = append(row[:5], "**"+escape(string(w.Cause))+":** "+escape(w.Detail), advice(remedy(w)))
		}
		rows = append(rows, row)
	}
	m.table(header, rows)
}

func (m *markdown) digest(workloads []contract.Workload) {
	for _, group := range byCause(workloads) {
		if w := group[0]; w.Cause != "" {
			fmt.Fprintf(m, "\n**%s:** %s. %s\n", escape(string(w.Cause)),
				escape(fmt.Sprintf("%s, such as %s in %s: %s", words.Count(len(group), "workload"), w.Title(), w.Namespace, w.Detail)), advice(remedy(w)))
		}
		rows := digest(group)
		for i := range rows {
			rows[i] = escapeAll(rows[i])
		}
		m.table([]string{"Namespace", "Workloads", "Reason", "From", "To"}, rows)
	}
}

func advice(prose, command string) string {
	if command == "" {
		return escape(prose)
	}
	return strings.TrimSpace(escape(prose) + " " + code(command))
}

var (
	// GitHub makes links, mentions and emoji of these even when they are escaped, but not inside a code span.
	liveWord = regexp.MustCompile(`(?i)@|://|www\.|#\d|:[\w+-]+:`)
	markup   = regexp.MustCompile("[\\\\`*_\\[\\]~$#]")
	// blockStart would begin a list or a rule at the start of an item.
	blockStart = regexp.MustCompile(`^(\d*)([-+=.)])(\s|-|$)`)
	backticks  = regexp.MustCompile("`+")
	entities   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
)

// escape keeps text from the cluster as text.
func escape(text string) string {
	parts := strings.Fields(words.Printable(text))
	for i, word := range parts {
		if liveWord.MatchString(word) && !strings.ContainsAny(word, `<>`) {
			parts[i] = code(word)
		} else {
			parts[i] = entities.Replace(markup.ReplaceAllString(word, `\$0`))
			parts[i] = liveWord.ReplaceAllStringFunc(parts[i], func(live string) string { return live[:1] + "&#8203;" + live[1:] })
		}
	}
	text = strings.Join(parts, " ")
	if text == "-" {
		return text
	}
	return blockStart.ReplaceAllString(text, `$1\$2$3`)
}

func escapeAll(cells []string) []string {
	return lo.Map(cells, func(cell string, _ int) string { return escape(cell) })
}

// code fences text with more backticks than it holds in a row.
func code(text string) string {
	text = words.Printable(text)
	fence := "`"
	for _, run := range backticks.FindAllString(text, -1) {
		fence = max(fence, run+"`")
	}
	if fence != "`" {
		text = " " + text + " "
	}
	return fence + text + fence
}
