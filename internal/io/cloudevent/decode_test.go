package cloudevent

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"golang.org/x/text/encoding/unicode"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

func envelope(rest string) string {
	return `{"specversion":"1.0","type":"timer","source":"ci","id":"1"` + rest + `}`
}

func binaryHeader(pairs ...string) http.Header {
	header := http.Header{"Ce-Specversion": {"1.0"}, "Ce-Type": {"timer"}, "Ce-Source": {"ci"}, "Ce-Id": {"1"}}
	for i := 0; i < len(pairs); i += 2 {
		header.Set(pairs[i], pairs[i+1])
	}
	return header
}

func contentType(value string) http.Header { return http.Header{"Content-Type": {value}} }

var structured = contentType("application/cloudevents+json")

func TestTheDataIsFoundHoweverItIsSent(t *testing.T) {
	const data = `{"dryRun":true}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(envelope(`,"data":` + data))
	for name, c := range map[string]struct {
		header     http.Header
		body, want string
	}{
		"binary":                    {binaryHeader("Content-Type", "application/json; charset=utf-8"), data, data},
		"binary, as curl -d":        {binaryHeader("Content-Type", "application/x-www-form-urlencoded"), data, data},
		"binary, no body":           {binaryHeader(), "", ""},
		"structured with a charset": {contentType("Application/CloudEvents+JSON; charset=UTF-8"), envelope(`,"data":` + data), data},
		"structured, no data":       {structured, envelope(`,"data":null,"subject":null,"retries":3`), ""},
		"data_base64":               {structured, envelope(`,"data_base64":"eyJkcnlSdW4iOnRydWV9"`), data},
		"data as text":              {structured, envelope(`,"datacontenttype":"text/plain","data":"{\"dryRun\":true}"`), data},
		"a byte-order mark":         {structured, "\ufeff" + envelope(`,"data":`+data) + "\r\n", data},
		"UTF-16":                    {structured, utf16, data},
	} {
		e, err := Decode(c.header, []byte(c.body))
		if err != nil || string(e.Data()) != c.want || e.Type() != "timer" || e.Source() != "ci" || e.ID() != "1" {
			t.Errorf("%s: got %v, %v", name, e, err)
		}
	}
}

func TestHeaderValuesAreUnquotedAndDecodedOnce(t *testing.T) {
	for value, want := range map[string]string{`"a b"`: "a b", "a%20b": "a b", "a%2520b": "a%20b", "100%": "100%", "%ff": "%ff", "'a'": "'a'"} {
		if e, err := Decode(binaryHeader("ce-id", value), nil); err != nil || e.ID() != want {
			t.Errorf("%s: got %q, %v; want %q", value, e.ID(), err, want)
		}
	}
}

func TestWhatIsNoEventIsRefusedByName(t *testing.T) {
	repeated := binaryHeader()
	repeated.Add("ce-type", "other")
	for _, c := range []struct {
		header http.Header
		body   string
		status int
		text   string
	}{
		{contentType("application/json"), envelope(""), 400, "Content-Type: application/cloudevents+json"},
		{binaryHeader("ce-", "x"), "", 400, `"" is not the name of an attribute`},
		{binaryHeader("ce-id", ""), "", 400, "has no id"},
		{binaryHeader("ce-specversion", "0.3"), "", 400, `specversion "0.3"`},
		{binaryHeader("ce-time", "yesterday"), "", 400, "RFC 3339"},
		{repeated, "", 400, `"ce-type" is repeated`},
		{structured, "", 400, "is not JSON"},
		{structured, envelope("") + envelope(""), 400, "is not JSON"},
		{structured, strings.Repeat(`{"a":`, 100_000), 400, "is not JSON"},
		{structured, envelope(`,"":0,"data":{"dryRun":true}`), 400, `"" is not the name`},
		{structured, envelope(`,"Data":{"dryRun":true}`), 400, "under the key data"},
		{structured, envelope(`,"data":{"dryRun":true},"data":{}`), 400, `"data" twice`},
		{structured, envelope(`,"data":{},"data_base64":"e30="`), 400, "both data and data_base64"},
		{structured, envelope(`,"data_base64":1`), 400, "not base64"},
		{structured, envelope("") + strings.Repeat(" ", MaxBytes), 413, "2 MiB"},
		{structured, "[" + envelope("") + "]", 415, "batches"},
		{contentType("application/cloudevents-batch+json"), "[]", 415, "batches"},
		{contentType("application/cloudevents+avro"), "", 415, "cloudevents+avro"},
	} {
		_, err := Decode(c.header, []byte(c.body))
		if err == nil || contract.StatusOf(err) != c.status || !strings.Contains(err.Error(), c.text) {
			t.Errorf("%v %.100s: got %v, want a %d that names %q", c.header, c.body, err, c.status, c.text)
		}
	}
}

func TestTheSDKReadsWhatIsWritten(t *testing.T) {
	const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	e := event.New()
	e.SetType("t")
	e.SetSource("s")
	e.SetID("1")
	e.SetTime(time.Unix(1e9, 5))
	e.SetExtension("note", "a\r\nX-Injected: 1")
	e.DataEncoded = []byte("{}")
	AttachTrace(&e, NewTrace(parent, "a=1, b=2"))
	request := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(e.Data()))
	request.Header = Headers(e)
	got, err := cehttp.NewEventFromHTTPRequest(request)
	if err != nil || got.Validate() != nil || !got.Time().Equal(e.Time()) || Extension(*got, "note") != "a__X-Injected:_1" {
		t.Fatalf("got %v, %v", got, err)
	}
	if want := (contract.Trace{Parent: parent, State: "a=1,b=2"}); TraceOf(*got) != want || TraceIn(request.Header) != want {
		t.Errorf("the trace became %v and %v", TraceOf(*got), TraceIn(request.Header))
	}
}

func TestAMalformedTraceIsDropped(t *testing.T) {
	if got := NewTrace("00-abc\r\n", "a=1"); got != (contract.Trace{}) {
		t.Errorf("got %v", got)
	}
}
