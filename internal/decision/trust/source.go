package trust

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// CheckSource says why a ConfigMap's data is not fit to be copied as a trust bundle, or returns nil.
func CheckSource(data map[string]string, now time.Time) error {
	bundles := 0
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if ext := path.Ext(key); ext != ".crt" && ext != ".pem" && !strings.Contains(data[key], "-----") {
			continue
		}
		if err := ParseBundle(data[key]).Fault(now); err != nil {
			return fmt.Errorf("key %s is no usable bundle: %w", key, err)
		}
		bundles++
	}
	if bundles == 0 {
		return errors.New("no key holds a PEM bundle")
	}
	return nil
}
