package routes

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The types here declare only the fields that are read, which are the same in every version of the Gateway API.

// RouteObject is an HTTPRoute or a GRPCRoute.
type RouteObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ParentRefs []parentRef `json:"parentRefs"`
		Rules      []struct {
			BackendRefs []reference `json:"backendRefs"`
		} `json:"rules"`
	} `json:"spec"`
	Status struct {
		Parents []struct {
			ParentRef  parentRef          `json:"parentRef"`
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"parents"`
	} `json:"status"`
}

// GrantObject is a ReferenceGrant.
type GrantObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		From []target `json:"from"`
		To   []target `json:"to"`
	} `json:"spec"`
}

// GatewayObject is a Gateway.
type GatewayObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		GatewayClassName string `json:"gatewayClassName"`
	} `json:"spec"`
}

// ClassObject is a GatewayClass.
type ClassObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ControllerName string `json:"controllerName"`
	} `json:"spec"`
}

type parentRef struct {
	reference
	SectionName string `json:"sectionName"`
	Port        int32  `json:"port"`
}

// reference points to an object, and may leave out all but its name.
type reference struct {
	// Group is a pointer because an empty group is the core group, while an omitted one is the default.
	Group     *string `json:"group"`
	Kind      string  `json:"kind"`
	Namespace string  `json:"namespace"`
	Name      string  `json:"name"`
}

// target is a reference that has no defaults left to apply.
type target struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}
