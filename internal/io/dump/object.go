package dump

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/remesh-dev/remesh/internal/base/words"
)

type typeMeta struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// key is the kind with its group, as in Deployment.apps. Other groups reuse the names of kinds.
func (t typeMeta) key() string {
	if group, _, grouped := strings.Cut(t.APIVersion, "/"); grouped {
		return t.Kind + "." + group
	}
	return t.Kind
}

var errNoObject = errors.New("this is not a Kubernetes object with an apiVersion and a kind; save the cluster with kubectl get -o json or -o yaml")

// add takes one object, or a list that was small enough to arrive whole.
func (c *collector) add(object []byte, list typeMeta) error {
	var head struct {
		typeMeta
		Items json.RawMessage `json:"items"`
	}
	object = bytes.TrimSpace(object)
	switch {
	case string(object) == "null", string(object) == "{}":
		return nil
	case bytes.HasPrefix(object, []byte("[")):
		return c.addAll(object, list)
	case !bytes.HasPrefix(object, []byte("{")):
		return errNoObject
	}
	if err := json.Unmarshal(object, &head); err != nil {
		return fmt.Errorf("it is not valid JSON (%w); save it again", err)
	}
	if head.Items != nil && (head.Kind == "" || strings.HasSuffix(head.Kind, "List")) {
		return c.addAll(head.Items, head.typeMeta)
	}
	t := typeMeta{APIVersion: cmp.Or(head.APIVersion, list.APIVersion), Kind: cmp.Or(head.Kind, strings.TrimSuffix(list.Kind, "List"))}
	if t.Kind == "" || t.APIVersion == "" {
		return errNoObject
	}
	keep := keepers[t.key()]
	if keep == nil {
		return nil
	}
	if err := keep(c, object); err != nil {
		return fmt.Errorf("this %s cannot be read (%w); save it again with kubectl get -o json", t.Kind, err)
	}
	c.kinds[t.key()] = true
	return nil
}

func (c *collector) addAll(array []byte, list typeMeta) error {
	var items []json.RawMessage
	if err := json.Unmarshal(array, &items); err != nil {
		return errNoObject
	}
	for _, item := range items {
		if err := c.add(item, list); err != nil {
			return err
		}
	}
	return nil
}

// looseTime is a timestamp that has been through Python, with a blank for its T.
var looseTime = regexp.MustCompile(`"(\d{4}-\d\d-\d\d) (\d\d:\d\d:[\d.]+(?:Z|[-+]\d\d:\d\d))"`)

// keeper decodes one kind of object, and keeps its record.
type keeper func(c *collector, object []byte) error

// apiObject is a pointer to an API type.
type apiObject[T any] interface {
	*T
	metav1.Object
}

func keeping[T any, P apiObject[T]](kind string, keep func(*collector, *T)) keeper {
	return func(c *collector, text []byte) error {
		object := P(new(T))
		err := json.Unmarshal(text, object)
		if _, badTime := errors.AsType[*time.ParseError](err); badTime {
			err = json.Unmarshal(looseTime.ReplaceAll(text, []byte(`"${1}T$2"`)), object)
		}
		if err != nil {
			return err
		}
		if err := checkNames(kind, object); err != nil {
			return err
		}
		identify(kind, object)
		keep(c, object)
		return nil
	}
}

// checkNames stands in for the API server: a plan puts these names into commands that people paste.
// A budget's name is in none of them, and the API server lets it be almost anything.
func checkNames(kind string, object metav1.Object) error {
	if name := object.GetName(); kind != "PodDisruptionBudget" && len(content.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%q is not a valid name", words.Clip(name, 100))
	}
	if namespace := object.GetNamespace(); namespace != "" && len(content.IsDNS1123Label(namespace)) > 0 {
		return fmt.Errorf("%q is not a valid namespace", words.Clip(namespace, 100))
	}
	return nil
}

// identify ties pods to their owners by name where a tidying tool has taken out the UIDs.
func identify(kind string, object metav1.Object) {
	named := func(kind, name string) types.UID { return types.UID(object.GetNamespace() + "/" + kind + "/" + name) }
	object.SetUID(cmp.Or(object.GetUID(), named(kind, object.GetName())))
	owners := object.GetOwnerReferences()
	for i, owner := range owners {
		owners[i].UID = cmp.Or(owner.UID, named(owner.Kind, owner.Name))
	}
}
