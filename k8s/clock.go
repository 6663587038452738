package k8s

import (
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// clockReader notes how far the cluster's clock is ahead of ours, by the Date of the answer to a Greet.
type clockReader struct {
	offset *atomic.Int64
	next   http.RoundTripper
}

func (r clockReader) RoundTrip(request *http.Request) (*http.Response, error) {
	sent := time.Now()
	response, err := r.next.RoundTrip(request)
	if err != nil || !strings.HasSuffix(request.URL.Path, "/apis") {
		return response, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		r.offset.Store(int64(skew(sent, time.Now(), date)))
	}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the transport beneath.
func (r clockReader) WrappedRoundTripper() http.RoundTripper { return r.next }

// skew is zero unless the server's date, which is in whole seconds, is clearly outside the exchange.
func skew(sent, answered, date time.Time) time.Duration {
	if date.After(sent.Add(-2*time.Second)) && date.Before(answered.Add(time.Second)) {
		return 0
	}
	return date.Add(time.Second / 2).Sub(answered)
}
