package peers

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/testbed"
	"github.com/remesh-dev/remesh/test/testbed/linkerd"
)

// Shop is Linkerd and one workload, shop/web, that can be made stale again and again.
type Shop struct {
	Mesh *testbed.Linkerd
	bed  *testbed.Bed
	pins int
}

// NewShop returns once the workload is Ready and current.
func NewShop(bed *testbed.Bed) *Shop {
	s := &Shop{bed: bed, Mesh: bed.Linkerd(linkerd.Options{})}
	bed.Namespace("shop", testbed.LinkerdEnabled())
	bed.Deployment("shop", "web")
	bed.Settle("shop")
	return s
}

// Outdate pins the namespace to a new proxy version, and returns it.
func (s *Shop) Outdate() string {
	s.pins++
	version := fmt.Sprint("pinned-", s.pins)
	s.bed.EditNamespace("shop", testbed.Annotation("config.linkerd.io/proxy-version", version))
	return version
}

// Token has the API server issue a service account's token.
func Token(bed *testbed.Bed, namespace, account string, audiences ...string) string {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	issued, err := bed.Client.CoreV1().ServiceAccounts(namespace).CreateToken(context.Background(), account, request, metav1.CreateOptions{})
	bed.Must(err)
	return issued.Status.Token
}
