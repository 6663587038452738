package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"

	cloudevents "github.com/cloudevents/sdk-go/v2"
)

func (s *shop) showUpgrade(ctx context.Context) error {
	if err := s.show(ctx, "plan"); err != nil {
		return err
	}
	received := make(chan *cloudevents.Event, 1)
	sink := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		event, err := cloudevents.NewEventFromHTTPRequest(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		select {
		case received <- event:
		default:
		}
	}))
	defer sink.Close()

	say("Sending a CloudEvent to remesh serve.", "Each mesh gets a canary first; web is in a later wave.")
	address, stop, err := s.serve(ctx, sink.URL)
	if err != nil {
		return err
	}
	args := []string{"send", "mesh-upgraded", "--to", "http://" + address}
	fmt.Printf("\n$ remesh %s %s %s %s\n", args[0], args[1], args[2], args[3])
	out, err := s.command(ctx, args...).CombinedOutput()
	stop()
	if err != nil {
		return fmt.Errorf("remesh send: %w: %s", err, out)
	}
	select {
	case event := <-received:
		return printEvent(event)
	default:
		return errors.New("the sink received no summary")
	}
}

// serve starts remesh serve, and narrates its restarts until stop is called.
func (s *shop) serve(ctx context.Context, sink string) (address string, stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	cmd := s.command(ctx, "serve", "--listen", "127.0.0.1:0")
	cmd.Env = append(cmd.Env, "K_SINK="+sink)
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return "", nil, err
	}
	addresses := make(chan string, 1)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		narrate(log, func(address string) { addresses <- address })
		_ = cmd.Wait()
	}()
	select {
	case address = <-addresses:
		return address, func() { cancel(); <-ended }, nil
	case <-ended:
		cancel()
		return "", nil, errors.New("remesh serve ended before it listened")
	}
}

func printEvent(event *cloudevents.Event) error {
	var summary struct {
		Outcome   string            `json:"outcome"`
		Message   string            `json:"message"`
		Counts    json.RawMessage   `json:"counts"`
		Workloads []json.RawMessage `json:"workloads"`
	}
	if err := event.DataAs(&summary); err != nil {
		return fmt.Errorf("read the summary: %w", err)
	}
	lines := []string{"outcome: " + summary.Outcome, "message: " + summary.Message, "counts: " + string(summary.Counts), "workloads:"}
	for _, workload := range summary.Workloads {
		lines = append(lines, "  "+string(workload))
	}
	say("The sink received "+event.Type()+".", lines...)
	return nil
}
