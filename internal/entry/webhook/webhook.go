// Package webhook is the admission webhook that gives new pods the readiness gates of their gateways.
package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/rs/zerolog"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/remesh-dev/remesh/internal/decision/routes"
)

// maxReview leaves room for the largest update that an API server takes, which holds its object twice.
const maxReview = 7 << 20

var errUnread = errors.New("the routes have not been read yet")

// Webhook answers from the last index that it was given, and never refuses a pod.
type Webhook struct {
	log   zerolog.Logger
	known atomic.Pointer[knowledge]
}

// knowledge is an index, or the reason why there is none to trust.
type knowledge struct {
	index *routes.Index
	doubt error
}

// New returns a webhook that changes no pod until Update gives it an index.
func New(log zerolog.Logger) *Webhook {
	h := &Webhook{log: log}
	h.known.Store(&knowledge{doubt: errUnread})
	return h
}

// Update replaces what the webhook knows. While there is a doubt, it changes no pod.
func (h *Webhook) Update(index *routes.Index, doubt error) {
	before := h.known.Swap(&knowledge{index, doubt}).doubt
	switch {
	case doubt == nil && before != nil:
		h.log.Info().Msg("the routes are known, and new pods get their gates")
	case doubt != nil && (before == nil || before.Error() != doubt.Error()):
		h.log.Warn().Err(doubt).Msg("the routes are unknown, so new pods are admitted unchanged")
	}
}

func (h *Webhook) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /mutate", h.mutate)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", h.ready)
	return mux
}

// ready takes a replica that is in doubt out of service, so that one that knows the routes is asked.
func (h *Webhook) ready(w http.ResponseWriter, _ *http.Request) {
	if h.known.Load().doubt != nil {
		http.Error(w, "the routes are unknown; the log says why", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (h *Webhook) mutate(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReview)).Decode(&review)
	if err == nil && review.Request == nil {
		err = errors.New("it has no request")
	}
	if err != nil {
		// An answer needs the request's UID. Without one the API server fails open, as it is told to.
		http.Error(w, fmt.Sprintf("the body is not understood: %v; post an AdmissionReview of at most %d MiB", err, maxReview>>20), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: h.admit(review.Request)}); err != nil {
		h.log.Debug().Err(err).Msg("the API server did not wait for the answer")
	}
}

func (h *Webhook) admit(r *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	response := &admissionv1.AdmissionResponse{UID: r.UID, Allowed: true}
	if !createsPod(r) {
		return response
	}
	known := h.known.Load()
	if known.doubt != nil {
		response.Warnings = []string{"remesh added no readiness gate, since it does not know the routes now; its webhook's log says why"}
		return response
	}
	patch, err := gatePatch(r, known.index)
	if err != nil {
		h.log.Warn().Err(err).Str("namespace", r.Namespace).Msg("a pod was admitted unchanged")
	} else if patch != nil {
		response.Patch = patch
		response.PatchType = new(admissionv1.PatchTypeJSONPatch)
		h.log.Debug().Str("namespace", r.Namespace).RawJSON("patch", patch).Msg("a pod got its gates")
	}
	return response
}
