package k8s

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net/http"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/watch"
)

// watchTimeout bounds how long a watch that has silently died can go unnoticed.
const watchTimeout = 5 * time.Minute

// stream is one open watch.
type stream struct {
	changeReader
	response io.Closer
	cancel   context.CancelFunc
}

// watch opens a watch after a version. Without one, it begins with the objects that the server's cache holds.
func (c *Client) watch(ctx context.Context, q query, version string) (*stream, error) {
	r := c.request(http.MethodGet, q).Param("watch", "true").Param("resourceVersion", cmp.Or(version, "0")).
		Param("timeoutSeconds", strconv.Itoa(int(watchTimeout.Seconds()))).SetHeader("Accept", acceptProtobuf)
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
	return &stream{changeReader: changeReader{body: bufio.NewReader(body)}, response: body, cancel: cancel}, nil
}

func (s *stream) close() {
	s.cancel()
	_ = s.response.Close()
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
