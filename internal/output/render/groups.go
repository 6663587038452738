package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
)

const (
	// maxListed is up to how many workloads of one result are listed one by one.
	maxListed = 50
	// maxNamespaces is how many namespaces a digest names.
	maxNamespaces = 20
)

// section is the workloads that share a result.
type section struct {
	result    contract.Result
	title     string
	tone      Tone
	workloads []contract.Workload
}

// sections puts the problems last, where a terminal leaves them in sight.
func sections(s contract.Summary) []section {
	all := []section{
		{result: contract.Restarted, title: "Restarted", tone: Good},
		{result: contract.Planned, title: "Will restart", tone: Good},
		{result: contract.Skipped, title: "Skipped by choice", tone: Strong},
		{result: contract.Deferred, title: "Deferred to a later pass", tone: Caution},
		{result: contract.Blocked, title: "Blocked until someone acts", tone: Caution},
		{result: contract.Failed, title: "Failed", tone: Bad},
	}
	byResult := lo.GroupBy(s.Workloads, func(w contract.Workload) contract.Result { return w.Result })
	for i := range all {
		part := &all[i]
		part.workloads = byResult[part.result]
		if part.result == contract.Planned {
			slices.SortStableFunc(part.workloads, func(a, b contract.Workload) int { return cmp.Compare(a.Wave, b.Wave) })
		}
		part.title += fmt.Sprintf(" (%d)", s.Counts.Of(part.result))
	}
	return slices.DeleteFunc(all, func(part section) bool { return len(part.workloads) == 0 })
}

func largestFirst(groups [][]contract.Workload) [][]contract.Workload {
	slices.SortStableFunc(groups, func(a, b []contract.Workload) int { return cmp.Compare(len(b), len(a)) })
	return groups
}

func byCause(workloads []contract.Workload) [][]contract.Workload {
	return largestFirst(lo.PartitionBy(workloads, func(w contract.Workload) contract.Cause { return w.Cause }))
}

var digestHeader = []string{"NAMESPACE", "WORKLOADS", "REASON", "FROM", "TO"}

// digest gives one row for each of the largest namespaces, and one for the rest.
func digest(workloads []contract.Workload) (rows [][]string) {
	row := func(name string, group []contract.Workload) []string {
		return []string{
			name, fmt.Sprint(len(group)), distinct(group, reasonsOf),
			distinct(group, func(w contract.Workload) string { return dash(w.From) }), distinct(group, func(w contract.Workload) string { return dash(w.To) }),
		}
	}
	groups := largestFirst(lo.PartitionBy(workloads, func(w contract.Workload) string { return w.Namespace }))
	for i, group := range groups {
		if i == maxNamespaces && len(groups) > i+1 {
			return append(rows, row(fmt.Sprintf("(%d more)", len(groups)-i), slices.Concat(groups[i:]...)))
		}
		rows = append(rows, row(group[0].Namespace, group))
	}
	return rows
}

// distinct lists the commonest values of a field.
func distinct(workloads []contract.Workload, field func(contract.Workload) string) string {
	groups := largestFirst(lo.PartitionBy(workloads, field))
	return words.Join(lo.Map(groups, func(group []contract.Workload, _ int) string { return field(group[0]) }), 2)
}

func reasonsOf(w contract.Workload) string {
	return dash(strings.ReplaceAll(words.Join(w.Reasons, len(w.Reasons)), " ", ""))
}

func dash(text string) string { return cmp.Or(text, "-") }
