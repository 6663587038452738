package settings

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/remesh-dev/remesh/internal/base/words"
)

func defineEvents(e *environment, s *Events) []Definition {
	return []Definition{
		{
			Name: "ALLOW_FORCE", Shape: Switch, Default: "false", Help: "Whether an event may force a restart of workloads that are current.",
			text: e.AllowForce, parse: into(&s.AllowForce, words.Bool),
		}, {
			Name: "EVENT_TYPES", Shape: List, Help: "Other event types to accept, as pairs like their.type=mesh-upgraded. A trailing * matches a prefix.",
			text: e.EventTypes, parse: into(&s.EventTypes, pairs(eventType)),
		}, {
			Name: "LISTEN", Help: "Address that serve and webhook listen on.",
			text: e.Listen, parse: into(&s.Listen, address),
		}, {
			Name: "TLS_CERT_FILE", Help: "Certificate that serve and webhook present.",
			text: e.TLSCertFile, parse: into(&s.TLSCertFile, verbatim),
		}, {
			Name: "TLS_KEY_FILE", Help: "Private key of that certificate.",
			text: e.TLSKeyFile, parse: into(&s.TLSKeyFile, verbatim),
		}, {
			Name: "NATS_URL", Help: "NATS server from which run takes its event.",
			text: e.NatsURL, parse: into(&s.NatsURL, verbatim),
		}, {
			Name: "NATS_STREAM", Help: "JetStream stream that holds the events.",
			text: e.NatsStream, parse: into(&s.NatsStream, verbatim),
		}, {
			Name: "NATS_CONSUMER", Help: "Durable consumer of that stream.",
			text: e.NatsConsumer, parse: into(&s.NatsConsumer, verbatim),
		}, {
			Name: "NATS_SUBJECT", Default: "remesh", Help: "Prefix of the NATS subjects: PREFIX.events in, PREFIX.summaries out.",
			text: e.NatsSubject, parse: into(&s.NatsSubject, natsSubject),
		}, {
			Name: "TOKEN", Help: "Bearer token that serve requires and send presents.",
			text: e.Token, parse: into(&s.Token, verbatim),
		}, {
			Name: "TOKEN_FILE", Help: "File that holds the token; it is reread when it changes.",
			text: e.TokenFile, parse: into(&s.TokenFile, verbatim),
		}, {
			Name: "ALLOWED_SUBJECTS", Shape: List, Help: "Service accounts whose tokens serve accepts, checked by TokenReview.",
			text: e.AllowedSubjects, parse: into(&s.AllowedSubjects, each(serviceAccount)),
		}, {
			Name: "TOKEN_AUDIENCE", Default: "remesh", Help: "Audience that those service accounts' tokens must be issued for.",
			text: e.TokenAudience, parse: into(&s.TokenAudience, verbatim),
		}, {
			Name: "AUTH", Help: "Set to none to let serve take events without credentials.",
			text: e.Auth, parse: into(&s.NoAuth, noAuth),
		}, {
			Name: "SINK", Help: "URL that summaries go to. Unset means $K_SINK.",
			text: e.Sink, parse: into(&s.Sink, sinkURL),
		}, {
			Name: "SINK_TOKEN_FILE", Default: KnativeTokenFile, Help: "File with a bearer token for the sink, reread for each send. The default file need not exist.",
			text: e.SinkTokenFile, parse: into(&s.SinkTokenFile, verbatim),
		}, {
			Name: "TERMINATION_LOG", Default: "/dev/termination-log", Help: "File to which run writes its result in one line, if the file exists.",
			text: e.TerminationLog, parse: into(&s.TerminationLog, verbatim),
		},
	}
}

func (e Events) conflicts() (faults []error) {
	if (e.TLSCertFile == "") != (e.TLSKeyFile == "") {
		faults = append(faults, errors.New("REMESH_TLS_CERT_FILE and REMESH_TLS_KEY_FILE go together; set both or neither"))
	}
	if (e.NatsURL == "") != (e.NatsStream == "") || (e.NatsURL == "") != (e.NatsConsumer == "") {
		faults = append(faults, errors.New("REMESH_NATS_URL, REMESH_NATS_STREAM and REMESH_NATS_CONSUMER go together; set all or none"))
	}
	if e.Token != "" && e.TokenFile != "" {
		faults = append(faults, errors.New("REMESH_TOKEN and REMESH_TOKEN_FILE are both set; keep one of them"))
	}
	if e.NoAuth && e.HasCredentials() {
		faults = append(faults, errors.New("REMESH_AUTH=none would switch off the token or subjects that are set; drop one or the other"))
	}
	return faults
}

// HasCredentials reports whether serve has anything to check senders against.
func (e Events) HasCredentials() bool {
	return e.Token != "" || e.TokenFile != "" || len(e.AllowedSubjects) > 0
}

func verbatim(text string) (string, error) { return text, nil }

func eventType(pattern, as string) (EventType, error) {
	ours, err := words.OneOf(as, MeshUpgraded, TrustAnchorRotated, Timer)
	if err == nil && strings.Contains(strings.TrimSuffix(pattern, "*"), "*") {
		err = fmt.Errorf("%q has a * before its end; only a trailing * is understood", pattern)
	}
	return EventType{Pattern: pattern, As: ours}, err
}

func address(text string) (string, error) {
	_, port, _ := net.SplitHostPort(text)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("%q is not an address; write it like :8080 or 127.0.0.1:8080", text)
	}
	return text, nil
}

var (
	accountName = regexp.MustCompile(`^(?:system:serviceaccount:)?([a-z0-9-]+)[:/]([a-z0-9.-]+)$`)
	subjectName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)
)

func serviceAccount(text string) (string, error) {
	parts := accountName.FindStringSubmatch(text)
	if parts == nil || strings.HasPrefix(text, "system:") && !strings.HasPrefix(text, "system:serviceaccount:"+parts[1]) {
		return "", fmt.Errorf("%q is not a service account; write namespace/name or system:serviceaccount:namespace:name", text)
	}
	return "system:serviceaccount:" + parts[1] + ":" + parts[2], nil
}

func natsSubject(text string) (string, error) {
	if !subjectName.MatchString(text) {
		return "", fmt.Errorf("%q is not a NATS subject without wildcards; write it like remesh or ops.remesh", text)
	}
	return text, nil
}

func noAuth(text string) (bool, error) {
	_, err := words.OneOf(text, "none")
	return err == nil, err
}

func sinkURL(text string) (string, error) {
	// The value is not quoted back: a URL can hold a password.
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", errors.New("the sink is not an HTTP address; write it like http://broker.example/path")
	}
	return text, nil
}
