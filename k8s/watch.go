package k8s

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// watchTimeout bounds how long a watch that has silently died can go unnoticed.
const watchTimeout = 5 * time.Minute

// stream is one open watch.
type stream struct {
	body    io.ReadCloser
	decoder *json.Decoder
	cancel  context.CancelFunc
}

// change is one event of a watch.
type change struct {
	kind    watch.EventType
	uid     types.UID
	version string
	object  json.RawMessage
}

// watch opens a watch after a version. Without one, it begins with the objects that the server's cache holds.
func (c *Client) watch(ctx context.Context, q query, version string) (*stream, error) {
	r := c.request(http.MethodGet, q).Param("watch", "true").Param("resourceVersion", cmp.Or(version, "0")).
		Param("timeoutSeconds", strconv.Itoa(int(watchTimeout.Seconds())))
	// Bookmarks without a version make it a watch-list, which a server on an older etcd refuses.
	if version != "" {
		r.Param("allowWatchBookmarks", "true")
	}
	ctx, cancel := context.WithTimeout(ctx, watchTimeout+time.Minute)
	defer time.AfterFunc(requestTimeout, cancel).Stop()
	body, err := r.Stream(ctx)
	if err != nil {
		cancel()
		return nil, err
	}
	return &stream{body: body, decoder: json.NewDecoder(body), cancel: cancel}, nil
}

func (s *stream) close() {
	s.cancel()
	_ = s.body.Close()
}

func (s *stream) next() (change, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object json.RawMessage `json:"object"`
	}
	if err := s.decoder.Decode(&event); err != nil {
		return change{}, err
	}
	if event.Type == watch.Error {
		var answer metav1.Status
		if err := json.Unmarshal(event.Object, &answer); err != nil {
			return change{}, fmt.Errorf("decode a watch's error: %w", err)
		}
		return change{}, &apierrors.StatusError{ErrStatus: answer}
	}
	var head struct {
		Metadata struct {
			UID             types.UID `json:"uid"`
			ResourceVersion string    `json:"resourceVersion"`
		} `json:"metadata"`
	}
	err := json.Unmarshal(event.Object, &head)
	return change{kind: event.Type, uid: head.Metadata.UID, version: head.Metadata.ResourceVersion, object: event.Object}, err
}

// notify calls changed whenever the query's objects may have changed, until the context ends. A watch that
// cannot be opened counts as a change too, so its reader falls back to asking every few seconds.
func (c *Client) notify(ctx context.Context, q query, changed func()) {
	for backoff := newBackoff(); ; {
		if s, err := c.watch(ctx, q, ""); err == nil {
			for event, err := s.next(); err == nil; event, err = s.next() {
				if event.kind != watch.Bookmark {
					changed()
				}
			}
			s.close()
		}
		if !pause(ctx, backoff.Step()) {
			return
		}
		changed()
	}
}

// signal wakes one waiter without ever blocking the sender.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
