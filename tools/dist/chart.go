package main

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
)

var chartVersions = regexp.MustCompile(`(?m)^(version|appVersion):.*$`)

// addChart does what helm package does: the chart's files, under its name, with the release's version.
func (r *release) addChart() error {
	chart := os.DirFS("deploy/helm")
	var entries []entry
	err := fs.WalkDir(chart, ".", func(name string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() || strings.HasPrefix(file.Name(), ".") {
			return err
		}
		data, err := fs.ReadFile(chart, name)
		if name == "Chart.yaml" {
			data = chartVersions.ReplaceAll(data, []byte(`$1: "`+r.version+`"`))
		}
		entries = append(entries, entry{name: "remesh/" + name, mode: 0o644, data: data})
		return err
	})
	if err != nil {
		return err
	}
	archive, err := tarGz(entries, r.date)
	if err != nil {
		return err
	}
	return r.publish("remesh-"+r.version+".tgz", archive)
}
