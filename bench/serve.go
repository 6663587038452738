package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/remesh-dev/remesh/bench/seed"
)

// serving times the start of serve, and follows its size through idle passes over one namespace.
func serving(ctx context.Context, l *lab) error {
	s, err := l.open(ctx)
	if err != nil {
		return err
	}
	defer s.Stop()
	s.Still()
	if err := s.grow(ctx, 0, seed.Pods); err != nil {
		return err
	}
	var starts []float64
	for range l.repeats {
		err := s.serve(ctx, func(_ string, took time.Duration) error {
			starts = append(starts, took.Seconds()*1000)
			return nil
		})
		if err != nil {
			return err
		}
	}
	fmt.Fprintf(l.out, "\nserve, from exec to ready: %.1f ms (%.1f-%.1f in %d runs)\n", median(starts), slices.Min(starts), slices.Max(starts), len(starts))
	return s.serve(ctx, func(url string, _ time.Duration) error { return s.endure(ctx, url) })
}

// serve runs remesh serve, for as long as use does.
func (s *site) serve(ctx context.Context, use func(url string, untilReady time.Duration) error) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	address := listener.Addr().String()
	_ = listener.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := s.command(ctx, "remesh", "serve", "--listen", address)
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	defer func() {
		cancel()
		_ = cmd.Wait()
	}()
	for {
		_, err := fetch(ctx, "http://"+address+"/readyz", "")
		if err == nil {
			return use("http://"+address, time.Since(began))
		}
		if time.Since(began) > 10*time.Second {
			return fmt.Errorf("serve is not ready: %w", err)
		}
		time.Sleep(500 * time.Microsecond)
	}
}

func (s *site) endure(ctx context.Context, url string) error {
	w := tabwriter.NewWriter(s.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "passes\tRSS\theap goal\tgoroutines\topen files")
	for n := 1; n <= s.passes; n++ {
		summary, err := fetch(ctx, url, fmt.Sprintf(`{"specversion":"1.0","id":"%d","source":"bench","type":"timer"}`, n))
		if err != nil {
			return err
		}
		if !strings.Contains(summary, `"converged"`) {
			return fmt.Errorf("pass %d did not converge: %s", n, summary)
		}
		if n%max(1, s.passes/10) != 0 {
			continue
		}
		metrics, err := fetch(ctx, url+"/metrics", "")
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%d\t%.1f MiB\t%.1f MiB\t%.0f\t%.0f\n", n, gauge(metrics, "process_resident_memory_bytes")/mib,
			gauge(metrics, "go_memstats_next_gc_bytes")/mib, gauge(metrics, "go_goroutines"), gauge(metrics, "process_open_fds"))
	}
	return w.Flush()
}

// gauge returns -1 for a metric that this platform lacks.
func gauge(metrics, name string) float64 {
	_, rest, _ := strings.Cut(metrics, "\n"+name+" ")
	text, _, _ := strings.Cut(rest, "\n")
	if value, err := strconv.ParseFloat(text, 64); err == nil {
		return value
	}
	return -1
}

// fetch gets the URL, or posts an event to it.
func fetch(ctx context.Context, url, event string) (string, error) {
	method := http.MethodGet
	if event != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(event))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/cloudevents+json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}
