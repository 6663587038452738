package probe

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/remesh-dev/remesh/internal/decision/trust"
)

const (
	// maxMetrics bounds a page on which the agent's few metrics come first, and Envoy's many after.
	maxMetrics      = 4 << 20
	expiryMetric    = "istio_agent_cert_expiry_seconds"
	defaultLifetime = 24 * time.Hour
)

var (
	workloadLabel = regexp.MustCompile(`[{,]resource_name="default"`)
	errNoSeconds  = errors.New("the agent's " + expiryMetric + " is not a number of seconds")
)

// scrape asks an Istio agent how long its certificate has left. One request on one connection follows no redirect.
func scrape(conn net.Conn, lifetime time.Duration, now func() time.Time) (*trust.Leaf, error) {
	const request = "GET /stats/prometheus HTTP/1.1\r\nHost: localhost\r\nUser-Agent: remesh\r\nAccept: text/plain\r\nConnection: close\r\n\r\n"
	// Dating the answer by the question can only make a renewal look older than it is.
	asked := now()
	if _, err := io.WriteString(conn, request); err != nil {
		return nil, fmt.Errorf("ask for metrics: %w", err)
	}
	response, err := http.ReadResponse(bufio.NewReader(bound(conn, maxMetrics)), nil)
	if err != nil {
		return nil, fmt.Errorf("read metrics: %w", err)
	}
	defer response.Body.Close()
	// Closing the body would read it to its end, unless the connection is closed first.
	defer conn.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the agent answered %d", response.StatusCode)
	}
	left, err := readExpiry(response.Body)
	if err != nil {
		return nil, err
	}
	expires := asked.Add(left)
	return &trust.Leaf{Expires: expires, Issued: expires.Add(-cmp.Or(lifetime, defaultLifetime))}, nil
}

// readExpiry finds the workload certificate's sample in Prometheus' text format. It parses only that metric's
// lines: the rest of the page is long, and one mistake among the application's own metrics would fail it all.
func readExpiry(r io.Reader) (time.Duration, error) {
	lines := bufio.NewReader(r)
	for {
		// A last line without its end may be a number cut short.
		line, err := lines.ReadString('\n')
		if err != nil {
			return 0, errors.New("the agent reports no " + expiryMetric + ", as with certificates mounted from files")
		}
		if !strings.HasPrefix(line, expiryMetric+"{") || !workloadLabel.MatchString(line) {
			continue
		}
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(strings.NewReader(strings.TrimSpace(line) + "\n"))
		samples := families[expiryMetric].GetMetric()
		if err != nil || len(samples) == 0 {
			return 0, errNoSeconds
		}
		seconds := samples[0].GetUntyped().GetValue()
		if math.IsNaN(seconds) || math.Abs(seconds) > math.MaxInt32 {
			return 0, errNoSeconds
		}
		return time.Duration(seconds * float64(time.Second)), nil
	}
}
