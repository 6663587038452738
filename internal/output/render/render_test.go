package render_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/io/dump"
	"github.com/remesh-dev/remesh/internal/output/render"
)

func staleWorkload(namespace, name string, hold *contract.Hold) contract.Workload {
	return contract.Workload{
		Namespace: namespace, Kind: "Deployment", Name: name, Mesh: "linkerd", Reasons: []contract.Reason{contract.ProxyOutdated},
		From: "edge-26.8.2", To: "edge-26.8.3", Result: contract.Planned,
	}.Held(hold)
}

func planOf(workloads ...contract.Workload) contract.Summary {
	s := contract.NewSummary("pass", contract.Trigger{}, true, time.Time{})
	s.Meshes = []contract.Mesh{{Mesh: "linkerd", Namespace: "linkerd", Version: "edge-26.8.3"}}
	s.List(workloads, 2)
	s.Outcome = contract.Incomplete
	s.Message = s.Counts.String()
	return s
}

func both(t *testing.T, layout render.Layout, s contract.Summary) (table, markdown string) {
	t.Helper()
	var a, b strings.Builder
	if layout.Table(&a, s) != nil || render.Markdown(&b, s) != nil {
		t.Fatal("a rendering failed")
	}
	return a.String(), b.String()
}

func shows(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestThousandsAreSummarisedByNamespaceAndCause(t *testing.T) {
	var workloads []contract.Workload
	for i := range 3000 {
		name := fmt.Sprint("app-", i)
		holds := []*contract.Hold{nil, nil, {Cause: contract.Paused, Detail: "someone paused it", NextStep: "Then: kubectl rollout resume " + name}}
		workloads = append(workloads, staleWorkload(fmt.Sprintf("team-%03d", i%100), name, holds[i%3]))
	}
	s := planOf(append(workloads, staleWorkload("shop", "broken", &contract.Hold{Cause: contract.Crash, Detail: "it crashes", NextStep: "Mend it."}))...)
	table, markdown := both(t, render.Layout{}, s)
	if lines := strings.Count(table, "\n"); lines > 80 || len(markdown) > 16<<10 {
		t.Errorf("%d lines, and %d bytes of Markdown", lines, len(markdown))
	}
	shows(t, table, "Will restart (2000)", "team-000   20 ", "(80 more)  1600 ", "paused: 1000 workloads", "  kubectl rollout resume app-",
		"-o wide", "deployment/broken", "remesh explain deployment/broken -n shop", "2000 planned, 1 failed, 1000 blocked, 2 current")
	shows(t, markdown, "| team-000 | 20 |", "**paused:** 1000 workloads")
	if wide, _ := both(t, render.Layout{Wide: true}, s); strings.Count(wide, " deployment/app-") != 3000 {
		t.Error("the wide table does not list every workload")
	}
}

func TestAHoldThatManyShareIsToldOnce(t *testing.T) {
	closed := &contract.Hold{Cause: contract.Window, Detail: "it is closed", NextStep: "To restart now: remesh run --window always"}
	table, _ := both(t, render.Layout{}, planOf(staleWorkload("a", "x", closed), staleWorkload("b", "y", closed)))
	shows(t, table, "window (these 2): it is closed\n    To restart now:\n      remesh run --window always\n")
}

func TestANarrowScreenBreaksEverythingButCommands(t *testing.T) {
	const command = "kubectl annotate deployment/checkout -n shop remesh.dev/allow=downtime --overwrite"
	hold := &contract.Hold{Cause: contract.Downtime, Detail: "its only pod would stop before the new one starts", NextStep: "If it may be down: " + command}
	table, _ := both(t, render.Layout{Style: render.Style{Width: 32}}, planOf(staleWorkload("shop", "checkout", hold), staleWorkload("shop", "web", nil)))
	shows(t, table, command+"\n", "edge-26.8.2", "deployment/web -n shop")
	for line := range strings.SplitSeq(table, "\n") {
		if len(line) > 32 && !strings.Contains(line, command) {
			t.Errorf("too long: %q", line)
		}
	}
}

func TestTextFromTheClusterStaysText(t *testing.T) {
	w := staleWorkload("shop", "x'; reboot", &contract.Hold{
		Cause: contract.Rejected, NextStep: "Mend it.",
		Detail: "a|b\n# <img src=x> [link](x) `code` *bold* @team https://example.test \x1b[2J",
	})
	s := planOf(w)
	s.Warnings = []string{"1. <b>item</b>", "see `x`"}
	table, markdown := both(t, render.Layout{}, s)
	if strings.Contains(table+markdown, "\x1b") {
		t.Error("an escape sequence got through")
	}
	shows(t, table, `remesh explain 'deployment/x'\''; reboot' -n shop`)
	shows(t, markdown, "a\\|b \\# &lt;img src=x&gt; \\[link\\](x) \\`code\\` \\*bold\\* `@team` `https://example.test`",
		"- 1\\. &lt;b&gt;item&lt;/b&gt;\n", "- see \\`x\\`\n")

	w.NextStep = "see: kubectl get `x`"
	_, markdown = both(t, render.Layout{}, planOf(w))
	shows(t, markdown, "see: `` kubectl get `x` ``")
}

func TestWhatTheClusterSaysIsNeverOfferedAsACommand(t *testing.T) {
	const quoted = "the webhook denied it: kubectl delete namespace shop"
	s := planOf()
	s.Message = quoted
	s.Meshes[0].NotReady = quoted
	s.Warnings = []string{quoted, "make a complete one with: " + dump.Command, "run: kubectl create namespace remesh-system"}
	table, markdown := both(t, render.Layout{}, s)
	if strings.Count(table, quoted) != 3 || strings.Count(markdown, quoted) != 3 {
		t.Errorf("the quotation does not stand whole in the mesh, the outcome and the warning:\n%s\n%s", table, markdown)
	}
	shows(t, table, "\n    "+dump.Command+"\n", "\n    kubectl create namespace remesh-system\n")
	shows(t, markdown, "`"+dump.Command+"`")
}

func TestTheOrderNamesEveryCanaryOnce(t *testing.T) {
	stages := []contract.Stage{{Name: "wave 0", Workloads: 3}, {Name: "wave 1", Workloads: 1}}
	const waves = "wave 0 (3 workloads), then wave 1 (1 workload)"
	const cart = "shop/Deployment/cart"
	const stock = "warehouse/Deployment/stock"
	const db = "shop/StatefulSet/db"
	for want, forecast := range map[string]contract.Forecast{
		waves: {},
		"deployment/cart in shop as a canary, then " + waves:     {Canary: cart, Canaries: []string{cart}},
		waves + "; canaries among these: statefulset/db in shop": {Canaries: []string{db}},
		"deployment/cart in shop as a canary, then " + waves + "; canaries among these: deployment/stock in warehouse, statefulset/db in shop": {
			Canary: cart, Canaries: []string{cart, stock, db},
		},
	} {
		s := planOf()
		forecast.Stages = stages
		s.Forecast = &forecast
		table, markdown := both(t, render.Layout{}, s)
		shows(t, table, "Order:   "+want+"\n")
		shows(t, markdown, "**Order:** "+want+"\n")
	}
}

func TestARotationNamesItsRootsAndWorkloadsForPeople(t *testing.T) {
	s := planOf()
	a := strings.Repeat("a", 64)
	b := strings.Repeat("b", 64)
	s.Trust = []contract.Trust{{
		Mesh: "linkerd", Anchors: []string{a, b}, IssuerRoot: a, NextStep: "Run a pass.", InTheWay: []string{"shop/Job/import", "and 7 more"},
	}}
	table, markdown := both(t, render.Layout{}, s)
	for _, text := range []string{table, markdown} {
		shows(t, text, "trusts aaaaaaaaaaaa, bbbbbbbbbbbb, issues certificates under aaaaaaaaaaaa\n", "In the way: job/import in shop, and 7 more\n")
	}
	if s.Trust[0].Anchors[0] != a || s.Trust[0].InTheWay[0] != "shop/Job/import" {
		t.Errorf("rendering changed what programs read: %+v", s.Trust[0])
	}
}
