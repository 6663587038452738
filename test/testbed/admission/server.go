// Package admission serves a simulated injector as a real mutating admission webhook.
package admission

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"path"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/remesh-dev/remesh/test/testbed/pki"
)

// Request is one pod on its way into the cluster.
type Request struct {
	Pod    *corev1.Pod
	DryRun bool
	// Endpoint is the last part of the webhook's path. For Istio it is the revision.
	Endpoint string
}

// Denial is an injector's refusal of a pod. Any other error makes the webhook call fail.
type Denial string

func (d Denial) Error() string { return string(d) }

// Server is a running webhook.
type Server struct {
	inject  func(context.Context, Request) error
	server  *http.Server
	address string
	ca      *pki.Cert

	mu          sync.Mutex
	down        func(endpoint string) bool
	dryRunsOnly bool
	hook        func(Request)
}

// Serve starts a webhook whose inject function alters the request's pod in place.
func Serve(inject func(context.Context, Request) error) (*Server, error) {
	s := &Server{inject: inject, ca: pki.NewRoot(pki.Subject("webhook"))}
	certificate := s.ca.NewLeaf("127.0.0.1", pki.ExpiresIn(365*24*time.Hour)).TLS()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{certificate}})
	if err != nil {
		return nil, fmt.Errorf("start a webhook: %w", err)
	}
	s.address = listener.Addr().String()
	s.server = &http.Server{Handler: http.HandlerFunc(s.handle), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = s.server.Serve(listener) }()
	return s, nil
}

// Close stops the webhook for good.
func (s *Server) Close() { _ = s.server.Close() }

// Webhook describes the server to the API server, for the creation of pods.
func (s *Server) Webhook(name, path string, policy registrationv1.FailurePolicyType) registrationv1.MutatingWebhook {
	return registrationv1.MutatingWebhook{
		Name:                    name,
		ClientConfig:            registrationv1.WebhookClientConfig{URL: new("https://" + s.address + path), CABundle: []byte(s.ca.PEM())},
		FailurePolicy:           &policy,
		SideEffects:             new(registrationv1.SideEffectClassNone),
		TimeoutSeconds:          new(int32(10)),
		AdmissionReviewVersions: []string{"v1"},
		Rules:                   []registrationv1.RuleWithOperations{creating("pods")},
	}
}

// SetDown makes the endpoints that match drop every connection; nil brings all back. The port stays
// open, so that nothing else can take it meanwhile.
func (s *Server) SetDown(match func(endpoint string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = match
}

// InjectDryRunsOnly makes real pods pass untouched while dry runs are still injected.
func (s *Server) InjectDryRunsOnly(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dryRunsOnly = on
}

// OnAdmission calls hook at the start of each request, even while down; nil removes it. Calls may
// overlap. Whatever the hook changes, such as taking the injector down, applies to that request too.
func (s *Server) OnAdmission(hook func(Request)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = hook
}

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	request := Request{Pod: &corev1.Pod{}, Endpoint: path.Base(r.URL.Path)}
	if json.NewDecoder(r.Body).Decode(&review) != nil || review.Request == nil || json.Unmarshal(review.Request.Object.Raw, request.Pod) != nil {
		http.Error(w, "not an admission review of a pod", http.StatusBadRequest)
		return
	}
	request.Pod.Namespace = review.Request.Namespace
	request.DryRun = review.Request.DryRun != nil && *review.Request.DryRun
	response, err := s.admit(r.Context(), request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	response.UID = review.Request.UID
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response})
}

func (s *Server) admit(ctx context.Context, request Request) (*admissionv1.AdmissionResponse, error) {
	s.mu.Lock()
	hook := s.hook
	s.mu.Unlock()
	if hook != nil {
		hook(Request{Pod: request.Pod.DeepCopy(), DryRun: request.DryRun, Endpoint: request.Endpoint})
	}
	s.mu.Lock()
	down := s.down
	dryRunsOnly := s.dryRunsOnly
	s.mu.Unlock()
	if down != nil && down(request.Endpoint) {
		panic(http.ErrAbortHandler)
	}
	if dryRunsOnly && !request.DryRun {
		return &admissionv1.AdmissionResponse{Allowed: true}, nil
	}
	err := s.inject(ctx, request)
	if denial, ok := errors.AsType[Denial](err); ok {
		return &admissionv1.AdmissionResponse{Result: &metav1.Status{Message: string(denial)}}, nil
	}
	if err != nil {
		return nil, err
	}
	patch, err := patchTo(request.Pod)
	return &admissionv1.AdmissionResponse{Allowed: true, Patch: patch, PatchType: new(admissionv1.PatchTypeJSONPatch)}, err
}

type operation[T metav1.ObjectMeta | corev1.PodSpec] struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value T      `json:"value"`
}

// patchTo replaces the metadata and the spec whole, which spares working out a difference.
func patchTo(pod *corev1.Pod) ([]byte, error) {
	meta, metaErr := json.Marshal(operation[metav1.ObjectMeta]{"replace", "/metadata", pod.ObjectMeta})
	spec, specErr := json.Marshal(operation[corev1.PodSpec]{"replace", "/spec", pod.Spec})
	return fmt.Appendf(nil, "[%s,%s]", meta, spec), errors.Join(metaErr, specErr)
}
