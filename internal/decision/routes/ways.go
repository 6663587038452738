package routes

import (
	"fmt"

	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// latticeController acts on the ServiceExports of LatticeGroup. An export names no controller itself.
const latticeController = "application-networking.k8s.aws/gateway-api-controller"

// permit is one reference across namespaces that a grant allows. A service without a name stands for all.
type permit struct {
	from    Referrer
	service Name
}

// tracer follows routes and exports to their Services.
type tracer struct {
	gateways map[Name]Gateway
	permits  map[permit]bool
	// controllers is keyed by class, and gates by controller.
	controllers map[string]string
	gates       map[string][]string
}

// trace returns the ways to each Service that has any.
func trace(s Snapshot, gates []settings.Gate) map[Name]Exposure {
	t := newTracer(s, gates)
	ways := make(map[Name]Exposure, len(s.Routes))
	add := func(service Name, way Exposure) {
		e := ways[service]
		e.add(way)
		ways[service] = e
	}
	for _, route := range s.Routes {
		entries := t.entries(route)
		for _, backend := range route.Backends {
			if t.mayReach(route, backend) {
				add(backend, entries)
			}
		}
	}
	for _, export := range s.Exports {
		add(export.Name, t.exported(export))
	}
	for service, e := range ways {
		ways[service] = e.sorted()
	}
	return ways
}

func newTracer(s Snapshot, gates []settings.Gate) tracer {
	t := tracer{gateways: map[Name]Gateway{}, permits: map[permit]bool{}, controllers: map[string]string{}, gates: map[string][]string{}}
	for _, gateway := range s.Gateways {
		t.gateways[gateway.Name] = gateway
	}
	for _, class := range s.Classes {
		t.controllers[class.Name] = class.Controller
	}
	for _, gate := range gates {
		t.gates[gate.Controller] = append(t.gates[gate.Controller], gate.Condition)
	}
	for _, grant := range s.Grants {
		for _, from := range grant.From {
			for _, service := range grant.Services {
				t.permits[permit{from, Name{grant.Namespace, service}}] = true
			}
		}
	}
	return t
}

// entries returns a way for each parent of the route, but for Gateways that do not exist.
func (t tracer) entries(route Route) (ways Exposure) {
	id := string(route.Kind) + " " + route.String()
	for _, parent := range route.Parents {
		w := Exposure{Routes: []string{id}, Via: []string{id + " on " + parent.Kind + " " + parent.String()}}
		if parent.Kind == gatewayKind {
			gateway, exists := t.gateways[parent.Name]
			if !exists {
				continue
			}
			if !parent.Idle && !gateway.Leaving {
				w.Gates = t.gates[t.controllers[gateway.Class]]
			}
		}
		ways.add(w)
	}
	return ways
}

func (t tracer) mayReach(route Route, service Name) bool {
	from := Referrer{Kind: route.Kind, Namespace: route.Namespace}
	return service.Namespace == route.Namespace || t.permits[permit{from, service}] || t.permits[permit{from, Name{Namespace: service.Namespace}}]
}

func (t tracer) exported(export Export) Exposure {
	id := fmt.Sprintf("ServiceExport %s (%s)", export.Name, export.Group)
	w := Exposure{Routes: []string{id}, Via: []string{id}}
	if export.Group == LatticeGroup && !export.Leaving {
		w.Gates = t.gates[latticeController]
	}
	return w
}
