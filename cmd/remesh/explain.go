package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/internal/decision/scope"
	"github.com/remesh-dev/remesh/internal/output/explain"
	"github.com/remesh-dev/remesh/k8s"
)

func (a *app) explainCommand() *cobra.Command {
	var out output
	var from string
	cmd := &cobra.Command{
		Use:   "explain KIND/NAME -n NAMESPACE",
		Short: "Show why one workload is stale, held back or not meshed",
		Long: "Show each pod's proxy, anchors and certificate beside what a new pod would get, what decided that, " +
			"each guard's verdict, and the last attempt. A pod stands for its owner. It changes nothing.",
		Example: `  remesh explain deploy/web -n shop
  remesh explain pod/db-0 -n shop -o json
  remesh explain sts/db -n shop --from cluster.json`,
		ValidArgsFunction: a.completeWorkloads,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := badInput(errors.Join(a.load(cmd), out.check())); err != nil {
				return err
			}
			namespace, namespaceErr := a.oneNamespace()
			target, targetErr := explain.ParseTarget(namespace, args)
			if err := errors.Join(namespaceErr, targetErr); err != nil {
				return badInput(err)
			}
			reader, err := a.reader(cmd, from)
			if err != nil {
				return err
			}
			answer, err := explain.Workload(cmd.Context(), reader.runner, a.settings.Scope, target, reader.show)
			reader.hide()
			if err != nil {
				return failure(err)
			}
			if w := cmd.OutOrStdout(); out.isTable() {
				return failure(answer.Write(w, out.layout(w)))
			}
			return failure(encode(cmd.OutOrStdout(), out.format, answer))
		},
	}
	out.addFormats(cmd, asTable, asWide, asJSON, asYAML)
	addFrom(cmd, &from)
	return cmd
}

// oneNamespace is that of -n or, as in kubectl, that of the context.
func (a *app) oneNamespace() (string, error) {
	switch names := a.settings.Scope.Namespaces; {
	case len(names) == 0:
		return k8s.DefaultNamespace(a.kubeconfig, a.context), nil
	case len(names) == 1 && !scope.IsGlob(names[0]):
		return names[0], nil
	}
	return "", errors.New("explain looks in one namespace; name it with -n")
}
