package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlObjects gives each document of a text as JSON. firstLine is the text's place in its file.
func yamlObjects(text []byte, firstLine int, each func([]byte) error) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return yamlFault(err, firstLine)
		}
		var c converter
		if err := c.write(document.Content[0], 0); err != nil {
			return err
		}
		if err := each(c.Bytes()); err != nil {
			return err
		}
	}
}

var lineNumber = regexp.MustCompile(`^line (\d+): `)

func yamlFault(err error, firstLine int) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	if found := lineNumber.FindStringSubmatch(text); found != nil {
		n, _ := strconv.Atoi(found[1])
		text = fmt.Sprintf("%s, near line %d", text[len(found[0]):], firstLine+n-1)
	}
	switch {
	case strings.Contains(text, "max depth"):
		return errDepth
	case strings.Contains(text, "unknown anchor"):
		text += ", and an alias cannot reach into another object"
	}
	return fmt.Errorf("it is not valid YAML (%s); save it again with kubectl get -o json or -o yaml", text)
}

// converter writes YAML's nodes as JSON. sigs.k8s.io/yaml does not bound the bytes that aliases expand to, and
// reads a label such as on or no as a boolean.
type converter struct{ bytes.Buffer }

func (c *converter) write(node *yaml.Node, depth int) error {
	switch {
	case depth > maxDepth:
		return errDepth
	case c.Len() > maxObject:
		return errObjectSize
	case node.Kind == yaml.AliasNode:
		return c.write(node.Alias, depth+1)
	case node.Kind == yaml.ScalarNode:
		c.scalar(node)
		return nil
	}
	brackets := "[]"
	children := node.Content
	if node.Kind == yaml.MappingNode {
		brackets = "{}"
		children = withMerged(children)
	}
	c.WriteByte(brackets[0])
	for i, child := range children {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if i > 0 && (isKey || node.Kind == yaml.SequenceNode) {
			c.WriteByte(',')
		}
		if isKey {
			c.text(child.Value)
			c.WriteByte(':')
		} else if err := c.write(child, depth+1); err != nil {
			return err
		}
	}
	return c.WriteByte(brackets[1])
}

// withMerged puts what a << key brings first, since of two equal keys the later one wins.
func withMerged(pairs []*yaml.Node) []*yaml.Node {
	for i := 0; i < len(pairs); i += 2 {
		if from := pairs[i+1].Alias; pairs[i].Tag == "!!merge" && from != nil && from.Kind == yaml.MappingNode {
			return slices.Concat(from.Content, pairs[:i], pairs[i+2:])
		}
	}
	return pairs
}

func (c *converter) scalar(node *yaml.Node) {
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		c.WriteString("null")
	case tag == "!!bool":
		c.WriteString(strings.ToLower(node.Value))
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(node.Value)):
		c.WriteString(node.Value)
	default:
		c.text(node.Value)
	}
}

func (c *converter) text(value string) {
	// A string always encodes.
	quoted, _ := json.Marshal(value)
	c.Write(quoted)
}
