package testbed

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// Describe lists the cluster's pods and its first warnings, to explain a failed test.
func (c *Cluster) Describe(ctx context.Context) string {
	pods, err := c.Client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{Limit: 60})
	if err != nil {
		return "the cluster cannot be described: " + err.Error()
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "the cluster at the end:")
	for i := range pods.Items {
		pod := &pods.Items[i]
		fmt.Fprintf(table, "%s/%s\t%s\t%s\n", pod.Namespace, pod.Name, ProxyTag(pod), state(pod))
	}
	warnings, err := c.Client.CoreV1().Events(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "type=Warning", Limit: 10})
	if err == nil {
		for _, event := range warnings.Items {
			fmt.Fprintf(table, "%s on %s/%s: %s\n", event.Reason, event.Namespace, event.InvolvedObject.Name, event.Message)
		}
	}
	_ = table.Flush()
	return text.String()
}

func state(pod *corev1.Pod) string {
	switch {
	case pod.DeletionTimestamp != nil:
		return "Terminating"
	case kube.Ready(pod):
		return "Ready"
	default:
		return string(pod.Status.Phase) + " " + kube.Condition(pod, corev1.PodReady).Message
	}
}
