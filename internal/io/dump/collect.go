package dump

import (
	"cmp"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/mesh/istio"
	"github.com/remesh-dev/remesh/internal/decision/mesh/linkerd"
	"github.com/remesh-dev/remesh/internal/decision/routes"
)

const stateName = "remesh-state"

// collector holds the records so far, by name: an object that two files hold counts once, as the later has it.
type collector struct {
	reducer *fleet.Reducer
	kinds   map[string]bool

	namespaces   map[string]*fleet.Namespace
	pods         map[fleet.ObjectName]*fleet.Pod
	workloads    map[fleet.Ref]*fleet.Workload
	setOwners    map[types.UID]*fleet.Owner
	budgets      map[fleet.ObjectName]fleet.Budget
	configMaps   map[fleet.ObjectName]*fleet.ConfigMap
	webhooks     map[fleet.ObjectName][]fleet.Webhook
	proxyConfigs map[fleet.ObjectName]fleet.ProxyConfig
	nodes        map[fleet.ObjectName]fleet.Node
	shareable    map[fleet.ObjectName]bool
	issuers      map[string]string
	// An index of routes is the same with repeats.
	routes routes.Snapshot
}

func newCollector() *collector {
	return &collector{
		reducer: fleet.NewReducer(false), kinds: map[string]bool{}, namespaces: map[string]*fleet.Namespace{},
		pods: map[fleet.ObjectName]*fleet.Pod{}, workloads: map[fleet.Ref]*fleet.Workload{}, setOwners: map[types.UID]*fleet.Owner{},
		budgets: map[fleet.ObjectName]fleet.Budget{}, configMaps: map[fleet.ObjectName]*fleet.ConfigMap{},
		webhooks: map[fleet.ObjectName][]fleet.Webhook{}, proxyConfigs: map[fleet.ObjectName]fleet.ProxyConfig{},
		nodes: map[fleet.ObjectName]fleet.Node{}, shareable: map[fleet.ObjectName]bool{}, issuers: map[string]string{},
	}
}

func nameOf(object metav1.Object) fleet.ObjectName {
	return fleet.ObjectName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// The kinds that a dump can be found to lack, by typeMeta.key.
const (
	namespaceKind  = "Namespace"
	podKind        = "Pod"
	configMapKind  = "ConfigMap"
	webhooksKind   = "MutatingWebhookConfiguration.admissionregistration.k8s.io"
	deploymentKind = "Deployment.apps"
	replicaSetKind = "ReplicaSet.apps"
	budgetKind     = "PodDisruptionBudget.policy"
	nodeKind       = "Node"
	claimKind      = "PersistentVolumeClaim"
	serviceKind    = "Service"
)

var keepers = map[string]keeper{
	namespaceKind: keeping("Namespace", func(c *collector, n *corev1.Namespace) { c.namespaces[n.Name] = c.reducer.Namespace(n) }),
	podKind:       keeping("Pod", (*collector).pod),
	configMapKind: keeping("ConfigMap", (*collector).configMap),
	"Secret":      keeping("Secret", (*collector).secret),

	deploymentKind:        keeping("Deployment", func(c *collector, d *appsv1.Deployment) { c.workload(c.reducer.Deployment(d)) }),
	"StatefulSet.apps":    keeping("StatefulSet", func(c *collector, s *appsv1.StatefulSet) { c.workload(c.reducer.StatefulSet(s)) }),
	"DaemonSet.apps":      keeping("DaemonSet", func(c *collector, d *appsv1.DaemonSet) { c.workload(c.reducer.DaemonSet(d)) }),
	"Rollout.argoproj.io": keeping("Rollout", func(c *collector, r *fleet.ArgoRollout) { c.workload(c.reducer.Rollout(r)) }),
	replicaSetKind:        keeping("ReplicaSet", (*collector).replicaSet),

	budgetKind: keeping("PodDisruptionBudget", func(c *collector, b *policyv1.PodDisruptionBudget) { c.budgets[nameOf(b)] = fleet.ReduceBudget(b) }),
	nodeKind:   keeping("Node", func(c *collector, n *corev1.Node) { c.nodes[nameOf(n)] = fleet.ReduceNode(n) }),
	claimKind:  keeping("PersistentVolumeClaim", func(c *collector, v *corev1.PersistentVolumeClaim) { c.shareable[nameOf(v)] = fleet.Shareable(v) }),
	webhooksKind: keeping("MutatingWebhookConfiguration", func(c *collector, w *admissionv1.MutatingWebhookConfiguration) {
		c.webhooks[nameOf(w)] = fleet.ReduceWebhooks(w)
	}),
	"ProxyConfig.networking.istio.io": keeping("ProxyConfig", func(c *collector, p *fleet.ProxyConfig) {
		p.ManagedFields = nil
		p.Annotations = nil
		c.proxyConfigs[nameOf(p)] = *p
	}),

	serviceKind:                                 routing(routes.ReduceService),
	"HTTPRoute." + routes.GatewayGroup:          routing(routes.HTTPRoute.Reduce),
	"GRPCRoute." + routes.GatewayGroup:          routing(routes.GRPCRoute.Reduce),
	"ReferenceGrant." + routes.GatewayGroup:     routing(routes.ReduceGrant),
	"Gateway." + routes.GatewayGroup:            routing(routes.ReduceGateway),
	"GatewayClass." + routes.GatewayGroup:       routing(routes.ReduceClass),
	"ServiceExport." + routes.LatticeGroup:      routing(routes.ReduceExport(routes.LatticeGroup)),
	"ServiceExport." + routes.MulticlusterGroup: routing(routes.ReduceExport(routes.MulticlusterGroup)),
}

func routing[T any, R routes.Record, P apiObject[T]](reduce func(*T) (R, bool)) keeper {
	return keeping[T, P]("", func(c *collector, object *T) {
		if record, matters := reduce(object); matters {
			record.AddTo(&c.routes)
		}
	})
}

func (c *collector) workload(w *fleet.Workload) { c.workloads[w.Ref] = w }

func (c *collector) pod(p *corev1.Pod) {
	if pod := c.reducer.Pod(p); pod != nil {
		c.pods[nameOf(p)] = pod
	} else {
		delete(c.pods, nameOf(p))
	}
}

func (c *collector) replicaSet(set *appsv1.ReplicaSet) {
	if owner := c.reducer.Owner(set); owner.OwnsReplicaSets() {
		c.setOwners[set.UID] = owner
	} else {
		c.workload(c.reducer.ReplicaSet(set))
	}
}

// configMap keeps the meshes' own and the state. The others can be most of a dump.
func (c *collector) configMap(m *corev1.ConfigMap) {
	_, ofIstio := m.Labels[istio.RevisionLabel]
	_, holdsRoots := m.Data["root-cert.pem"]
	if ofIstio || holdsRoots || m.Name == linkerd.ConfigName || m.Name == linkerd.RootsName || m.Name == stateName {
		c.configMaps[nameOf(m)] = fleet.ReduceConfigMap(m)
	}
}

func (c *collector) secret(s *corev1.Secret) {
	if s.Name == linkerd.IssuerName {
		c.issuers[s.Namespace] = cmp.Or(string(s.Data["tls.crt"]), string(s.Data["crt.pem"]))
	}
}
