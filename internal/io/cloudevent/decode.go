// Package cloudevent reads and writes CloudEvents in binary and structured mode, for every transport.
//
// The SDK's own parsers are not used: they panic on a header named "ce-" and on a one-character data_base64,
// and stop reading at an empty key, which would drop the data that narrows a pass.
package cloudevent

import (
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

// MaxBytes is the size of the largest event that is read.
const MaxBytes = 2 << 20

// ErrTooLarge refuses an event of more than MaxBytes.
var ErrTooLarge = contract.Refuse(http.StatusRequestEntityTooLarge, "the event is larger than 2 MiB; send only the data that remesh reads")

var errBatch = contract.Refuse(http.StatusUnsupportedMediaType, "batches are not accepted; send each event by itself")

// Decode reads an event in the mode that its headers announce. Every error is a refusal.
func Decode(header http.Header, body []byte) (event.Event, error) {
	switch media := mediaType(header.Get("Content-Type")); {
	case media == event.ApplicationCloudEventsJSON:
		return Structured(body)
	case strings.HasPrefix(media, "application/cloudevents-batch"):
		return event.Event{}, errBatch
	case strings.HasPrefix(media, "application/cloudevents"):
		return event.Event{}, contract.Refuse(http.StatusUnsupportedMediaType,
			"the event format %.64q is not accepted; use %s", media, event.ApplicationCloudEventsJSON)
	case !IsBinary(header):
		return event.Event{}, contract.BadInput("this is not a CloudEvent; set the headers ce-specversion, ce-type, ce-source and ce-id, "+
			"or send the event as JSON with Content-Type: %s", event.ApplicationCloudEventsJSON)
	}
	return binary(header, body)
}

// IsBinary reports whether the headers carry an event's attributes.
func IsBinary(header http.Header) bool { return header.Get("Ce-Specversion") != "" }

func mediaType(contentType string) string {
	media, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(media))
}

func binary(header http.Header, body []byte) (event.Event, error) {
	attributes := map[string]string{}
	for key, values := range header {
		name, ok := strings.CutPrefix(strings.ToLower(key), "ce-")
		if !ok {
			continue
		}
		if len(values) != 1 {
			return event.Event{}, contract.BadInput("the header %.64q is repeated; send it once", strings.ToLower(key))
		}
		attributes[name] = headerValue(values[0])
	}
	return build(attributes, body)
}

// headerValue unquotes, then percent-decodes once. Most SDKs do not encode, so what cannot be decoded is literal.
func headerValue(text string) string {
	if unquoted, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		text = unquoted
	}
	if decoded, err := url.PathUnescape(text); err == nil && utf8.ValidString(decoded) {
		return decoded
	}
	return text
}

// Structured reads an event in the JSON format. Every error is a refusal.
func Structured(body []byte) (event.Event, error) {
	if len(body) > MaxBytes {
		return event.Event{}, ErrTooLarge
	}
	body = Unmarked(body)
	if len(body) > 0 && body[0] == '[' {
		return event.Event{}, errBatch
	}
	members, err := Members(body)
	if err != nil {
		return event.Event{}, contract.BadInput("the event %w; send one CloudEvent with specversion, type, source and id", err)
	}
	attributes := map[string]string{}
	var payloads []Member
	for _, m := range members {
		text, isText := m.Text()
		switch {
		case string(m.Value) == "null":
		case m.Key == "data" || m.Key == "data_base64":
			payloads = append(payloads, m)
		case isText:
			attributes[m.Key] = text
		case m.Value[0] == '{' || m.Value[0] == '[':
			return event.Event{}, contract.BadInput("the attribute %.64q holds a list or an object; these belong under the key data", m.Key)
		default:
			attributes[m.Key] = string(m.Value)
		}
	}
	data, err := payload(payloads, mediaType(attributes["datacontenttype"]))
	if err != nil {
		return event.Event{}, err
	}
	return build(attributes, data)
}

func payload(members []Member, media string) ([]byte, error) {
	if len(members) == 0 {
		return nil, nil
	}
	if len(members) > 1 {
		return nil, contract.BadInput("the event has both data and data_base64; send one of them")
	}
	text, isText := members[0].Text()
	if members[0].Key == "data_base64" {
		data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
		if err != nil || !isText {
			return nil, contract.BadInput("data_base64 is not base64 text; encode it again, or send the object as data")
		}
		return data, nil
	}
	if isText && media != "" && !strings.HasSuffix(media, "json") {
		return []byte(text), nil
	}
	return members[0].Value, nil
}

var attributeName = regexp.MustCompile(`^[a-zA-Z0-9]+$`)

func build(attributes map[string]string, data []byte) (event.Event, error) {
	for _, name := range []string{"specversion", "type", "source", "id"} {
		if strings.TrimSpace(attributes[name]) == "" {
			return event.Event{}, contract.BadInput("the event has no %s; a CloudEvent needs specversion, type, source and id", name)
		}
	}
	e := event.New()
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if err := set(&e, name, attributes[name]); err != nil {
			return event.Event{}, err
		}
	}
	e.DataEncoded = data
	if err := e.Validate(); err != nil {
		return event.Event{}, contract.BadInput("the event is not a valid CloudEvent (%.200q); correct that attribute", strings.TrimSpace(err.Error()))
	}
	return e, nil
}

func set(e *event.Event, name, value string) error {
	switch name {
	case "specversion":
		if value != event.CloudEventsVersionV1 {
			return contract.BadInput("specversion %.64q is not accepted; send 1.0", value)
		}
	case "type":
		e.SetType(value)
	case "id":
		e.SetID(value)
	case "source":
		// The source only names the sender, so one that is no URI is escaped and not refused.
		if _, err := url.Parse(value); err != nil {
			value = url.QueryEscape(value)
		}
		e.SetSource(value)
	case "time":
		at, err := time.Parse(time.RFC3339Nano, value)
		if err != nil {
			return contract.BadInput("time %.64q is not an RFC 3339 time; write it like 2026-01-31T22:00:00Z", value)
		}
		e.SetTime(at)
	case "subject", "dataschema", "datacontenttype":
		// Nothing reads them: data is taken as JSON whatever it is called, since curl calls it a form.
	default:
		if !attributeName.MatchString(name) || strings.EqualFold(name, "data") {
			return contract.BadInput("%.64q is not the name of an attribute; use letters and digits, and put remesh's keys under data", name)
		}
		e.SetExtension(name, value)
	}
	return nil
}
