package dump_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/rs/zerolog"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/engine/pass"
	"github.com/remesh-dev/remesh/internal/io/dump"
	"github.com/remesh-dev/remesh/internal/output/render"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	asYAML = string(must(os.ReadFile("testdata/cluster.yaml")))
	asJSON = string(must(yaml.YAMLToJSON([]byte(asYAML))))
)

// objects returns each of the dump's objects as JSON, but those that hold any of the texts.
func objects(without ...string) (list []string) {
	var parsed struct{ Items []json.RawMessage }
	must(0, json.Unmarshal([]byte(asJSON), &parsed))
	for _, item := range parsed.Items {
		if !slices.ContainsFunc(without, func(text string) bool { return bytes.Contains(item, []byte(text)) }) {
			list = append(list, string(item))
		}
	}
	return list
}

func documents() (list []string) {
	for _, object := range objects() {
		list = append(list, string(must(yaml.JSONToYAML([]byte(object)))))
	}
	return list
}

func lines(objects []string) string { return strings.Join(objects, "\n") }

func plan(t *testing.T, path, stdin string) contract.Summary {
	t.Helper()
	saved, err := dump.Read(path, strings.NewReader(stdin))
	if err != nil {
		t.Fatal(err)
	}
	s := must(settings.Load(nil))
	s.Warnings = saved.Warnings
	return must(pass.Offline(saved, s, zerolog.Nop()).Run(t.Context(), contract.Request{}))
}

