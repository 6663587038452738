package k8s

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// requestTimeout is above the API server's own limit of a minute, so that its answer comes first.
const requestTimeout = 70 * time.Second

// resource is a collection of the API.
type resource struct {
	group, version, plural string
}

var (
	pods         = resource{"", "v1", "pods"}
	namespaces   = resource{"", "v1", "namespaces"}
	configMaps   = resource{"", "v1", "configmaps"}
	secrets      = resource{"", "v1", "secrets"}
	nodes        = resource{"", "v1", "nodes"}
	claims       = resource{"", "v1", "persistentvolumeclaims"}
	events       = resource{"", "v1", "events"}
	deployments  = resource{"apps", "v1", "deployments"}
	statefulSets = resource{"apps", "v1", "statefulsets"}
	daemonSets   = resource{"apps", "v1", "daemonsets"}
	replicaSets  = resource{"apps", "v1", "replicasets"}
	budgets      = resource{"policy", "v1", "poddisruptionbudgets"}
	leases       = resource{"coordination.k8s.io", "v1", "leases"}
	webhooks     = resource{"admissionregistration.k8s.io", "v1", "mutatingwebhookconfigurations"}
	definitions  = resource{"apiextensions.k8s.io", "v1", "customresourcedefinitions"}
	rollouts     = resource{"argoproj.io", "v1alpha1", "rollouts"}
	proxyConfigs = resource{"networking.istio.io", "v1beta1", "proxyconfigs"}
)

// query is a part of a collection.
type query struct {
	resource
	// namespace is empty for all of them, and for a resource that has none.
	namespace      string
	labels, fields string
}

func (r resource) in(namespace string) query { return query{resource: r, namespace: namespace} }

func (q query) labelled(selector string) query {
	q.labels = selector
	return q
}

func (q query) named(name string) query {
	q.fields = "metadata.name=" + name
	return q
}

func (q query) String() string {
	if q.namespace == "" {
		return q.plural
	}
	return q.plural + " in " + q.namespace
}

// request addresses the collection or, with more segments, an object in it.
func (c *Client) request(verb string, q query, segments ...string) *rest.Request {
	root := path.Join("/apis", q.group, q.version)
	if q.group == "" {
		root = "/api/" + q.version
	}
	if q.namespace != "" {
		root = path.Join(root, "namespaces", q.namespace)
	}
	r := c.rest.Verb(verb).AbsPath(append([]string{root, q.plural}, segments...)...).SetHeader("Accept", "application/json")
	if q.labels != "" {
		r.Param("labelSelector", q.labels)
	}
	if q.fields != "" {
		r.Param("fieldSelector", q.fields)
	}
	if verb != http.MethodGet {
		r.Param("fieldManager", fieldManager).SetHeader("Content-Type", "application/json")
	}
	return r
}

// store addresses the update of an object that was read, or else its creation.
func (c *Client) store(q query, object metav1.Object) *rest.Request {
	if object.GetResourceVersion() == "" {
		return c.request(http.MethodPost, q)
	}
	return c.request(http.MethodPut, q, object.GetName())
}

func decode[T any](result rest.Result, into *T) error {
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw()
	var head metav1.TypeMeta
	if json.Unmarshal(body, &head) != nil || head.Kind == "" {
		return errBrokenAnswer
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("decode the answer: %w", err)
	}
	return nil
}

// send makes one attempt at a write, and returns the server's answer.
func send[Out, In any](ctx context.Context, r *rest.Request, object *In) (*Out, error) {
	body, err := json.Marshal(object)
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	answer := new(Out)
	return answer, decode(r.Body(body).Do(ctx), answer)
}

// get returns nil, and no error, for an object that does not exist.
func get[T any](ctx context.Context, c *Client, q query, name string) (*T, error) {
	object := new(T)
	err := retry(ctx, func(ctx context.Context) error {
		return decode(c.request(http.MethodGet, q, name).Do(ctx), object)
	})
	if status(err) == http.StatusNotFound {
		return nil, nil
	}
	if err != nil {
		return nil, c.explain(ctx, fmt.Sprintf("get %s of %s", name, q), err)
	}
	return object, nil
}
