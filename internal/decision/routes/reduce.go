package routes

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	gatewayKind = "Gateway"
	serviceKind = "Service"
)

// Each reducer turns an API object into its record, and reports whether that can bear on exposure at all.

// ReduceService keeps a Service that selects pods. Kubernetes ignores the selector of an ExternalName.
func ReduceService(s *corev1.Service) (Service, bool) {
	selects := len(s.Spec.Selector) > 0 && s.Spec.Type != corev1.ServiceTypeExternalName
	return Service{Name: Name{s.Namespace, s.Name}, Selector: s.Spec.Selector}, selects
}

// Reduce keeps a route of this kind that leads from a gateway to a Service.
func (k Kind) Reduce(o *RouteObject) (Route, bool) {
	route := Route{Kind: k, Name: Name{o.Namespace, o.Name}}
	for _, ref := range o.Spec.ParentRefs {
		if parent := o.parent(ref); parent.takesOutsideTraffic() {
			idle := o.DeletionTimestamp != nil || o.refusedBy(ref)
			route.Parents = append(route.Parents, Parent{Kind: parent.Kind, Name: parent.name(), Idle: idle})
		}
	}
	for _, rule := range o.Spec.Rules {
		for _, ref := range rule.BackendRefs {
			if backend := ref.or(target{Kind: serviceKind, Namespace: o.Namespace}); backend.isService() {
				route.Backends = append(route.Backends, backend.name())
			}
		}
	}
	return route, len(route.Parents) > 0 && len(route.Backends) > 0
}

func (o *RouteObject) parent(ref parentRef) target {
	return ref.or(target{Group: GatewayGroup, Kind: gatewayKind, Namespace: o.Namespace})
}

// refusedBy reports whether a parent's controller has turned down the route as it now stands. Its verdict
// covers listeners, host names and allowed namespaces, which controllers do not all judge alike.
func (o *RouteObject) refusedBy(ref parentRef) bool {
	for _, status := range o.Status.Parents {
		if judged := status.ParentRef; o.parent(judged) != o.parent(ref) || judged.SectionName != ref.SectionName || judged.Port != ref.Port {
			continue
		}
		accepted := meta.FindStatusCondition(status.Conditions, "Accepted")
		if accepted != nil && accepted.Status == metav1.ConditionFalse && cmp.Or(accepted.ObservedGeneration, o.Generation) == o.Generation {
			return true
		}
	}
	return false
}

// ReduceGrant keeps a ReferenceGrant that lets routes refer to Services.
func ReduceGrant(o *GrantObject) (Grant, bool) {
	grant := Grant{Namespace: o.Namespace}
	for _, from := range o.Spec.From {
		if from.Group == GatewayGroup {
			grant.From = append(grant.From, Referrer{Kind: Kind(from.Kind), Namespace: from.Namespace})
		}
	}
	for _, to := range o.Spec.To {
		if to.isService() {
			grant.Services = append(grant.Services, to.Name)
		}
	}
	return grant, len(grant.From) > 0 && len(grant.Services) > 0
}

// ReduceGateway keeps every Gateway.
func ReduceGateway(o *GatewayObject) (Gateway, bool) {
	return Gateway{Name: Name{o.Namespace, o.Name}, Class: o.Spec.GatewayClassName, Leaving: o.DeletionTimestamp != nil}, true
}

// ReduceClass keeps every GatewayClass.
func ReduceClass(o *ClassObject) (Class, bool) {
	return Class{Name: o.Name, Controller: o.Spec.ControllerName}, true
}

// ReduceExport returns the reducer for the ServiceExports of an API group, which keeps them all.
func ReduceExport(group string) func(*metav1.PartialObjectMetadata) (Export, bool) {
	return func(o *metav1.PartialObjectMetadata) (Export, bool) {
		return Export{Group: group, Name: Name{o.Namespace, o.Name}, Leaving: o.DeletionTimestamp != nil}, true
	}
}

// or fills in what the reference omits.
func (r reference) or(defaults target) target {
	t := target{Group: defaults.Group, Kind: cmp.Or(r.Kind, defaults.Kind), Namespace: cmp.Or(r.Namespace, defaults.Namespace), Name: r.Name}
	if r.Group != nil {
		t.Group = *r.Group
	}
	return t
}

func (t target) name() Name { return Name{t.Namespace, t.Name} }

func (t target) isService() bool { return t.Group == "" && t.Kind == serviceKind }

// takesOutsideTraffic is false for the parents of mesh routes, such as a Service or Istio's ServiceEntry.
func (t target) takesOutsideTraffic() bool {
	return t.Group == GatewayGroup && (t.Kind == gatewayKind || t.Kind == "ListenerSet")
}
