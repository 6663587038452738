package handlers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/io/cloudevent"
	"github.com/remesh-dev/remesh/test/schematest"
)

func summaryOf(workloads []contract.Workload) contract.Summary {
	s := contract.NewSummary("pass-1", contract.Trigger{Type: "timer", Source: "ci", ID: "a b\r\n\"%é"}, false, time.Now())
	s.Outcome = contract.Incomplete
	s.FinishedAt = time.Now()
	s.List(workloads, 0)
	return s
}

func workload(i int, result contract.Result, cause contract.Cause) contract.Workload {
	return contract.Workload{
		Namespace: "shop", Kind: "Deployment", Name: fmt.Sprint("app-", i), Mesh: "linkerd",
		Reasons: contract.Reasons, Result: result, Cause: cause,
	}
}

// finished returns the summary as a receiver reads it, having checked the event's size and schema.
func finished(t *testing.T, s contract.Summary) (got contract.Summary) {
	t.Helper()
	e, err := Finished(s)
	if err != nil || e.Validate() != nil {
		t.Fatal(err, e.Validate())
	}
	var message bytes.Buffer
	_ = cloudevent.Headers(e).Write(&message)
	if size := message.Len() + len(e.Data()); size > 64<<10 {
		t.Errorf("the event has %d bytes", size)
	}
	if err := schematest.Check(t, schematest.Summary, e.Data()); err != nil {
		t.Error(err)
	}
	if err := e.DataAs(&got); err != nil {
		t.Fatal(err)
	}
	return got
}

func TestTheEventNamesItsOutcomeAndTriggerInPlainText(t *testing.T) {
	e, err := Finished(summaryOf(nil))
	if err != nil || e.ID() != "pass-1" || cloudevent.Extension(e, "outcome") != "incomplete" || cloudevent.Extension(e, "triggerid") != "a_b_____" {
		t.Errorf("got %v, %v", e, err)
	}
}

func TestASmallSummaryIsWholeAndEveryCauseFitsTheSchema(t *testing.T) {
	all := []contract.Workload{workload(0, contract.Planned, ""), workload(1, contract.Restarted, "")}
	for result, causes := range contract.Causes {
		for _, cause := range causes {
			all = append(all, workload(len(all), result, cause))
		}
	}
	s := summaryOf(all)
	if got := finished(t, s); got.Truncated != 0 || !reflect.DeepEqual(got.Workloads, s.Workloads) {
		t.Errorf("got %+v", got)
	}
}

func TestALargeSummaryKeepsItsProblemsAndCountsTheRest(t *testing.T) {
	var all []contract.Workload
	for i := range 5000 {
		all = append(all, workload(i, contract.Restarted, ""))
	}
	all[4000] = workload(4000, contract.Blocked, contract.Paused)
	all[4999] = workload(4999, contract.Failed, contract.Crash)
	all[4999].Detail = strings.Repeat("<é>", 100_000)
	s := summaryOf(all)
	got := finished(t, s)
	if got.Workloads[0].Cause != contract.Crash || got.Workloads[1].Cause != contract.Paused || len(got.Workloads) < 150 {
		t.Errorf("%d workloads are listed, from %s and %s", len(got.Workloads), got.Workloads[0].Name, got.Workloads[1].Name)
	}
	if len(got.Workloads)+got.Truncated != 5000 || got.Counts != s.Counts {
		t.Errorf("%d listed and %d truncated, with counts %+v", len(got.Workloads), got.Truncated, got.Counts)
	}
}

func TestLongSideListsAreCutWithoutChangingTheSummary(t *testing.T) {
	s := summaryOf([]contract.Workload{workload(0, contract.Failed, contract.Crash)})
	many := slices.Repeat([]string{strings.Repeat("<", 2000)}, 500)
	s.Message = strings.Repeat("<", 100_000)
	s.Warnings = many
	s.Trust = []contract.Trust{{Mesh: "linkerd", Anchors: []string{}, RemovableAnchors: []string{}, PodsOnOldBundle: 7, InTheWay: many}}
	before, _ := json.Marshal(s)
	got := finished(t, s)
	if len(got.Workloads) != 1 || got.Trust[0].PodsOnOldBundle != 7 || !strings.HasSuffix(got.Warnings[len(got.Warnings)-1], " more") {
		t.Errorf("got %d workloads, and the warnings %.80q", len(got.Workloads), got.Warnings)
	}
	if after, _ := json.Marshal(s); !bytes.Equal(before, after) {
		t.Error("the summary was changed, and stdout would show it cut")
	}
}

func TestTheSchemaDescribesEveryFieldOfTheSummary(t *testing.T) {
	var compare func(path string, typ reflect.Type, schema *jsonschema.Schema)
	compare = func(path string, typ reflect.Type, schema *jsonschema.Schema) {
		if typ.Kind() == reflect.Slice && schema.Items2020 != nil {
			typ = typ.Elem()
			schema = schema.Items2020
		}
		if typ.Kind() != reflect.Struct || typ == reflect.TypeFor[time.Time]() {
			return
		}
		described := 0
		for field := range typ.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if property := schema.Properties[name]; property != nil {
				described++
				compare(path+name+".", field.Type, property)
			} else if name != "-" {
				t.Errorf("schemas/%s lacks %s%s", schematest.Summary, path, name)
			}
		}
		if described != len(schema.Properties) {
			t.Errorf("schemas/%s has a field under %q that the summary lacks", schematest.Summary, path)
		}
	}
	compare("", reflect.TypeFor[contract.Summary](), schematest.Load(t, schematest.Summary))
}
