// Package metrics keeps serve's Prometheus metrics. Labels come from fixed vocabularies, never from the cluster.
package metrics

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/samber/lo"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/settings"
)

// Metrics is safe for concurrent use.
type Metrics struct {
	registry *prometheus.Registry

	answers, passes, restarts *prometheus.CounterVec
	undelivered               prometheus.Counter
	duration                  *prometheus.HistogramVec
	stale, expiry             *prometheus.GaugeVec
	lastPass, lastConvergence prometheus.Gauge
}

// New registers every metric. senders says how many events wait for their answer.
func New(senders func() int) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string) prometheus.GaugeOpts { return prometheus.GaugeOpts{Name: name, Help: help} }
	with.NewGaugeFunc(gauge("remesh_events_waiting", "Events that wait for their answer."), func() float64 { return float64(senders()) })
	m := &Metrics{
		registry: registry,
		answers:  counters("remesh_events_total", "Events answered, by HTTP status.", "code"),
		passes:   counters("remesh_passes_total", "Passes ended.", "trigger", "outcome", "dry_run"),
		restarts: counters("remesh_restarts_total", "Workloads that passes reported as restarted or failed.", "result"),
		undelivered: with.NewCounter(prometheus.CounterOpts{
			Name: "remesh_summaries_undelivered_total", Help: "Summaries that the sink did not take.",
		}),
		duration: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "remesh_pass_duration_seconds", Help: "Length of passes.", Buckets: prometheus.ExponentialBuckets(0.25, 4, 9),
		}, []string{"outcome"}),
		stale: with.NewGaugeVec(gauge("remesh_stale_workloads", "Workloads that the last full pass left stale."), []string{"reason"}),
		expiry: with.NewGaugeVec(gauge("remesh_certificate_expiry_timestamp_seconds",
			"Earliest expiry among a mesh's anchors and issuer (authority), or its probed proxies (leaf)."), []string{"mesh", "kind"}),
		lastPass:        with.NewGauge(gauge("remesh_last_pass_timestamp_seconds", "End of the last full pass; 0 before the first.")),
		lastConvergence: with.NewGauge(gauge("remesh_last_convergence_timestamp_seconds", "End of the last full pass that converged; 0 before the first.")),
	}
	m.startAtZero()
	return m
}

// startAtZero lets increase() see a series' first step.
func (m *Metrics) startAtZero() {
	for _, trigger := range []string{settings.MeshUpgraded, settings.TrustAnchorRotated, settings.Timer} {
		for _, outcome := range []contract.Outcome{contract.Converged, contract.Incomplete, contract.OutcomeFailed} {
			m.passes.WithLabelValues(trigger, string(outcome), "false")
		}
	}
	m.restarts.WithLabelValues(string(contract.Restarted))
	m.restarts.WithLabelValues(string(contract.Failed))
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Answered counts one answer to a sender.
func (m *Metrics) Answered(status int) { m.answers.WithLabelValues(strconv.Itoa(status)).Inc() }

// Observe records a pass.
func (m *Metrics) Observe(r contract.PassResult) {
	s := r.Summary
	request := r.Request
	m.passes.WithLabelValues(request.Trigger.Type, string(s.Outcome), strconv.FormatBool(s.DryRun)).Inc()
	m.duration.WithLabelValues(string(s.Outcome)).Observe(s.FinishedAt.Sub(s.StartedAt).Seconds())
	if r.Undelivered != nil {
		m.undelivered.Inc()
	}
	if !s.DryRun {
		m.restarts.WithLabelValues(string(contract.Restarted)).Add(float64(s.Counts.Restarted))
		m.restarts.WithLabelValues(string(contract.Failed)).Add(float64(s.Counts.Failed))
	}
	if isFull(r) {
		m.observeFleet(s)
	}
}

// isFull reports whether a pass speaks for the whole configured scope.
func isFull(r contract.PassResult) bool {
	request := r.Request
	narrowed := len(request.Namespaces) > 0 || request.Mesh != ""
	// PASS_TIMEOUT can end a pass, without a fault, before it has looked.
	looked := r.Fault == nil && (r.Summary.Counts.Workloads > 0 || r.Summary.Outcome == contract.Converged)
	hypothetical := request.DryRun && request.Force
	return looked && !narrowed && !hypothetical
}

func (m *Metrics) observeFleet(s contract.Summary) {
	m.lastPass.Set(float64(s.FinishedAt.Unix()))
	if s.Outcome == contract.Converged {
		m.lastConvergence.Set(float64(s.FinishedAt.Unix()))
	}
	for _, reason := range contract.Reasons {
		stale := lo.CountBy(s.Workloads, func(w contract.Workload) bool {
			return w.Result != contract.Restarted && w.Result != contract.Skipped && slices.Contains(w.Reasons, reason)
		})
		m.stale.WithLabelValues(string(reason)).Set(float64(stale))
	}
	m.expiry.Reset()
	for _, trust := range s.Trust {
		m.setExpiry(trust.Mesh, "authority", trust.EarliestExpiry)
		m.setExpiry(trust.Mesh, "leaf", trust.EarliestLeafExpiry)
	}
}

func (m *Metrics) setExpiry(mesh, kind string, at time.Time) {
	if !at.IsZero() {
		m.expiry.WithLabelValues(mesh, kind).Set(float64(at.Unix()))
	}
}
