package istio

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Values is the part of the chart's values, kept in the injector's ConfigMap, that matters here.
type Values struct {
	Global struct {
		Hub            string `json:"hub"`
		Tag            string `json:"tag"`
		Variant        string `json:"variant"`
		IstioNamespace string `json:"istioNamespace"`
		Proxy          struct {
			Image    string `json:"image"`
			LogLevel string `json:"logLevel"`
		} `json:"proxy"`
	} `json:"global"`
	Pilot struct {
		CNI struct {
			Enabled bool `json:"enabled"`
		} `json:"cni"`
	} `json:"pilot"`
	Revision string `json:"revision"`
}

// InjectorConfig is the injector's own policy, kept beside the values.
type InjectorConfig struct {
	DefaultTemplates     []string               `json:"defaultTemplates"`
	Policy               string                 `json:"policy"`
	AlwaysInjectSelector []metav1.LabelSelector `json:"alwaysInjectSelector"`
	NeverInjectSelector  []metav1.LabelSelector `json:"neverInjectSelector"`
}

// MeshConfig is the part of a revision's mesh configuration that matters here.
type MeshConfig struct {
	DefaultConfig ProxySettings `json:"defaultConfig"`
	RootNamespace string        `json:"rootNamespace"`
	TrustDomain   string        `json:"trustDomain"`
}

// ProxySettings is what a proxy is told in PROXY_CONFIG.
type ProxySettings struct {
	DiscoveryAddress string            `json:"discoveryAddress,omitempty"`
	Concurrency      *int32            `json:"concurrency,omitempty"`
	ProxyMetadata    map[string]string `json:"proxyMetadata,omitempty"`
	Image            Image             `json:"image,omitzero"`
}

// Image chooses a variant, such as "distroless".
type Image struct {
	ImageType string `json:"imageType,omitempty"`
}

// overlay returns s with whatever stronger sets.
func (s ProxySettings) overlay(stronger ProxySettings) ProxySettings {
	if stronger.DiscoveryAddress != "" {
		s.DiscoveryAddress = stronger.DiscoveryAddress
	}
	if stronger.Concurrency != nil {
		s.Concurrency = stronger.Concurrency
	}
	if stronger.Image.ImageType != "" {
		s.Image = stronger.Image
	}
	metadata := map[string]string{}
	maps.Copy(metadata, s.ProxyMetadata)
	maps.Copy(metadata, stronger.ProxyMetadata)
	s.ProxyMetadata = metadata
	return s
}

// config is everything in a revision's two ConfigMaps.
type config struct {
	values   Values
	injector InjectorConfig
	mesh     MeshConfig
}

func defaultConfig(namespace, revision, version string) config {
	var c config
	c.values.Global.Hub = "docker.io/istio"
	c.values.Global.Tag = version
	c.values.Global.IstioNamespace = namespace
	c.values.Global.Proxy.Image = "proxyv2"
	c.values.Global.Proxy.LogLevel = "warning"
	if revision != DefaultRevision {
		c.values.Revision = revision
	}
	c.injector = InjectorConfig{
		DefaultTemplates: []string{"sidecar"}, Policy: "enabled",
		AlwaysInjectSelector: []metav1.LabelSelector{}, NeverInjectSelector: []metav1.LabelSelector{},
	}
	c.mesh = MeshConfig{RootNamespace: namespace, TrustDomain: "cluster.local"}
	c.mesh.DefaultConfig.DiscoveryAddress = istiodAddress(namespace, revision)
	return c
}

// suffixed names a revision's object: the default revision's have no suffix.
func suffixed(name, revision string) string {
	if revision == DefaultRevision {
		return name
	}
	return name + "-" + revision
}

func istiodAddress(namespace, revision string) string {
	return suffixed("istiod", revision) + "." + namespace + ".svc:15012"
}
