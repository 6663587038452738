package routes

import (
	"iter"
	"slices"

	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// Index answers for any pod how it is exposed. It never changes, and a nil one exposes nothing.
type Index struct {
	// exposed files each exposed Service under one label of its selector, which every pod of its must have.
	exposed map[label][]exposedService
}

type label struct {
	namespace, key, value string
}

type exposedService struct {
	selector map[string]string
	Exposure
}

// NewIndex takes time in proportion to the size of the snapshot.
func NewIndex(s Snapshot, gates []settings.Gate) *Index {
	ways := trace(s, gates)
	services := slices.DeleteFunc(slices.Clone(s.Services), func(service Service) bool { return len(ways[service.Name].Routes) == 0 })
	uses := make(map[label]int, len(services))
	for _, service := range services {
		for key, value := range service.Selector {
			uses[label{service.Namespace, key, value}]++
		}
	}
	ix := &Index{exposed: make(map[label][]exposedService, len(services))}
	for _, service := range services {
		under := rarest(service, uses)
		ix.exposed[under] = append(ix.exposed[under], exposedService{service.Selector, ways[service.Name]})
	}
	return ix
}

// rarest picks the label that the fewest selectors share. Under one that all of them have, such as
// part-of, every pod would be compared with every Service.
func rarest(service Service, uses map[label]int) label {
	var best label
	for key, value := range service.Selector {
		if l := (label{service.Namespace, key, value}); best == (label{}) || uses[l] < uses[best] {
			best = l
		}
	}
	return best
}

// Of returns the exposure of a pod with these labels. Its lists are sorted, and the caller's own.
func (ix *Index) Of(namespace string, labels map[string]string) Exposure {
	var e Exposure
	for service := range ix.selecting(namespace, labels) {
		e.add(service.Exposure)
	}
	return e.sorted()
}

// Gates returns the Gates of Of alone, at a cost that does not grow with the pod's routes.
func (ix *Index) Gates(namespace string, labels map[string]string) []string {
	var gates []string
	for service := range ix.selecting(namespace, labels) {
		gates = append(gates, service.Gates...)
	}
	return set(gates)
}

func (ix *Index) selecting(namespace string, labels map[string]string) iter.Seq[exposedService] {
	return func(yield func(exposedService) bool) {
		if ix == nil {
			return
		}
		for key, value := range labels {
			for _, service := range ix.exposed[label{namespace, key, value}] {
				if selects(service.selector, labels) && !yield(service) {
					return
				}
			}
		}
	}
}

func selects(selector, labels map[string]string) bool {
	for key, want := range selector {
		if value, has := labels[key]; !has || value != want {
			return false
		}
	}
	return true
}
