package render

import (
	"regexp"
	"strings"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

var (
	stepCommand = regexp.MustCompile(`(?:^|: )((?:kubectl |remesh (?:run|plan|explain|pause|resume)\b).*)$`)
	// remarkCommand has the only commands that remesh puts into a warning or a fact. Those quote the cluster
	// too, and what a webhook or a pod says must never look like a command of ours to paste.
	remarkCommand = regexp.MustCompile(`: (kubectl get [\w.,]+ -A -o json --show-managed-fields > cluster\.json|kubectl create namespace [a-z0-9-]+)$`)
	plainWord     = regexp.MustCompile(`^[\w./:-]+$`)
)

// split parts a text from the command that ends it, if one does.
func split(ending *regexp.Regexp, text string) (prose, command string) {
	at := ending.FindStringSubmatchIndex(text)
	if at == nil {
		return text, ""
	}
	return strings.TrimSpace(text[:at[2]]), text[at[2]:]
}

// Advise writes a next step, with its command on a line of its own.
func Advise(p *Page, nextStep string) { writeSplit(p, "", stepCommand, nextStep) }

// Remark writes a warning or a fact, which may quote the cluster.
func Remark(p *Page, label, text string) { writeSplit(p, label, remarkCommand, text) }

func writeSplit(p *Page, label string, ending *regexp.Regexp, text string) {
	prose, command := split(ending, text)
	if prose != "" || label != "" {
		p.Item(2, Plain, label, Plain, prose)
	}
	if command != "" {
		p.Line(4, Command, command)
	}
}

// remedy returns the workload's next step. One that names no command gets the one that shows the evidence.
func remedy(w contract.Workload) (prose, command string) {
	prose, command = split(stepCommand, w.NextStep)
	if command != "" {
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
