package contract_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/remesh-dev/remesh/internal/base/contract"
)

// tableIn returns the first cell of each row under a heading of the manual, and the rest of the row.
func tableIn(t *testing.T, heading string) (names, rows []string) {
	t.Helper()
	text, err := os.ReadFile("../../../docs/reference/causes.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(text), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\|(.*)$").FindAllStringSubmatch(section, -1) {
		names = append(names, row[1])
		rows = append(rows, row[2])
	}
	return names, rows
}

func TestTheManualHasEveryCauseUnderItsResult(t *testing.T) {
	for result, causes := range contract.Causes {
		names, rows := tableIn(t, string(result))
		if !slices.EqualFunc(names, causes, func(name string, cause contract.Cause) bool { return name == string(cause) }) {
			t.Fatalf("%s: the manual has %v, and the code %v", result, names, causes)
		}
		for i, cause := range causes {
			if strings.Contains(rows[i], "*Waivable.*") != slices.Contains(contract.Waivable, cause) {
				t.Errorf("the manual is wrong on whether %s can be waived", cause)
			}
		}
	}
}

func TestTheManualHasEveryReason(t *testing.T) {
	names, _ := tableIn(t, "Reasons")
	if !slices.EqualFunc(names, contract.Reasons, func(name string, reason contract.Reason) bool { return name == string(reason) }) {
		t.Errorf("the manual has %v, and the code %v", names, contract.Reasons)
	}
}
