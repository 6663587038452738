package access

import (
	"context"
	"sync"

	"github.com/remesh-dev/remesh/k8s"
)

// ClusterReview reviews tokens with the cluster. It connects at the first token, to keep the start short.
func ClusterReview(kubeconfig, kubeContext string) Review {
	connect := sync.OnceValues(func() (*k8s.Client, error) { return k8s.Connect(kubeconfig, kubeContext) })
	return func(ctx context.Context, token, audience string) (string, error) {
		client, err := connect()
		if err != nil {
			return "", err
		}
		return client.ReviewToken(ctx, token, audience)
	}
}
