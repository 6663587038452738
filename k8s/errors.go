package k8s

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

// outage is how long a call keeps trying a cluster that has answered before. It outlasts a restart of the API server.
const outage = 45 * time.Second

// errBrokenAnswer is a body that ended before it should have, or that no API server wrote.
var errBrokenAnswer = errors.New("the answer is incomplete")

func status(err error) int {
	var answer apierrors.APIStatus
	if errors.As(err, &answer) {
		return int(answer.Status().Code)
	}
	return 0
}

func webhookDown(err error) bool {
	return status(err) >= http.StatusInternalServerError && strings.Contains(err.Error(), "failed calling webhook")
}

func deniedByRBAC(err error) bool {
	return status(err) == http.StatusForbidden && strings.Contains(err.Error(), " cannot ") && strings.Contains(err.Error(), "User ")
}

// transient reports whether the same request could succeed a moment later.
func transient(err error) bool {
	if code := status(err); code != 0 {
		return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError && !webhookDown(err) && !denied(err)
	}
	var certificate *tls.CertificateVerificationError
	var network net.Error
	return !errors.As(err, &certificate) && (errors.As(err, &network) || errors.Is(err, errBrokenAnswer) ||
		errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) ||
		strings.Contains(err.Error(), "when reading response body"))
}

func denied(err error) bool { return strings.Contains(err.Error(), "denied the request") }

func retry(ctx context.Context, attempt func(context.Context) error) error {
	return retryFor(ctx, outage, attempt)
}

// retryFor repeats an attempt through transient faults. client-go itself honours Retry-After within each.
func retryFor(ctx context.Context, timeout time.Duration, attempt func(context.Context) error) error {
	var since time.Time
	for backoff := newBackoff(); ; {
		limited, cancel := context.WithTimeout(ctx, requestTimeout)
		err := attempt(limited)
		cancel()
		if since.IsZero() {
			since = time.Now()
		}
		if err == nil || !transient(err) || time.Since(since) > timeout {
			return err
		}
		delay := backoff.Step()
		if seconds, asked := apierrors.SuggestsClientDelay(err); asked {
			delay = max(delay, time.Duration(seconds)*time.Second)
		}
		if !pause(ctx, delay) {
			return err
		}
	}
}

func newBackoff() *wait.Backoff {
	return &wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 10, Cap: 3 * time.Second}
}

// pause reports whether the time passed before the context ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// explain turns the error of a step into one sentence with its remedy.
func (c *Client) explain(ctx context.Context, step string, err error) error {
	var transport *url.Error
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%s: %w", step, context.Cause(ctx))
	case status(err) == http.StatusUnauthorized:
		return fmt.Errorf("%w: %s does not accept the credentials; log in again or renew the token", contract.ErrForbidden, c.config.Host)
	case deniedByRBAC(err):
		return fmt.Errorf("%w: %w; grant it, as the roles in deploy/base do", contract.ErrForbidden, err)
	case errors.As(err, &transport):
		return fmt.Errorf("%w at %s: %w; check that it is up, and the kubeconfig and context", contract.ErrUnreachable, c.config.Host, transport.Err)
	case transient(err):
		return fmt.Errorf("%w at %s to %s: %w; try again when its API server is well", contract.ErrUnreachable, c.config.Host, step, err)
	}
	return fmt.Errorf("%s: %w", step, err)
}

// refusal sorts what admission can answer to a write.
func (c *Client) refusal(ctx context.Context, step string, err error) error {
	switch code := status(err); {
	case code == 0, code == http.StatusUnauthorized, deniedByRBAC(err), transient(err):
		return c.explain(ctx, step, err)
	case webhookDown(err):
		return fmt.Errorf("%w: %w", contract.ErrWebhook, err)
	case denied(err):
	case code == http.StatusConflict, code == http.StatusNotFound, apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return fmt.Errorf("%w: %w", contract.ErrChanged, err)
	case strings.Contains(err.Error(), "exceeded quota"):
		return fmt.Errorf("%w: %w", contract.ErrQuota, err)
	}
	return fmt.Errorf("%w: %w", contract.ErrRejected, err)
}
