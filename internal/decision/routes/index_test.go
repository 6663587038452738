package routes

import (
	"fmt"
	"slices"
	"testing"
)

// crowd is the hard case for an index: one namespace, and labels that every selector shares.
func crowd(size int) Snapshot {
	public := Name{"shop", "public"}
	s := Snapshot{Gateways: []Gateway{{Name: public}}}
	for i := range size {
		name := Name{"shop", fmt.Sprint("app-", i)}
		s.Services = append(s.Services, Service{name, map[string]string{"a": "all", "name": name.Name, "z": "all"}})
		s.Routes = append(s.Routes, Route{Kind: HTTPRoute, Name: name, Parents: []Parent{{Kind: gatewayKind, Name: public}}, Backends: []Name{name}})
	}
	return s
}

func TestAPodIsComparedWithItsOwnServiceAloneAmong5000(t *testing.T) {
	s := crowd(5000)
	index := NewIndex(s, nil)
	for _, service := range s.Services {
		compared := 0
		for key, value := range service.Selector {
			compared += len(index.exposed[label{"shop", key, value}])
		}
		got := index.Of("shop", service.Selector).Routes
		if compared != 1 || !slices.Equal(got, []string{"HTTPRoute " + service.String()}) {
			t.Fatalf("the pod of %s is compared with %d Services, and has routes %q", service, compared, got)
		}
	}
}

// BenchmarkIndex builds an index and looks up a pod of each Service, as a pass does.
func BenchmarkIndex(b *testing.B) {
	for _, size := range []int{500, 5000, 50000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			s := crowd(size)
			for b.Loop() {
				index := NewIndex(s, nil)
				for _, service := range s.Services {
					index.Of("shop", service.Selector)
				}
			}
		})
	}
}
