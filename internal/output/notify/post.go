package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/io/cloudevent"
)

// Target is an address, and how hard to try it.
type Target struct {
	URL string
	// Token returns the bearer token, which may be empty.
	Token func() (string, error)
	// Roots is PEM text that is trusted beside the system's roots.
	Roots []byte
	// WantReply asks the receiver to answer with an event.
	WantReply bool

	Attempts int
	// Backoff is the first pause, and doubles up to a minute. A longer Retry-After replaces it.
	Backoff time.Duration
	// AttemptTimeout is zero where only the context limits an attempt.
	AttemptTimeout time.Duration
	// AlsoRetry lists statuses to retry beside 429 and 5xx.
	AlsoRetry []int
	// OnRetry, if set, hears of each pause.
	OnRetry func(cause error, pause time.Duration)
}

// Reply is a receiver's answer.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Send returns the first 2xx answer. Any other answer becomes a refusal with its status.
func (t Target) Send(ctx context.Context, e event.Event) (Reply, error) {
	client := t.client()
	defer client.CloseIdleConnections()
	for attempt, backoff := 1, t.Backoff; ; attempt, backoff = attempt+1, min(2*backoff, time.Minute) {
		reply, err := t.try(ctx, client, e)
		if err == nil || attempt >= t.Attempts || !t.retries(err) {
			return reply, err
		}
		pause := max(backoff, retryAfter(reply.Header, time.Now()))
		if deadline, ok := ctx.Deadline(); ctx.Err() != nil || ok && time.Until(deadline) < pause {
			return reply, err
		}
		if t.OnRetry != nil {
			t.OnRetry(err, pause)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return reply, err
		}
	}
}

func (t Target) retries(err error) bool {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return false
	}
	return contract.Temporary(err) || slices.Contains(t.AlsoRetry, contract.StatusOf(err))
}

func (t Target) client() *http.Client {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: 10 * time.Second}
	if len(t.Roots) > 0 {
		pool, err := x509.SystemCertPool()
		if err != nil {
			pool = x509.NewCertPool()
		}
		pool.AppendCertsFromPEM(t.Roots)
		transport.TLSClientConfig = &tls.Config{RootCAs: pool}
	}
	return &http.Client{
		Transport: transport, Timeout: t.AttemptTimeout,
		// Following one would turn the POST into a GET, whose 200 would pass for an acknowledgement.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (t Target) try(ctx context.Context, client *http.Client, e event.Event) (Reply, error) {
	request, err := t.request(ctx, e)
	if err != nil {
		return Reply{}, err
	}
	response, err := client.Do(request)
	if err != nil {
		return Reply{}, fmt.Errorf("no answer from %s: %w", request.URL.Host, withoutURL(err))
	}
	defer response.Body.Close()
	reply := Reply{Status: response.StatusCode, Header: response.Header}
	reply.Body, err = io.ReadAll(io.LimitReader(response.Body, cloudevent.MaxBytes))
	if reply.Status/100 != 2 {
		return reply, contract.Refuse(reply.Status, "%s answered %d %s%s",
			request.URL.Host, reply.Status, http.StatusText(reply.Status), excerpt(reply.Body, request.Header))
	}
	if err != nil && t.WantReply {
		return reply, fmt.Errorf("the answer from %s broke off: %w", request.URL.Host, err)
	}
	return reply, nil
}

func (t Target) request(ctx context.Context, e event.Event) (*http.Request, error) {
	token, err := t.Token()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.URL, bytes.NewReader(e.Data()))
	if err != nil {
		return nil, withoutURL(err)
	}
	request.Header = cloudevent.Headers(e)
	request.Header.Set("User-Agent", "remesh")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if t.WantReply {
		request.Header.Set("Prefer", "reply")
	}
	return request, nil
}

// withoutURL drops the address from an error, since a webhook's path or query is often its secret.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// excerpt is the start of an answer's text, without the token that some receivers quote back.
func excerpt(body []byte, sent http.Header) string {
	text := strings.Join(strings.Fields(string(body)), " ")
	if token := strings.TrimPrefix(sent.Get("Authorization"), "Bearer "); token != "" {
		text = strings.ReplaceAll(text, token, "[token]")
	}
	if text == "" {
		return ""
	}
	return fmt.Sprintf(" (%.500s)", text)
}

func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return at.Sub(now)
	}
	return 0
}
