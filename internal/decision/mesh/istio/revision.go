package istio

import (
	"cmp"
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
)

// revision is one control plane, as its two ConfigMaps describe it.
type revision struct {
	name, namespace string
	policy          policy
	global          global
	meshConfig      meshConfig
	// broken says why no expectation can be trusted; notReady, why restarts must wait.
	broken, notReady string
}

type policy struct {
	Policy string                 `json:"policy"`
	Always []metav1.LabelSelector `json:"alwaysInjectSelector"`
	Never  []metav1.LabelSelector `json:"neverInjectSelector"`
}

type global struct {
	// Tag is a string or, when an installer left it unquoted, a number.
	Tag     json.RawMessage `json:"tag"`
	Variant string          `json:"variant"`
	Proxy   struct {
		Image string `json:"image"`
	} `json:"proxy"`
	TrustBundleName    string `json:"trustBundleName"`
	RemotePilotAddress string `json:"remotePilotAddress"`
}

type meshConfig struct {
	RootNamespace string        `json:"rootNamespace"`
	DefaultConfig proxySettings `json:"defaultConfig"`
}

type proxySettings struct {
	Image *fleet.ProxyImage `json:"image"`
}

func readRevisions(cp *fleet.ControlPlane) map[string]*revision {
	revisions := map[string]*revision{}
	for _, c := range cp.ConfigMaps {
		name := cmp.Or(c.Labels[RevisionLabel], defaultRevision)
		if c.Name == injectorName+suffix(name) {
			revisions[name] = readRevision(name, c, cp.ConfigMap(c.Namespace, "istio"+suffix(name)))
		}
	}
	return revisions
}

func suffix(revision string) string {
	if revision == defaultRevision {
		return ""
	}
	return "-" + revision
}

func readRevision(name string, injector, config *fleet.ConfigMap) *revision {
	r := &revision{name: name, namespace: injector.Namespace}
	var values struct {
		Global global `json:"global"`
		Remote struct {
			Enabled bool   `json:"enabled"`
			URL     string `json:"injectionURL"`
		} `json:"istiodRemote"`
	}
	valuesErr := yaml.Unmarshal([]byte(injector.Data["values"]), &values)
	r.global = values.Global
	if values.Remote.Enabled || values.Remote.URL != "" {
		r.global.RemotePilotAddress = cmp.Or(r.global.RemotePilotAddress, values.Remote.URL, "remote")
	}
	if valuesErr != nil || yaml.Unmarshal([]byte(injector.Data["config"]), &r.policy) != nil || r.version("") == "" {
		r.broken = "ConfigMap " + injector.String() + " cannot be read, or names no proxy tag"
	}
	if config != nil && yaml.Unmarshal([]byte(config.Data["mesh"]), &r.meshConfig) != nil {
		r.broken = "ConfigMap " + config.String() + " cannot be read"
	}
	return r
}

func (r *revision) roots() fleet.ObjectName {
	return fleet.ObjectName{Namespace: r.namespace, Name: cmp.Or(r.global.TrustBundleName, "istio-ca-root-cert")}
}

func (r *revision) istiod(cp *fleet.ControlPlane) string {
	for _, w := range cp.Workloads {
		if w.Namespace == r.namespace && w.Labels["app"] == "istiod" && cmp.Or(w.Labels[RevisionLabel], defaultRevision) == r.name {
			return mesh.RolledOut(w)
		}
	}
	if r.global.RemotePilotAddress != "" {
		// The control plane runs in another cluster, where only the dry run reaches it.
		return ""
	}
	return "Deployment " + r.namespace + "/istiod" + suffix(r.name) + " is missing"
}

// variant is the one that a pod gets when nothing nearer to it chooses.
func (r *revision) variant() string {
	if image := r.meshConfig.DefaultConfig.Image; image != nil {
		return image.ImageType
	}
	return r.global.Variant
}

func (r *revision) version(variant string) string {
	if strings.Contains(r.global.Proxy.Image, "/") {
		return mesh.ImageVersion(r.global.Proxy.Image)
	}
	tag := strings.Trim(string(r.global.Tag), `"`)
	if variant == "" || tag == "" {
		return tag
	}
	tag = strings.TrimSuffix(strings.TrimSuffix(tag, "-distroless"), "-debug")
	if variant == "default" {
		return tag
	}
	return tag + "-" + variant
}
