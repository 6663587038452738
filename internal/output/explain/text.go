package explain

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/output/render"
)

// maxPods is how many pods are listed unless the layout is wide. A DaemonSet can have thousands.
const maxPods = 20

// Write sets the explanation out for a person, the verdict first.
func (x Explanation) Write(w io.Writer, layout render.Layout) error {
	p := &render.Page{Style: layout.Style}
	x.verdict(p)
	x.injection(p)
	x.pods(p, layout.Wide)
	if x.Workload.Mesh != "" {
		x.guards(p, layout.Wide)
	}
	x.attempt(p)
	if len(x.Warnings) > 0 {
		p.Heading(render.Caution, "Warnings")
	}
	for _, warning := range x.Warnings {
		render.Remark(p, "- ", warning)
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func (x Explanation) verdict(p *render.Page) {
	w := x.Workload
	name := w.Title() + " in " + w.Namespace
	switch {
	case len(w.Reasons) > 0:
		p.Heading(render.Caution, name+" is stale: "+words.Join(w.Reasons, len(w.Reasons)))
	case w.Mesh == "":
		p.Heading(render.Strong, name+" is not meshed, and a restart would not change that")
	case len(x.Pods) == 0:
		p.Heading(render.Strong, name+" has no pods, so none is stale")
	default:
		p.Heading(render.Good, name+" is current")
	}
	switch {
	case x.Ignored != "":
		p.Text(2, render.Plain, "No pass looks at it: "+x.Ignored+".")
	case w.Cause != "":
		p.Item(2, render.Strong, fmt.Sprintf("%s (%s): ", w.Result, w.Cause), render.Plain, w.Detail)
		render.Advise(p, w.NextStep)
	case w.Result == contract.Planned:
		render.Advise(p, fmt.Sprintf("The next pass restarts it, by method %s in wave %d. To run one: remesh run -n %s", x.Method, w.Wave, w.Namespace))
	}
	for _, note := range w.Notes() {
		p.Text(2, render.Plain, strings.ToUpper(note[:1])+note[1:]+".")
	}
}

func (x Explanation) injection(p *render.Page) {
	p.Heading(render.Strong, "A new pod")
	for _, i := range x.Injection {
		text := "gets no proxy: " + i.Because
		if i.Inject {
			text = fmt.Sprintf("gets a proxy: %s; version %s comes from %s", i.Because, i.Version, i.VersionFrom)
		}
		p.Item(2, render.Plain, fmt.Sprintf("%-9s", i.Mesh), render.Plain, text)
	}
	if x.DryRunFault != "" {
		p.Item(2, render.Plain, "dry run  ", render.Plain, "was refused: "+x.DryRunFault)
	}
}

func (x Explanation) pods(p *render.Page, wide bool) {
	p.Heading(render.Strong, fmt.Sprintf("Pods (%d)", len(x.Pods)))
	shown := x.Pods
	if !wide && len(shown) > maxPods {
		stale := slices.DeleteFunc(slices.Clone(shown), func(pod Pod) bool { return !pod.Stale })
		shown = append(stale, slices.DeleteFunc(slices.Clone(shown), func(pod Pod) bool { return pod.Stale })...)[:maxPods]
	}
	var rows [][]string
	for _, pod := range shown {
		state := "current"
		if pod.Stale {
			state = "stale"
		} else if pod.Mesh == "" {
			state = "unmeshed"
		}
		rows = append(rows, pod.row(pod.Name, state, pod.certificate()))
	}
	rows = append(rows, x.NewPod.row("a new pod, expected", "-", x.NewPod.under()))
	if x.DryRun != nil {
		rows = append(rows, x.DryRun.row("a new pod, in a dry run", "-", ""))
	}
	p.Table(2, []string{"POD", "STATE", "PROXY", "ANCHORS", "CERTIFICATE"}, rows)
	if rest := len(x.Pods) - len(shown); rest > 0 {
		p.Text(2, render.Faint, fmt.Sprintf("-o wide lists the other %d.", rest))
	}
	for _, pod := range shown {
		if pod.Trouble != "" {
			p.Text(2, render.Plain, "Not Ready: "+pod.Trouble)
		}
	}
}

func (p Proxy) row(name, state, certificate string) []string {
	if p.Mesh == "" {
		return []string{name, state, "none", "-", "-"}
	}
	return []string{name, state, p.Version, cmp.Or(words.JoinAs(words.Root, p.Anchors, 3), "not shown"), cmp.Or(certificate, "-")}
}

func (p Proxy) under() string {
	if p.Root == "" {
		return ""
	}
	return "under " + words.Root(p.Root)
}

func (p Pod) certificate() string {
	verb := "until "
	switch {
	case p.Expires.IsZero():
		return "not probed"
	case p.Expired:
		verb = "expired "
	}
	return strings.TrimPrefix(p.under()+", "+verb+p.Expires.Format(time.RFC3339), ", ")
}

func (x Explanation) guards(p *render.Page, wide bool) {
	title := "Guards"
	if len(x.Workload.Reasons) == 0 {
		title += ", if it were stale"
	}
	p.Heading(render.Strong, title)
	var content []string
	for _, g := range x.Guards {
		switch {
		case g.Hold == nil && wide:
			p.Item(2, render.Good, "passes  ", render.Plain, g.Name)
		case g.Hold == nil:
			content = append(content, g.Name)
		case g.Waived:
			p.Item(2, render.Strong, "waived  ", render.Plain, g.Name+": "+g.Hold.Detail)
		default:
			p.Item(2, render.Caution, "holds   ", render.Plain, g.Name+": "+g.Hold.Detail)
		}
	}
	for names := range slices.Chunk(content, 6) {
		p.Item(2, render.Good, "passes  ", render.Plain, strings.Join(names, ", "))
	}
}

func (x Explanation) attempt(p *render.Page) {
	p.Heading(render.Strong, "Last attempt")
	a := x.LastAttempt
	if a == nil {
		p.Text(2, render.Plain, "None is recorded.")
		return
	}
	p.Text(2, render.Plain, fmt.Sprintf("At %s, for %s, from %s to %s, by method %s, in pass %s.", a.At.UTC().Format(time.RFC3339),
		words.Join(a.Reasons, len(a.Reasons)), cmp.Or(a.From, "no proxy"), cmp.Or(a.Target.Version, "no proxy"), a.Method, a.PassID))
	p.Text(2, render.Plain, x.AttemptState)
}
