package controlplane

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/remesh-dev/remesh/test/testbed/kube"
)

// auditPolicy keeps the bodies of deletions and evictions, which is where they ask for a dry run.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, users: [testbed, "system:apiserver"]}
- {level: Request, verbs: [delete, deletecollection]}
- {level: Request, resources: [{group: "", resources: [pods/eviction]}]}
- {level: Metadata}
`

// AuditEntry is one request, as the API server logged it.
type AuditEntry struct {
	Verb, Resource, Subresource string
	Namespace, Name             string
	DryRun                      bool
	User, URI                   string
	Code                        int
	Time                        time.Time
}

// Stored reports whether the request was an accepted write, and not a dry run.
func (e AuditEntry) Stored() bool {
	writes := []string{"create", "update", "patch", "delete", "deletecollection"}
	return slices.Contains(writes, e.Verb) && !e.DryRun && e.Code < 300
}

func (e AuditEntry) String() string {
	return fmt.Sprintf("%s %s: %d", e.Verb, e.URI, e.Code)
}

const auditFile = "audit.log"

// AuditLog reads what the API server has logged.
type AuditLog struct {
	access Access
	mu     sync.Mutex
	offset int64
	// since excludes a request that began before the reset and was logged after it.
	since time.Time
}

// AuditLog returns a reader of the requests from now on.
func (a Access) AuditLog() *AuditLog {
	log := &AuditLog{access: a}
	log.Reset()
	return log
}

// Entries returns the requests since Reset whose user agent starts with "remesh", oldest first.
func (l *AuditLog) Entries(ctx context.Context) ([]AuditEntry, error) {
	// Once this request is in the log, so are those answered before it.
	config := l.access.Config()
	config.UserAgent = "marker-" + rand.Text()
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	if err := client.RESTClient().Get().AbsPath("/version").Do(ctx).Error(); err != nil {
		return nil, fmt.Errorf("mark the audit log: %w", err)
	}
	var entries []AuditEntry
	err = kube.Until(ctx, "the audit log", func(context.Context) (err error) {
		entries, err = l.read(config.UserAgent)
		return err
	})
	return entries, err
}

// Reset makes Entries forget the requests so far.
func (l *AuditLog) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.since = time.Now()
	info, err := os.Stat(l.access.path(auditFile))
	if err == nil {
		l.offset = info.Size()
	}
}

func (l *AuditLog) read(marker string) ([]AuditEntry, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	file, err := os.Open(l.access.path(auditFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if _, err := file.Seek(l.offset, io.SeekStart); err != nil {
		return nil, err
	}
	var entries []AuditEntry
	marked := false
	seen := map[string]bool{} // A watch is logged when it starts and again when it ends.
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 4<<20)
	for lines.Scan() {
		var event auditEvent
		if json.Unmarshal(lines.Bytes(), &event) != nil {
			continue // The first and the last line may be cut.
		}
		marked = marked || event.UserAgent == marker
		if strings.HasPrefix(event.UserAgent, "remesh") && !seen[event.AuditID] && !event.RequestReceivedTimestamp.Before(l.since) {
			seen[event.AuditID] = true
			entries = append(entries, event.entry())
		}
	}
	if !marked {
		return nil, errors.Join(errors.New("the marker request is not logged yet"), lines.Err())
	}
	slices.SortStableFunc(entries, func(a, b AuditEntry) int { return a.Time.Compare(b.Time) })
	return entries, nil
}

type auditEvent struct {
	AuditID, Verb, RequestURI, UserAgent string
	User                                 struct{ Username string }
	ObjectRef                            struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus                       struct{ Code int }
	RequestReceivedTimestamp             time.Time
	RequestObject                        struct {
		DryRun        []string
		DeleteOptions struct{ DryRun []string }
	}
}

func (e auditEvent) entry() AuditEntry {
	_, rawQuery, _ := strings.Cut(e.RequestURI, "?")
	query, _ := url.ParseQuery(rawQuery)
	return AuditEntry{
		Verb: e.Verb, Resource: e.ObjectRef.Resource, Subresource: e.ObjectRef.Subresource,
		Namespace: e.ObjectRef.Namespace, Name: e.ObjectRef.Name,
		DryRun: query.Has("dryRun") || len(e.RequestObject.DryRun)+len(e.RequestObject.DeleteOptions.DryRun) > 0,
		User:   e.User.Username, URI: e.RequestURI, Code: e.ResponseStatus.Code, Time: e.RequestReceivedTimestamp,
	}
}
