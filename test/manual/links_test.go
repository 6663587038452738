// Package manual checks that a reader can find their way through the Markdown.
package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const index = "docs/README.md"

var (
	repository = os.DirFS("../..")

	codeBlock = regexp.MustCompile("(?s)```.*?```")
	// relativeLink leaves out addresses with a scheme.
	relativeLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation  = regexp.MustCompile(`[^\w -]`)
)

type link struct{ file, anchor string }

func TestEveryLinkLeadsToAFileAndAHeading(t *testing.T) {
	for _, page := range append(pages(t), "README.md") {
		for _, l := range links(t, page) {
			_, err := fs.Stat(repository, l.file)
			if err != nil {
				t.Errorf("%s: %v", page, err)
			} else if l.anchor != "" && !slices.Contains(anchors(t, l.file), l.anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, l.file, l.anchor)
			}
		}
	}
}

func TestTheREADMELeadsToEveryPageThroughTheIndex(t *testing.T) {
	if !slices.Contains(links(t, "README.md"), link{file: index}) {
		t.Errorf("the README does not link to %s", index)
	}
	listed := links(t, index)
	for _, page := range pages(t) {
		if page != index && !slices.Contains(listed, link{file: page}) {
			t.Errorf("%s does not list %s", index, page)
		}
	}
}

func pages(t *testing.T) (found []string) {
	t.Helper()
	err := fs.WalkDir(repository, "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			found = append(found, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// prose drops the code blocks, where a shell comment would look like a heading.
func prose(t *testing.T, page string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, page)
	if err != nil {
		t.Fatal(err)
	}
	return codeBlock.ReplaceAllString(string(text), "")
}

func links(t *testing.T, page string) (found []link) {
	t.Helper()
	for _, match := range relativeLink.FindAllStringSubmatch(prose(t, page), -1) {
		file := page
		if match[1] != "" {
			file = path.Join(path.Dir(page), match[1])
		}
		found = append(found, link{file: file, anchor: match[2]})
	}
	return found
}

// anchors names the page's headings as GitHub does.
func anchors(t *testing.T, page string) (found []string) {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		title := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		found = append(found, strings.ReplaceAll(title, " ", "-"))
	}
	return found
}
