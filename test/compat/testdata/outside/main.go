// Command outside uses every name that the first release offered another module. Programs like it exist, so it
// is never edited to suit a change. KUBECONFIG must name a cluster that answers discovery and forbids the rest.
package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"
)

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	useSummary()
	useHandlers()
	useFunction(ctx)
	useK8s(ctx)
	fmt.Println("every name works")
}

// equal is called with its type written out wherever that pins the type of a field.
func equal[T comparable](got, want T) {
	if got != want {
		fail(got, want)
	}
}

// text is equal for a string type that an outside program cannot name.
func text[T ~string](got T, want string) {
	if string(got) != want {
		fail(string(got), want)
	}
}

func list(got []string, want ...string) {
	if !slices.Equal(got, want) {
		fail(got, want)
	}
}

func instant(got time.Time, want string) {
	if got.Format(time.RFC3339) != want {
		fail(got.String(), want)
	}
}

func must(err error) {
	if err != nil {
		fail(err, nil)
	}
}

func fail[T any](got, want T) {
	log.Panicf("got %v, want %v", got, want)
}
