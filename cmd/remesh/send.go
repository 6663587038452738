package main

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/handlers"
	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/entry/access"
	"github.com/remesh-dev/remesh/internal/io/cloudevent"
	"github.com/remesh-dev/remesh/internal/output/notify"
)

// sendOptions holds the flags of remesh send.
type sendOptions struct {
	output
	to, id, source, caFile string
	retries                int
	timeout                time.Duration
	data                   sendData
}

func (a *app) sendCommand() *cobra.Command {
	var o sendOptions
	cmd := &cobra.Command{
		Use:   "send TYPE --to URL",
		Short: "Send an event, print the summary if one comes back, and exit as run would",
		Long: "Send an event of type mesh-upgraded, trust-anchor-rotated or timer to remesh serve or to a broker. " +
			"The bearer token comes from REMESH_TOKEN or --token-file, and the trace context from $TRACEPARENT.",
		Example: "  remesh send mesh-upgraded --to https://remesh.example --mesh istio --version 1.30.1 --strict\n" +
			"  remesh send timer --to http://127.0.0.1:8080 -n shop --dry-run",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" || cloudevent.Plain(args[0]) != args[0] {
				return errors.New("send takes one event type: mesh-upgraded, trust-anchor-rotated or timer")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.send(cmd, args[0], &o) },
	}
	o.addFlags(cmd)
	o.data.addFlags(cmd.Flags())
	cmd.Flags().StringVar(&o.to, "to", "", "URL to post the event to.")
	cmd.Flags().StringVar(&o.id, "id", "", "The event's id. Unset means a new one.")
	cmd.Flags().StringVar(&o.source, "source", cliSource, "The event's source.")
	cmd.Flags().StringVar(&o.caFile, "ca-file", "", "PEM roots to trust beside the system's.")
	cmd.Flags().IntVar(&o.retries, "retries", 3, "How often to send again after 429, 5xx or no answer.")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "Longest wait for the answer, which comes when the pass ends. 0 is no limit.")
	return cmd
}

func (a *app) send(cmd *cobra.Command, eventType string, o *sendOptions) error {
	if err := cmp.Or(a.load(cmd), badInput(o.check())); err != nil {
		return err
	}
	target, targetErr := a.sendTarget(o)
	e, eventErr := a.sendEvent(cmd, eventType, o)
	if err := errors.Join(targetErr, eventErr); err != nil {
		return badInput(err)
	}
	ctx := cmd.Context()
	if o.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.timeout)
		defer cancel()
	}
	reply, err := target.Send(ctx, e)
	switch {
	case err != nil && ctx.Err() != nil:
		return failure(fmt.Errorf("stopped waiting for the answer (%w); a pass that has begun goes on", context.Cause(ctx)))
	case err != nil && reply.Status == 0:
		return failure(fmt.Errorf("%w; check --to, and --ca-file for a private authority", err))
	case err != nil:
		return failure(err)
	}
	return a.showReply(cmd, reply, e.ID(), o)
}

func (a *app) sendTarget(o *sendOptions) (notify.Target, error) {
	target := notify.Target{
		URL: o.to, WantReply: true, Attempts: o.retries + 1, Backoff: 500 * time.Millisecond,
		Token: func() (string, error) { return access.Token(a.settings.Events) },
		OnRetry: func(cause error, pause time.Duration) {
			a.log.Warn().Err(cause).Stringer("pause", pause).Msg("sending again")
		},
	}
	if u, err := url.Parse(o.to); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return target, errors.New("--to is not an HTTP address; write it like --to http://remesh.remesh-system.svc")
	}
	if o.retries < 0 || o.timeout < 0 {
		return target, errors.New("--retries and --timeout cannot be negative; write 0 for no retry or no limit")
	}
	if o.caFile != "" {
		var err error
		target.Roots, err = readRoots(o.caFile)
		if err != nil {
			return target, fmt.Errorf("--ca-file: %w; name a file of PEM certificates", err)
		}
	}
	_, err := target.Token()
	return target, err
}

// readRoots drops a byte-order mark, behind which a PEM decoder finds no certificate.
func readRoots(path string) ([]byte, error) {
	roots, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots = cloudevent.Unmarked(roots)
	if !x509.NewCertPool().AppendCertsFromPEM(roots) {
		return nil, fmt.Errorf("%s holds no certificate", path)
	}
	return roots, nil
}

func (a *app) sendEvent(cmd *cobra.Command, eventType string, o *sendOptions) (event.Event, error) {
	e := event.New()
	e.SetType(eventType)
	e.SetSource(cloudevent.Plain(cmp.Or(o.source, cliSource)))
	e.SetID(cmp.Or(o.id, uuid.NewString()))
	cloudevent.AttachTrace(&e, cloudevent.NewTrace(os.Getenv("TRACEPARENT"), os.Getenv("TRACESTATE")))
	var err error
	e.DataEncoded, err = o.data.encode(eventType, cmd.Flags(), a.settings)
	return e, cmp.Or(err, e.Validate())
}

func (a *app) showReply(cmd *cobra.Command, reply notify.Reply, id string, o *sendOptions) error {
	answer, err := cloudevent.Decode(reply.Header, reply.Body)
	if err != nil || answer.Type() != handlers.FinishedType {
		a.log.Info().Str("id", id).Int("status", reply.Status).Msg("the event was accepted, and no summary came back")
		if o.strict {
			return &exitError{status: contract.ExitIncomplete, cause: errors.New(
				"--strict needs the pass's summary, and none came back; send to remesh serve itself, or drop --strict")}
		}
		return nil
	}
	var summary contract.Summary
	if err := json.Unmarshal(answer.Data(), &summary); err != nil {
		return failure(fmt.Errorf("the summary that came back is unreadable (%w); check that --to names remesh", err))
	}
	return cmp.Or(failure(o.print(cmd.OutOrStdout(), summary)), passExit(summary, nil, o.strict))
}
