package k8s

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/ledger"
	"github.com/remesh-dev/remesh/internal/decision/recipe"
)

// restartPatch is all that remesh ever changes in a workload.
type restartPatch struct {
	Metadata patchMeta `json:"metadata"`
	Spec     struct {
		Template struct {
			Metadata patchMeta `json:"metadata"`
		} `json:"template,omitzero"`
		RestartAt string `json:"restartAt,omitempty"`
	} `json:"spec,omitzero"`
}

type patchMeta struct {
	ResourceVersion string            `json:"resourceVersion,omitempty"`
	Annotations     map[string]string `json:"annotations"`
}

// Restart records the attempt on the workload and, in the same patch, sets its restart stamp, if its
// recipe has one. It returns the workload's new generation. The patch applies only to the workload as
// the follower last returned it; contract.ErrChanged asks for a new judgement.
func (l *Lock) Restart(ctx context.Context, f *Follower, a ledger.Attempt) (int64, error) {
	w := f.seen
	record, err := json.Marshal(a)
	if err != nil {
		return 0, fmt.Errorf("encode the attempt: %w", err)
	}
	patch := restartPatch{Metadata: patchMeta{ResourceVersion: w.version, Annotations: map[string]string{fleet.AttemptAnnotation: string(record)}}}
	switch recipe.Of(a.Method).Stamp {
	case recipe.TemplateAnnotation:
		patch.Spec.Template.Metadata.Annotations = map[string]string{fleet.StampAnnotation: a.Stamp()}
	case recipe.SpecRestartAt:
		patch.Spec.RestartAt = a.Stamp()
	case recipe.NoField:
	}
	var answer *metav1.PartialObjectMetadata
	err = l.whileHeld(ctx, func(ctx context.Context) (err error) {
		r := l.client.request(http.MethodPatch, kinds[w.Kind].in(w.Namespace), w.Name).SetHeader("Content-Type", string(types.MergePatchType))
		answer, err = send[metav1.PartialObjectMetadata](ctx, r, &patch)
		return err
	})
	if err == nil {
		return answer.Generation, nil
	}
	err = l.client.refusal(ctx, "patch "+w.Describe(), err)
	if errors.Is(err, contract.ErrChanged) {
		// The conflict may be with this very patch, if its first answer was lost.
		current, getErr := kinds[w.Kind].get(ctx, l.client, w.Ref, f.reducer)
		if getErr != nil {
			return 0, getErr
		}
		if current != nil && current.Annotations[fleet.AttemptAnnotation] == string(record) {
			return current.Generation, nil
		}
	}
	return 0, err
}

// Evict asks for the pod's eviction. contract.ErrBudget means not now.
func (l *Lock) Evict(ctx context.Context, p *fleet.Pod) error {
	eviction := &policyv1.Eviction{
		TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"},
		ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name},
		// A StatefulSet reuses names, and a repeated request must not take the replacement.
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &p.UID}},
	}
	var final error
	err := l.whileHeld(ctx, func(ctx context.Context) error {
		_, err := send[metav1.Status](ctx, l.client.request(http.MethodPost, pods.in(p.Namespace), p.Name, "eviction").MaxRetries(0), eviction)
		switch {
		case status(err) == http.StatusTooManyRequests:
			final = fmt.Errorf("%w: %w", contract.ErrBudget, err)
		case err != nil && strings.Contains(err.Error(), "more than one PodDisruptionBudget"):
			final = fmt.Errorf("%w: %w", contract.ErrRejected, err)
		case status(err) != http.StatusNotFound && status(err) != http.StatusConflict:
			return err
		}
		return nil
	})
	if err != nil {
		return l.client.refusal(ctx, "evict pod "+p.Name, err)
	}
	return final
}

// Record puts a Kubernetes Event on the workload. It makes one attempt: the summary is the full account.
func (l *Lock) Record(ctx context.Context, w *fleet.Workload, failed bool, message string) error {
	now := metav1.NewTime(l.client.Now())
	k := kinds[w.Kind]
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "remesh-", Namespace: w.Namespace},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: path.Join(k.group, k.version), Kind: string(w.Kind), Namespace: w.Namespace, Name: w.Name, UID: w.UID,
		},
		Type: corev1.EventTypeNormal, Reason: "Restarted", Message: words.Clip(message, 1024),
		Source: corev1.EventSource{Component: fieldManager}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if failed {
		event.Type = corev1.EventTypeWarning
		event.Reason = "RestartFailed"
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	err := l.renew(ctx, trustFor)
	if err == nil {
		_, err = send[corev1.Event](ctx, l.client.request(http.MethodPost, events.in(w.Namespace)), event)
	}
	return l.client.explain(ctx, "record an Event on "+w.Describe(), err)
}
