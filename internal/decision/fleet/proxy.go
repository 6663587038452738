package fleet

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/remesh-dev/remesh/internal/decision/trust"
)

// Marks that the injectors leave.
const (
	IstioStatus         = "sidecar.istio.io/status"
	LinkerdComponent    = "linkerd.io/control-plane-component"
	linkerdAnchorsEnv   = "LINKERD2_PROXY_IDENTITY_TRUST_ANCHORS"
	linkerdIdentityEnv  = "LINKERD2_PROXY_IDENTITY_LOCAL_NAME"
	linkerdAdminDefault = 4191
	istioMetricsPort    = 15020
)

// Proxy is a pod's sidecar. Pods with equal sidecars share one.
type Proxy struct {
	Mesh  Mesh
	Image string
	// Version is what Linkerd's injector noted, which outlasts a rewrite of the image to a digest.
	Version string
	// Revision is the Istio revision that injected the pod.
	Revision string
	// Anchors is nil where the spec does not show them: for Istio, and for Linkerd's control plane.
	Anchors *trust.Bundle
	// Port is where the proxy is probed, and Identity the server name that Linkerd's expects there.
	Port     int32
	Identity string
	// Lifetime is that of an Istio proxy's certificates, if it sets its own.
	Lifetime time.Duration
	// Config is kept only by a deep reducer.
	Config *Config
}

// ProxyName returns the name of a mesh's proxy container.
func ProxyName(mesh Mesh) string { return string(mesh) + "-proxy" }

func container(spec *corev1.PodSpec, name string) (c *corev1.Container, init bool) {
	for i, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for j := range list {
			if list[j].Name == name {
				return &list[j], i == 0
			}
		}
	}
	return nil, false
}

func (r *Reducer) proxy(p *corev1.Pod) *Proxy {
	proxy, ok := r.istioProxy(p)
	if !ok {
		proxy, ok = r.linkerdProxy(p)
	}
	if !ok {
		return nil
	}
	if r.deep {
		proxy.Config = r.config(&p.Spec, proxy.Mesh)
	}
	return intern(r.proxies, proxy)
}

// istioProxy needs the injector's mark: ztunnel, waypoints and some gateways have the container too.
func (r *Reducer) istioProxy(p *corev1.Pod) (Proxy, bool) {
	status, marked := p.Annotations[IstioStatus]
	if !marked {
		return Proxy{}, false
	}
	c, _ := container(&p.Spec, ProxyName(Istio))
	if c == nil {
		return Proxy{}, false
	}
	if r.revisions[status] == "" {
		r.revisions[status] = IstioRevision(status)
	}
	proxy := Proxy{Mesh: Istio, Image: c.Image, Revision: r.revisions[status], Port: istioMetricsPort}
	proxy.Lifetime, _ = time.ParseDuration(env(c, "SECRET_TTL"))
	return proxy, true
}

// IstioRevision reads the annotation IstioStatus. Old injectors wrote no revision, and only the default one was that old.
func IstioRevision(status string) string {
	var parsed struct {
		Revision string `json:"revision"`
	}
	if json.Unmarshal([]byte(status), &parsed) != nil || parsed.Revision == "" {
		return "default"
	}
	return parsed.Revision
}

func (r *Reducer) linkerdProxy(p *corev1.Pod) (Proxy, bool) {
	c, _ := container(&p.Spec, ProxyName(Linkerd))
	if c == nil {
		return Proxy{}, false
	}
	proxy := Proxy{Mesh: Linkerd, Image: c.Image, Version: p.Annotations["linkerd.io/proxy-version"], Port: linkerdAdminDefault}
	if text := env(c, linkerdAnchorsEnv); text != "" {
		proxy.Anchors = r.bundle(text)
	}
	if proxy.Version == "" && proxy.Anchors == nil && p.Labels["linkerd.io/control-plane-ns"] == "" {
		return Proxy{}, false
	}
	for _, port := range c.Ports {
		if port.Name == "linkerd-admin" {
			proxy.Port = port.ContainerPort
		}
	}
	proxy.Identity = identity(p, c)
	return proxy, true
}

var reference = regexp.MustCompile(`\$\(\w+\)`)

// identity expands the proxy's name as the kubelet would.
func identity(p *corev1.Pod, c *corev1.Container) string {
	account := cmp.Or(p.Spec.ServiceAccountName, "default")
	name := strings.Replace(env(c, linkerdIdentityEnv), "$(_pod_sa).$(_pod_ns)", account+"."+p.Namespace, 1)
	if !strings.Contains(name, "$(") {
		return name
	}
	return reference.ReplaceAllStringFunc(name, func(ref string) string { return env(c, ref[2:len(ref)-1]) })
}

// env returns a variable's literal value; the last of several wins.
func env(c *corev1.Container, name string) string {
	for i := len(c.Env) - 1; i >= 0; i-- {
		if c.Env[i].Name == name {
			return c.Env[i].Value
		}
	}
	return ""
}
