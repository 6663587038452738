package k8s

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/client-go/tools/clientcmd"
)

func clientConfig(kubeconfig, kubeContext string) clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	rules.MigrationRules = nil
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: kubeContext})
}

// DefaultNamespace returns the namespace that kubectl would use without -n. A fault in the kubeconfig is
// left for Connect to report.
func DefaultNamespace(kubeconfig, kubeContext string) string {
	namespace, _, _ := clientConfig(kubeconfig, kubeContext).Namespace()
	return cmp.Or(namespace, "default")
}

// Contexts names the kubeconfig's contexts, or none if it cannot be read.
func Contexts(kubeconfig string) []string {
	config, _ := clientConfig(kubeconfig, "").RawConfig()
	return slices.Sorted(maps.Keys(config.Contexts))
}
