package deploy

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"text/template"

	corev1 "k8s.io/api/core/v1"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/test/e2e/internal/peers"
	"github.com/remesh-dev/remesh/test/e2e/internal/rig"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

const (
	serviceURL = "http://remesh.remesh-system.svc"
	token      = "s3cret"
)

// pipeline is a recipe's surroundings: a cluster, and remesh serve in it.
type pipeline struct {
	*rig.Rig
	t      *testing.T
	server peers.Server
}

func recipe(t *testing.T, name string, replacements ...string) manifest {
	return parse(t, strings.NewReplacer(replacements...).Replace(readFile(t, "deploy/pipelines/"+name+".yaml")))
}

func TestEachRecipeRestartsAStaleWorkload(t *testing.T) {
	r := rig.New(t, "token-review")
	shop := peers.NewShop(r.Bed)
	r.KubeconfigFor(home, "remesh-sender")
	putSecret(r.Bed, "remesh-token", map[string]string{"token": token})
	mapped := field[map[string]string](t, recipe(t, "cdevents")[0], "data")["REMESH_EVENT_TYPES"]
	server := peers.Serve(t, append(r.Env, "REMESH_EVENT_TYPES="+mapped), "serve", "--token", token, "--allowed-subjects", home+"/remesh-sender")
	for name, follow := range map[string]func(pipeline){
		"GitHub Actions": gitHubActions, "Argo CD": argoCD, "Helm hook": helmHook, "Tekton": tekton, "CDEvents": cdEvents,
	} {
		t.Run(name, func(t *testing.T) {
			p := pipeline{r.For(t), t, server}
			version := shop.Outdate()
			follow(p)
			p.Same("proxies", p.ProxyTags("shop", "web"), version)
		})
	}
}

func gitHubActions(p pipeline) {
	workflow := recipe(p.t, "github-actions", "${{ secrets.REMESH_TOKEN }}", token, "${{ vars.REMESH_URL }}", p.server.URL,
		"${{ inputs.mesh }}", "linkerd", "${{ inputs.version }}", linkerd.OldVersion)[0]
	type step struct {
		Run string
		Env map[string]string
	}
	steps := field[[]step](p.t, workflow, "jobs", "remesh", "steps")
	last := steps[len(steps)-1]
	shell := exec.CommandContext(p.t.Context(), "sh", "-ec", last.Run)
	shell.Env = []string{"PATH=" + filepath.Dir(rig.Binary(p.t))}
	for name, value := range last.Env {
		shell.Env = append(shell.Env, name+"="+value)
	}
	p.Contains(output(p.t, shell), "1 restarted")
}

func argoCD(p pipeline) {
	data := field[map[string]string](p.t, recipe(p.t, "argocd-notifications", "$remesh-token", token)[0], "data")
	var headers []string
	for _, header := range field[[]struct{ Name, Value string }](p.t, parse(p.t, data["service.webhook.remesh"])[0], "headers") {
		headers = append(headers, header.Name, header.Value)
	}
	text := field[string](p.t, parse(p.t, data["template.remesh"])[0], "webhook", "remesh", "body")
	var application any
	p.Must(json.Unmarshal([]byte(`{"app":{"metadata":{"name":"mesh"},"status":{"operationState":{"startedAt":"2026-01-31T22:00:00Z"}}}}`), &application))
	var body strings.Builder
	p.Must(template.Must(template.New("").Option("missingkey=error").Parse(text)).Execute(&body, application))
	p.Contains(p.server.Post(p.t, body.String(), headers...).Body, `"source":"argocd/mesh"`)
}

func helmHook(p pipeline) {
	job := recipe(p.t, "helm-hook", serviceURL, p.server.URL, "{{ .Release.Name }}", "mesh", "{{ .Chart.AppVersion }}", linkerd.OldVersion)[0]
	pod := templateOf(p.t, p.Bed, job)
	checkPod(p.t, p.Bed, pod)
	p.runContainer(pod.Spec)
}

func tekton(p pipeline) {
	task := recipe(p.t, "tekton", serviceURL, p.server.URL, "$(params.mesh)", "linkerd", "$(params.version)", linkerd.OldVersion)[0]
	p.runContainer(corev1.PodSpec{Containers: strictly[[]corev1.Container](p.t, task, "spec", "steps")})
}

func (p pipeline) runContainer(pod corev1.PodSpec) {
	if got := rig.Start(p.t, environment(p.t, p.Bed, pod), "", pod.Containers[0].Args...).Wait(); got.Exit != contract.ExitOK {
		p.t.Errorf("got %+v", got)
	}
}

func cdEvents(p pipeline) {
	const tektonType = "dev.tekton.event.pipelinerun.successful.v1"
	for eventType, subject := range map[string]string{"dev.cdevents.service.upgraded.0.3.0": "service-mesh", tektonType: "upgrade-mesh-x7k2p"} {
		triggers := recipe(p.t, "cdevents")
		if deliveries(p.t, triggers, attributes{"type": eventType, "subject": subject}) != 1 ||
			deliveries(p.t, triggers, attributes{"type": eventType, "subject": "shop"}) != 0 {
			p.t.Errorf("the Trigger does not pick %s by its subject", eventType)
		}
		got := p.server.Event(p.t, eventType, `{"context":{"version":"0.5.0"},"subject":{"id":"`+subject+`"}}`, "Authorization", "Bearer "+token)
		p.Contains(got.Body, `"trigger":{"type":"mesh-upgraded"`)
	}
}
