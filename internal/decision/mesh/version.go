package mesh

import (
	"cmp"
	"strings"

	"github.com/remesh-dev/remesh/internal/decision/fleet"
)

// ImageVersion returns what follows an image's name: "tag", "tag@digest" or "@digest".
func ImageVersion(image string) string {
	name, digest, pinned := strings.Cut(image, "@")
	_, version, _ := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if pinned {
		return version + "@" + digest
	}
	return cmp.Or(version, "latest")
}

// VersionOf returns the version that a proxy runs.
func VersionOf(p *fleet.Proxy) string {
	version := ImageVersion(p.Image)
	if strings.HasPrefix(version, "@") && p.Version != "" {
		return p.Version
	}
	return version
}

// SameVersion compares what both versions state, so a digest that a policy engine added is no difference.
func SameVersion(a, b string) bool {
	tagA, digestA, _ := strings.Cut(a, "@")
	tagB, digestB, _ := strings.Cut(b, "@")
	agree := func(x, y string) bool { return x == y || x == "" || y == "" }
	return agree(tagA, tagB) && agree(digestA, digestB)
}

// versionKnown reports whether the two versions state anything that can be compared.
func versionKnown(a, b string) bool {
	return !strings.HasPrefix(a, "@") || strings.Contains(b, "@")
}
