package pass

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/mesh"
	"github.com/remesh-dev/remesh/internal/engine/survey"
)

// awaitMesh checks that there is a mesh, and waits until it serves the version and anchor that the event names.
func (p *Pass) awaitMesh(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	deadline := time.Now().Add(p.settings.ReadyTimeout)
	for first := true; ; first = false {
		changed := p.surveyor.Meshes.Changes()
		p.surveyor.Meshes.Expire()
		meshes, err := p.surveyor.Meshes.Get(ctx)
		if err != nil {
			return err
		}
		p.unserved = p.notServed(meshes)
		if p.unserved == "" || p.request.DryRun || !time.Now().Before(deadline) {
			return p.requireMesh(meshes)
		}
		if first {
			p.log.Info().Str("waitingFor", p.unserved).Msg("waiting for the mesh")
			p.surveyor.Meshes.Watch(ctx, p.cluster.Live)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
		case <-time.After(min(survey.LookAgain, time.Until(deadline))):
		}
	}
}

func (p *Pass) requireMesh(meshes mesh.Set) error {
	switch {
	case len(survey.InScope(meshes, p.settings.Scope)) > 0:
		return nil
	case p.request.Mesh != "":
		return fmt.Errorf("the event names the mesh %s, which is not installed in this cluster; check the event and the context", p.request.Mesh)
	}
	return errors.New("no mesh found: this cluster has no Linkerd or Istio control plane; install one, or check the context")
}

// notServed says what the event awaits that no ready control plane serves, or returns "".
func (p *Pass) notServed(meshes mesh.Set) string {
	version := p.request.Version
	anchor := p.request.Anchor
	if version == "" && anchor == "" {
		return ""
	}
	var lack string
	for _, m := range survey.InScope(meshes, p.settings.Scope) {
		bundle := m.Certificates().Bundle
		for _, install := range m.Installs() {
			switch {
			case version != "" && !serves(install, version), anchor != "" && (bundle == nil || !slices.Contains(bundle.Fingerprints(), anchor)):
			case install.NotReady == "":
				return ""
			default:
				lack = ", as " + install.NotReady
			}
		}
	}
	var awaited []string
	if version != "" {
		awaited = append(awaited, "version "+version)
	}
	if anchor != "" {
		awaited = append(awaited, "anchor "+words.Root(anchor))
	}
	return "no mesh serves " + strings.Join(awaited, " with ") + lack
}

// serves takes a version as people write it: with or without its v, its variant or its digest.
func serves(install contract.Mesh, version string) bool {
	bare := func(v string) string {
		v, _, _ = strings.Cut(strings.TrimPrefix(strings.ToLower(v), "v"), "@")
		return strings.TrimSuffix(strings.TrimSuffix(v, "-distroless"), "-debug")
	}
	return bare(install.Version) == bare(version)
}
