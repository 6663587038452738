// Package schematest checks JSON against the published schemas, for tests.
package schematest

import (
	"bytes"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The files in schemas/.
const (
	EventData = "event-data.schema.json"
	Summary   = "summary.schema.json"
)

// Load compiles a published schema.
func Load(t testing.TB, name string) *jsonschema.Schema {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(filepath.Join(filepath.Dir(here), "..", "..", "schemas", name))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// Check returns why the schema does not admit the document.
func Check(t testing.TB, name string, document []byte) error {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
	if err != nil {
		return err
	}
	return Load(t, name).Validate(value)
}