func table(s contract.Summary) string {
	var out strings.Builder
	must(0, render.Layout{}.Table(&out, s))
	return out.String()
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestADumpIsPlannedWithItsBudgetsAndWaves(t *testing.T) {
	s := plan(t, "testdata/cluster.yaml", "")
	var got []string
	for _, w := range s.Workloads {
		got = append(got, fmt.Sprintf("%s %s %s>%s %s", w.Name, w.Reasons, w.From, w.To, w.Cause))
	}
	want := []string{"db [proxy-missing] >1.30.1 disruption-budget", "web [proxy-outdated] 1.29.0>1.30.1 wave"}
	if !slices.Equal(got, want) || !s.DryRun || s.Counts.Current != 1 {
		t.Errorf("got %q in %+v", got, s)
	}
}

func TestFilesAsPeopleSaveThemGiveTheSamePlan(t *testing.T) {
	var indented, zipped bytes.Buffer
	must(0, json.Indent(&indented, []byte(asJSON), "", "    "))
	compressor := gzip.NewWriter(&zipped)
	must(io.WriteString(compressor, asYAML))
	must(0, compressor.Close())
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	in := func(e encoding.Encoding, text string) string { return must(e.NewEncoder().String(text)) }
	head, items, _ := strings.Cut(asYAML, "items:\n")
	items, foot, _ := strings.Cut(items, "kind: List\n")
	reversed := objects()
	slices.Reverse(reversed)
	pods := slices.DeleteFunc(objects(), func(o string) bool { return !strings.Contains(o, `"kind":"Pod"`) })

	want := table(plan(t, "-", asYAML))
	for name, text := range map[string]string{
		"kubectl's JSON":           indented.String(),
		"JSON on one line":         asJSON,
		"JSON lines":               lines(objects()),
		"a comma after the items":  strings.Replace(asJSON, `],"kind":"List"`, `,],"kind":"List"`, 1),
		"YAML 1.1's booleans":      strings.Replace(asYAML, "      app: web\n", "      app: web\n      cache: on\n      n: no\n", 1),
		"an array":                 "[" + strings.Join(objects(), ",") + "]",
		"JSON between markers":     strings.Join(objects(), "\n---\n"),
		"another order":            lines(reversed),
		"everything twice":         asJSON + asJSON,
		"many documents":           strings.Join(documents(), "---\n"),
		"empty documents":          "---\n---\n# nothing\n---\n" + strings.Join(documents(), "...\n--- # next\n\n---\nnull\n---\n") + "---",
		"an empty List first":      "apiVersion: v1\nitems: []\nkind: List\n---\n" + asYAML,
		"indented items":           head + "items:\n" + regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(items, "  $1") + "kind: List\n" + foot,
		"items alone":              items,
		"CRLF":                     crlf(asYAML),
		"CRLF documents":           crlf(strings.Join(documents(), "---\n")),
		"CR alone":                 strings.ReplaceAll(asYAML, "\n", "\r"),
		"no last line end":         strings.TrimSpace(asYAML),
		"a byte-order mark":        "\ufeff" + indented.String(),
		"marked files joined":      "\ufeff" + asYAML + "\ufeff" + asJSON,
		"PowerShell's YAML":        in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), crlf(asYAML)),
		"PowerShell's JSON":        in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), crlf(indented.String())),
		"UTF-16 without a mark":    in(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), asYAML),
		"Windows-1252":             in(charmap.Windows1252, asYAML),
		"gzip":                     zipped.String(),
		"a fence":                  "```yaml\n" + asYAML + "```\n",
		"Python's times":           strings.ReplaceAll(asYAML, `"2026-01-05T09:00:00Z"`, "2026-01-05 09:00:00+00:00"),
		"no UIDs":                  regexp.MustCompile(`(?m)^ +uid: .*\n`).ReplaceAllString(asYAML, ""),
		"an anchor in an object":   strings.Replace(asYAML, "    labels:\n      app: db\n", "    annotations: &a\n      app: db\n    labels:\n      <<: *a\n", 1),
		"kinds that do not matter": asJSON + `{"apiVersion":"serving.knative.dev/v1","kind":"Service","spec":{"selector":7}}`,
		"the API's own list": lines(objects(`"kind":"Pod"`)) + `{"kind":"PodList","apiVersion":"v1","items":[` +
			strings.ReplaceAll(strings.Join(pods, ","), `"apiVersion":"v1","kind":"Pod",`, "") + "]}",
	} {
		t.Run(name, func(t *testing.T) {
			if got := table(plan(t, "-", text)); got != want {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
		})
	}

	t.Run("a pipe that gives one byte at a time", func(t *testing.T) {
		if _, err := dump.Read("-", iotest.OneByteReader(strings.NewReader(indented.String()+asYAML))); err != nil {
			t.Error(err)
		}
	})

	t.Run("a directory", func(t *testing.T) {
		dir := t.TempDir()
		for name, text := range map[string]string{
			"shop/pods.JSON": lines(pods), "rest.json": lines(objects(`"kind":"Pod"`)), "empty.yml": "",
			"README.md": "notes", "._rest.json": "\x00\x05", ".git/x.json": "[1]",
		} {
			must(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
			must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		if got := table(plan(t, dir, "")); got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	})
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	_, err := dump.Read("-", strings.NewReader(lines(objects(`"kind":"Namespace"`, `"kind":"ConfigMap"`))))
	contains(t, fmt.Sprint(err), "holds no Namespace, ConfigMap, which", dump.Command)

	for without, warning := range map[string]string{
		`"kind":"StatefulSet","metadata"`: "no StatefulSet for pod/db-0 in shop",
		`"name":"db-0"`:                   "no Pod for statefulset/db in shop",
		`"name":"shop"`:                   "no Namespace for statefulset/db in shop, deployment/web in shop",
		`"kind":"PodDisruptionBudget"`:    "holds no PodDisruptionBudget; if the cluster has any",
	} {
		s := plan(t, "-", lines(objects(without)))
		contains(t, lines(s.Warnings), warning, dump.Command)
		if s.Outcome != contract.Incomplete {
			t.Errorf("without %s the outcome is %s", without, s.Outcome)
		}
	}
}

func TestTheManualGivesTheSameCommand(t *testing.T) {
	contains(t, string(must(os.ReadFile("../../../docs/guides/offline.md"))), dump.Command+"\n")
}

func TestTheStateIsReadFromTheDump(t *testing.T) {
	state := `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"remesh-state","namespace":"remesh-system"},"data":{"paused":"noon"}}`
	contains(t, table(plan(t, "-", lines(objects("PodDisruptionBudget"))+state)), "stopped", "paused at noon")
}

func TestRoutesAreReadFromTheDump(t *testing.T) {
	routes := `{"apiVersion":"v1","kind":"Service","metadata":{"name":"web","namespace":"shop"},"spec":{"selector":{"app":"web"}}}
{"apiVersion":"gateway.networking.k8s.io/v1","kind":"Gateway","metadata":{"name":"edge","namespace":"shop"}}
{"apiVersion":"gateway.networking.k8s.io/v1","kind":"HTTPRoute","metadata":{"name":"front","namespace":"shop"},
 "spec":{"parentRefs":[{"name":"edge"}],"rules":[{"backendRefs":[{"name":"web"}]}]}}`
	once := table(plan(t, "-", asJSON+routes))
	contains(t, once, "exposed by", "front")
	if twice := table(plan(t, "-", asJSON+routes+routes)); twice != once {
		t.Errorf("routes that are saved twice give:\n%s", twice)
	}
}

// endless repeats a text for ever, so a test with it ends only if the reader gives up.
type endless string

func (e endless) Read(into []byte) (int, error) {
	return copy(into, strings.Repeat(string(e), len(into))), nil
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	bomb := "a0: &a0 " + strings.Repeat("x", 1000) + "\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	text := strings.NewReader
	then := func(start string, rest endless) io.Reader { return io.MultiReader(strings.NewReader(start), rest) }
	for name, c := range map[string]struct {
		input io.Reader
		want  string
	}{
		"nothing":             {text(""), "holds no Namespace, Pod"},
		"JSON cut short":      {text(asJSON[:len(asJSON)/2]), "cut short"},
		"YAML cut short":      {text(strings.Split(asYAML, "- apiVersion: policy")[0]), "cut short"},
		"kubectl's table":     {text("NAME   READY   STATUS\nweb    1/1     Running\n"), "line 1: this is not a Kubernetes object"},
		"a missing comma":     {text("{\"items\": [\n{\"a\": 1\n \"b\": 2}]}"), "line 2: it is not valid JSON"},
		"broken YAML":         {text("items:\n- apiVersion: v1\n  kind: Event\n- apiVersion: v1\n  kind: a: b\n"), "near line 5"},
		"a wrong type":        {text(strings.Replace(asYAML, "replicas: 1", "replicas: many", 1)), "line 39: this Deployment cannot be read"},
		"a command in a name": {text(strings.Replace(asYAML, "name: web\n", "name: web; reboot\n", 1)), `"web; reboot" is not a valid name`},
		"an endless string":   {then(`{"items":[{"a":"`, "x"), "larger than 8 MiB"},
		"an endless line":     {then("items:\n- a: ", "x"), "larger than 8 MiB"},
		"endless blanks":      {then(`{"items":[`, " "), "larger than 8 MiB"},
		"endless brackets":    {then(`{"items":[`, "["), "more than 100 deep"},
		"deep YAML":           {text("a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200)), "more than 100 deep"},
		"deep JSON":           {text(`{"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "}"), "more than 100 deep"},
		"an alias of itself":  {text("a: &a [*a]"), "more than 100 deep"},
		"an alias bomb":       {text(bomb), "larger than 8 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := dump.Read("-", c.input)
			contains(t, fmt.Sprint(err), c.want)
		})
	}

	t.Run("a file over the limit", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "sparse.json")
		must(0, os.WriteFile(path, nil, 0o600))
		must(0, os.Truncate(path, 4<<30+1))
		_, err := dump.Read(path, nil)
		contains(t, fmt.Sprint(err), "sparse.json", "larger than 4 GiB")
	})
}

// The YAML libraries limit aliases by the number of nodes, which a few aliases of one long text stay below.
func TestAliasesAreRefusedBeforeTheyAreExpanded(t *testing.T) {
	bomb := "a: &a " + strings.Repeat("x", 100<<10) + "\nb: [" + strings.Repeat("*a,", 2000) + "]\n"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := dump.Read("-", strings.NewReader(bomb))
	runtime.ReadMemStats(&after)
	contains(t, fmt.Sprint(err), "larger than 8 MiB")
	allocated := after.TotalAlloc - before.TotalAlloc
	if allocated > 100<<20 {
		t.Errorf("%d MiB were allocated for aliases that expand to 200 MiB", allocated>>20)
	}
}

// gauge notes how much memory is in use when the input reaches it.
type gauge struct{ inUse *int64 }

func (g gauge) Read([]byte) (int, error) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	*g.inUse = int64(stats.HeapAlloc)
	return 0, io.EOF
}

func TestMemoryFollowsTheRecordsAndNotTheFile(t *testing.T) {
	const count, size = 64, 32 << 10
	padding := strings.Repeat("x", size)
	for format, parts := range map[string][3]string{
		"JSON": {`{"items":[`, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"c%d"},"data":{"a":"%s"}},`, "{}]}"},
		"YAML": {"items:\n", "- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: p%d\n    annotations:\n      a: %s\n", "kind: List\n---\n"},
	} {
		var before, after int64
		readers := []io.Reader{gauge{&before}, strings.NewReader(parts[0])}
		for i := range count {
			head, foot, _ := strings.Cut(fmt.Sprintf(parts[1], i, "\x00"), "\x00")
			readers = append(readers, strings.NewReader(head), strings.NewReader(padding), strings.NewReader(foot))
		}
		must(dump.Read("-", io.MultiReader(append(readers, gauge{&after}, strings.NewReader(parts[2]+asJSON))...)))
		if grown := after - before; after == 0 || grown > count*size/4 {
			t.Errorf("%s: %d bytes are held near the end of a List of %d", format, grown, count*size)
		}
	}
}

func TestABudgetMayHaveANameThatNoWorkloadCould(t *testing.T) {
	budget := `{"apiVersion":"policy/v1","kind":"PodDisruptionBudget","metadata":{"namespace":"shop","name":"Team:Web"}}` + "\n"
	contains(t, table(plan(t, "-", lines(objects("PodDisruptionBudget"))+budget)), "proxy-outdated")
}
