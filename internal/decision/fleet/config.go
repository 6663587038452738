package fleet

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Config is a digest of each setting of a proxy and of its helper containers. It leaves out what differs
// between two pods of one template (mounts, whose names are random) and what other reasons cover (image, anchors).
type Config struct {
	fields map[string]uint64
}

var helpers = map[Mesh][]string{
	Linkerd: {"linkerd-init", "linkerd-network-validator"},
	Istio:   {"istio-init", "istio-validation"},
}

func (r *Reducer) config(spec *corev1.PodSpec, mesh Mesh) *Config {
	c, init := container(spec, ProxyName(mesh))
	fields := map[string]uint64{
		"placement":       digest(init),
		"args":            digest(slices.Concat(c.Command, c.Args)),
		"ports":           digest(c.Ports),
		"resources":       digest(c.Resources),
		"securityContext": digest(c.SecurityContext),
		"lifecycle":       digest(c.Lifecycle),
		"probes":          digest([]*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe}),
	}
	if name, sum, pinned := strings.Cut(c.Image, "@"); pinned && !strings.Contains(path.Base(name), ":") {
		// No other reason can compare an image that has no tag.
		fields["image"] = digest(sum)
	}
	for _, variable := range c.Env {
		if variable.Name != linkerdAnchorsEnv {
			fields["env."+variable.Name] = digest(variable)
		}
	}
	for _, name := range helpers[mesh] {
		if helper, _ := container(spec, name); helper != nil {
			fields[name] = digest(slices.Concat(helper.Command, helper.Args))
		}
	}
	key := digest(fields)
	if r.configs[key] == nil {
		r.configs[key] = &Config{fields: fields}
	}
	return r.configs[key]
}

func digest[T any](value T) uint64 {
	h := fnv.New64a()
	if err := json.NewEncoder(h).Encode(value); err != nil {
		fmt.Fprint(h, value)
	}
	return h.Sum64()
}

// Diff names the settings that differ.
func (c *Config) Diff(o *Config) []string {
	if c == nil || o == nil || c == o {
		return nil
	}
	differ := map[string]bool{}
	for _, pair := range [][2]*Config{{c, o}, {o, c}} {
		for name, sum := range pair[0].fields {
			if other, ok := pair[1].fields[name]; !ok || other != sum {
				differ[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(differ))
}
