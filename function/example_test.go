package function_test

import (
	"context"
	"fmt"
	"log"

	cloudevents "github.com/cloudevents/sdk-go/v2"

	"github.com/remesh-dev/remesh/function"
)

// The cluster is the one that KUBECONFIG names. Here its Linkerd has been upgraded, and shop/web has not.
func Example() {
	upgraded := cloudevents.NewEvent()
	upgraded.SetType("mesh-upgraded")
	upgraded.SetSource("example")
	upgraded.SetID("1")
	if err := upgraded.SetData(cloudevents.ApplicationJSON, []byte(`{"namespaces": ["shop"], "dryRun": true}`)); err != nil {
		log.Fatal(err)
	}

	reply, err := function.New().Handle(context.Background(), upgraded)
	if err != nil {
		log.Fatal(err)
	}

	var summary function.Summary
	if err := reply.DataAs(&summary); err != nil {
		log.Fatal(err)
	}
	for _, w := range summary.Workloads {
		fmt.Println(w.Namespace+"/"+w.Name, w.Reasons, w.From, "->", w.To, w.Result)
	}
	// Output: shop/web [proxy-outdated] edge-26.8.2 -> edge-26.8.3 planned
}
