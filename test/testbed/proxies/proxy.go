package proxies

import (
	"net"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/remesh-dev/remesh/test/testbed/istio"
	"github.com/remesh-dev/remesh/test/testbed/kube"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

const (
	lifetime       = 24 * time.Hour
	istioAgentPort = 15020
)

// proxy is one running sidecar.
type proxy struct {
	pod  *corev1.Pod
	port int32
	// identity is empty for Istio. anchors is also empty for Linkerd's control plane.
	identity, anchors string
	leaf              leaf
	listener          net.Listener
}

// leaf describes a certificate, which is signed only when someone asks to see it.
type leaf struct {
	issuer *pki.Cert
	issued time.Time
	signed *pki.Cert
}

func newLeaf(issuer *pki.Cert, issued time.Time) leaf { return leaf{issuer: issuer, issued: issued} }

// proxyIn describes the sidecar that runs in a pod, or returns nil.
func proxyIn(pod *corev1.Pod) *proxy {
	if pod.Spec.HostNetwork {
		return nil
	}
	if runs(pod, istio.ProxyContainer) && pod.Annotations[istio.StatusAnnotation] != "" {
		return &proxy{pod: pod, port: istioAgentPort}
	}
	if !runs(pod, linkerd.ProxyContainer) {
		return nil
	}
	container := kube.Container(&pod.Spec, linkerd.ProxyContainer)
	admin := slices.IndexFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.Name == "linkerd-admin" })
	identity := strings.NewReplacer("$(_pod_sa)", pod.Spec.ServiceAccountName, "$(_pod_ns)", pod.Namespace).
		Replace(kube.Env(container, "LINKERD2_PROXY_IDENTITY_LOCAL_NAME"))
	if admin < 0 || identity == "" {
		return nil
	}
	anchors := kube.Env(container, "LINKERD2_PROXY_IDENTITY_TRUST_ANCHORS")
	return &proxy{pod: pod, port: container.Ports[admin].ContainerPort, identity: identity, anchors: anchors}
}

func runs(pod *corev1.Pod, container string) bool {
	return slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses),
		func(status corev1.ContainerStatus) bool {
			return status.Name == container && status.State.Running != nil
		})
}

func (p *proxy) accepts(issuer *pki.Cert) bool {
	return p.anchors == "" || issuer != nil && issuer.ChainsTo(p.anchors)
}

// certificate returns a Linkerd proxy's leaf, or nil if nothing was there to issue one.
func (p *proxy) certificate() *pki.Cert {
	l := &p.leaf
	if l.signed == nil && l.issuer != nil {
		expires := slices.MinFunc([]time.Time{l.issued.Add(lifetime), l.issuer.X509.NotAfter}, time.Time.Compare)
		l.signed = l.issuer.NewLeaf(p.identity, pki.Valid(l.issued.Add(-20*time.Second), expires))
	}
	return l.signed
}

func (p *proxy) close() {
	if p.listener != nil {
		_ = p.listener.Close()
	}
}
