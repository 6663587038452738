package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/output/explain"
	"github.com/remesh-dev/remesh/k8s"
)

// completionTimeout is how long a shell may hang on a cluster that does not answer.
const completionTimeout = 5 * time.Second

func complete(cmd *cobra.Command, flag string, with cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, with); err != nil {
		panic(err) // Only a flag that the code itself misnames comes here.
	}
}

func (a *app) addCompletions(root *cobra.Command) {
	for _, d := range settings.Definitions() {
		switch {
		case d.Name == "NAMESPACES", d.Name == "EXCLUDE_NAMESPACES", d.Name == "STATE_NAMESPACE":
			complete(root, d.Flag(), completeList(a.namespaces))
		case d.Choices != nil:
			complete(root, d.Flag(), completeList(func(context.Context) []string { return d.Choices }))
		}
	}
	complete(root, "context", completeList(func(context.Context) []string { return k8s.Contexts(a.kubeconfig) }))
}

// completeList completes the last word of a list that is split by commas.
func completeList(choices func(context.Context) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (found []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		earlier := typed[:strings.LastIndex(typed, ",")+1]
		for _, choice := range choices(ctx) {
			if strings.HasPrefix(earlier+choice, typed) && !slices.Contains(strings.Split(earlier, ","), choice) {
				found = append(found, earlier+choice)
			}
		}
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}

// namespaces, like every source of completions, has nothing to offer where it meets a fault.
func (a *app) namespaces(ctx context.Context) []string {
	client, err := k8s.Connect(a.kubeconfig, a.context)
	if err != nil {
		return nil
	}
	found, _ := client.Namespaces(ctx, fleet.NewReducer(false), nil)
	return slices.Sorted(maps.Keys(found))
}

func (a *app) completeWorkloads(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return completeList(func(ctx context.Context) (titles []string) {
		a.settings, _ = settings.Load(a.flags)
		namespace, err := a.oneNamespace()
		if err != nil || len(args) > 0 {
			return nil
		}
		kind, _, hasKind := strings.Cut(typed, "/")
		for _, w := range a.workloads(ctx, namespace) {
			if own := strings.ToLower(string(w.Kind)); !hasKind {
				titles = append(titles, own+"/"+w.Name)
			} else if (explain.Target{Kind: kind}).IsKind(w.Kind) {
				titles = append(titles, kind+"/"+w.Name)
			}
		}
		return titles
	})(cmd, args, typed)
}

func (a *app) workloads(ctx context.Context, namespace string) []*fleet.Workload {
	client, err := k8s.Connect(a.kubeconfig, a.context)
	if err != nil || client.Greet(ctx) != nil {
		return nil
	}
	snapshot, err := client.Snapshot(ctx, fleet.NewReducer(false), []string{namespace})
	if err != nil {
		return nil
	}
	return snapshot.Workloads
}
