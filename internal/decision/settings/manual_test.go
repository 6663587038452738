package settings_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/remesh-dev/remesh/internal/decision/settings"
)

const (
	manual      = "../../../docs/reference/settings.md"
	tableHeader = "| Variable | Flag | Default | Meaning |\n|---|---|---|---|\n"
)

func TestTheManualListsEverySettingAsItIsDefined(t *testing.T) {
	var table strings.Builder
	for _, d := range settings.Definitions() {
		flag := "`--" + d.Flag() + "`"
		value := ""
		if d.Short != "" {
			flag += ", `-" + d.Short + "`"
		}
		if d.Default != "" {
			value = "`" + d.Default + "`"
		}
		fmt.Fprintf(&table, "| `REMESH_%s` | %s | %s | %s |\n", d.Name, flag, value, strings.NewReplacer("*", `\*`, "$", `\$`).Replace(d.Help))
	}
	page, err := os.ReadFile(manual)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(page), tableHeader)
	_, after, _ := strings.Cut(rest, "\n## ")
	want := before + tableHeader + table.String() + "\n## " + after
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile(manual, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Error("docs/reference/settings.md differs from the definitions; run: UPDATE=1 go test ./internal/decision/settings")
	}
}
