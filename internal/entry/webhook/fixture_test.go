package webhook

import (
	"encoding/json"
	"fmt"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/remesh-dev/remesh/internal/decision/routes"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

var gates = []settings.Gate{{Controller: "example.com/cloud", Condition: "example.com/a"}, {Controller: "example.com/cloud", Condition: "example.com/b"}}

// shop has the Services app-0, app-1 and so on in one namespace, each with a route. Their selectors share a label.
func shop(size int) routes.Snapshot {
	public := routes.Name{Namespace: "edge", Name: "public"}
	s := routes.Snapshot{
		Gateways: []routes.Gateway{{Name: public, Class: "cloud"}},
		Classes:  []routes.Class{{Name: "cloud", Controller: "example.com/cloud"}},
	}
	for i := range size {
		name := routes.Name{Namespace: "shop", Name: fmt.Sprint("app-", i)}
		s.Services = append(s.Services, routes.Service{Name: name, Selector: map[string]string{"part-of": "shop", "app": name.Name}})
		s.Routes = append(s.Routes, routes.Route{
			Kind: routes.HTTPRoute, Name: name, Parents: []routes.Parent{{Kind: "Gateway", Name: public}}, Backends: []routes.Name{name},
		})
	}
	return s
}

func podJSON(app, spec string) string {
	return fmt.Sprintf(`{"metadata":{"generateName":"x-","labels":{"part-of":"shop","app":%q}},"spec":{%s}}`, app, spec)
}

func creation(pod string) *admissionv1.AdmissionRequest {
	return &admissionv1.AdmissionRequest{
		UID: "review-1", Operation: admissionv1.Create, Resource: podResource, Namespace: "shop", Object: runtime.RawExtension{Raw: []byte(pod)},
	}
}

func reviewOf(tb testing.TB, r *admissionv1.AdmissionRequest) []byte {
	tb.Helper()
	body, err := json.Marshal(admissionv1.AdmissionReview{TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Request: r})
	if err != nil {
		tb.Fatal(err)
	}
	return body
}
