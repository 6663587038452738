package dump

import (
	"strings"
	"testing"
)

func TestAFaultAroundTheItemsIsNotBlamedOnTheLastOne(t *testing.T) {
	const pasted = "$ kubectl get ns -o yaml\napiVersion: v1\nitems:\n- {apiVersion: v1, kind: Namespace, metadata: {name: shop}}\nkind: List\n"
	if _, err := Read("-", strings.NewReader(pasted)); err == nil || !strings.HasPrefix(err.Error(), "standard input, line 1:") {
		t.Errorf("got %v", err)
	}
}
