package settings

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/remesh-dev/remesh/internal/base/words"
	"github.com/remesh-dev/remesh/internal/decision/fleet"
	"github.com/remesh-dev/remesh/internal/decision/scope"
)

// each makes a parser of lists from a parser of their items.
func each[T any](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(text string) ([]T, error) {
		var items []T
		var faults []string
		for _, word := range words.Split(text) {
			item, err := parse(word)
			if err != nil {
				faults = append(faults, err.Error())
			}
			items = append(items, item)
		}
		if len(faults) > 0 {
			return nil, errors.New(strings.Join(faults, ". "))
		}
		return items, nil
	}
}

var spacedEquals = regexp.MustCompile(`\s*=\s*`)

func pairs[T any](parse func(key, value string) (T, error)) func(string) ([]T, error) {
	pair := func(word string) (T, error) {
		key, value, _ := strings.Cut(word, "=")
		if key == "" || value == "" {
			var none T
			return none, fmt.Errorf("%q is not a pair; write key=value", word)
		}
		return parse(key, value)
	}
	return func(text string) ([]T, error) { return each(pair)(spacedEquals.ReplaceAllString(text, "=")) }
}

func oneOf[T ~string](accepted ...T) func(string) (T, error) {
	return func(text string) (T, error) { return words.OneOf(text, accepted...) }
}

func namespacePattern(text string) (string, error) { return text, scope.CheckPattern(text) }

func someNamespaces(text string) ([]string, error) {
	if len(words.Split(text)) == 0 {
		return nil, errors.New("it is set but empty; name some namespaces, or unset it to cover all")
	}
	return each(namespacePattern)(text)
}

func namespaceName(text string) (string, error) {
	if scope.IsGlob(text) {
		return "", fmt.Errorf("%q is a glob; name one namespace", text)
	}
	return namespacePattern(text)
}

func selector(text string) (s scope.Selector, err error) {
	err = s.UnmarshalText([]byte(text))
	return s, err
}

func count(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not a count; write a whole number of 1 or more", text)
	}
	return n, nil
}

func duration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a duration; write it with a unit, like 90s, 10m or 2h", text)
	}
	return d, nil
}

func positiveDuration(text string) (time.Duration, error) {
	d, err := duration(text)
	if err == nil && d == 0 {
		err = errors.New("zero would fail every restart; write a duration like 10m")
	}
	return d, err
}

func optionalDuration(text string) (time.Duration, error) {
	if strings.EqualFold(text, "none") {
		return 0, nil
	}
	return duration(text)
}

func objectName(text string) (fleet.ObjectName, error) {
	namespace, name, _ := strings.Cut(text, "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fleet.ObjectName{}, fmt.Errorf("%q does not name a ConfigMap; write namespace/name", text)
	}
	return fleet.ObjectName{Namespace: namespace, Name: name}, nil
}

func gate(controller, condition string) (Gate, error) {
	if len(validation.IsQualifiedName(condition)) > 0 {
		return Gate{}, fmt.Errorf("%q is not a pod condition type; write it like example.com/ready", condition)
	}
	return Gate{Controller: controller, Condition: condition}, nil
}

func logLevel(text string) (zerolog.Level, error) {
	name, err := words.OneOf(text, logLevels...)
	if err != nil {
		return zerolog.InfoLevel, err
	}
	return zerolog.ParseLevel(name)
}
