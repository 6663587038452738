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
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/hashicorp/go-retryablehttp"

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
	// Backoff is the first pause, and doubles up to a minute. A longer Retry-After on 429 or 503 replaces it.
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
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	request, err := t.request(ctx, e)
	if err != nil {
		return Reply{}, err
	}
	// The last attempt's answer and fault are the result. The client's own error would quote the address.
	var reply Reply
	client := retryablehttp.Client{HTTPClient: t.client(), RetryMax: t.Attempts - 1, RetryWaitMin: t.Backoff, RetryWaitMax: time.Minute}
	defer client.HTTPClient.CloseIdleConnections()
	client.PrepareRetry = func(next *http.Request) error {
		err = t.authorize(next)
		return err
	}
	client.CheckRetry = func(_ context.Context, response *http.Response, unanswered error) (bool, error) {
		reply, err = t.read(request.Request, response, unanswered)
		return err != nil && ctx.Err() == nil && t.retries(err), nil
	}
	client.Backoff = func(first, longest time.Duration, attempt int, response *http.Response) time.Duration {
		// Retry-After may lengthen a pause, but not shorten it.
		pause := max(retryablehttp.DefaultBackoff(first, longest, attempt, nil), retryablehttp.DefaultBackoff(first, longest, attempt, response))
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < pause {
			giveUp()
		} else if t.OnRetry != nil {
			t.OnRetry(err, pause)
		}
		return pause
	}
	_, _ = client.Do(request) //nolint:bodyclose // read closes each body.
	return reply, err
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

func (t Target) read(request *http.Request, response *http.Response, err error) (Reply, error) {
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

func (t Target) request(ctx context.Context, e event.Event) (*retryablehttp.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.URL, bytes.NewReader(e.Data()))
	if err != nil {
		return nil, withoutURL(err)
	}
	request.Header = cloudevent.Headers(e)
	request.Header.Set("User-Agent", "remesh")
	if t.WantReply {
		request.Header.Set("Prefer", "reply")
	}
	if err := t.authorize(request); err != nil {
		return nil, err
	}
	return retryablehttp.FromRequest(request)
}

// authorize leaves the headers of an earlier attempt alone, since the transport may still be reading them.
func (t Target) authorize(request *http.Request) error {
	token, err := t.Token()
	request.Header = request.Header.Clone()
	request.Header.Del("Authorization")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return err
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
