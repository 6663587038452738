package report

import (
	"regexp"
	"strings"

	"github.com/remesh-dev/remesh/internal/page"
)

var (
	trailingCommand = regexp.MustCompile(`(?:^|: )((?:kubectl |remesh (?:run|plan|explain|pause|resume)\b).*)$`)
	plainWord       = regexp.MustCompile(`^[\w./:-]+$`)
)

// SplitCommand parts a text from the command that ends it, if one does.
func SplitCommand(text string) (prose, command string) {
	at := trailingCommand.FindStringSubmatchIndex(text)
	if at == nil {
		return text, ""
	}
	return strings.TrimSpace(text[:at[2]]), text[at[2]:]
}

// Advise writes a text, with its command on a line of its own.
func Advise(p *page.Page, indent int, label, text string) {
	prose, command := SplitCommand(text)
	if prose != "" || label != "" {
		p.Item(indent, page.Plain, label, page.Plain, prose)
	}
	if command != "" {
		p.Line(indent+2, page.Command, command)
	}
}

// Title names the workload as kubectl does.
func (w Workload) Title() string { return strings.ToLower(w.Kind) + "/" + w.Name }

// remedy returns the workload's next step. One that names no command gets the one that shows the evidence.
func (w Workload) remedy() (prose, command string) {
	if prose, command = SplitCommand(w.NextStep); command != "" {
		return prose, command
	}
	return strings.TrimSpace(prose + " For the evidence:"), "remesh explain " + shellWord(w.Title()) + " -n " + shellWord(w.Namespace)
}

// shellWord quotes a name where it must: Kubernetes checks neither the kind nor the name of a pod's owner.
func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
