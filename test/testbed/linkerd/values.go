package linkerd

// Values is the part of the chart's values, kept in ConfigMap linkerd-config, that matters here.
type Values struct {
	ClusterDomain           string   `json:"clusterDomain"`
	CNIEnabled              bool     `json:"cniEnabled"`
	ControllerImage         string   `json:"controllerImage"`
	Identity                Identity `json:"identity"`
	IdentityTrustAnchorsPEM string   `json:"identityTrustAnchorsPEM"`
	IdentityTrustDomain     string   `json:"identityTrustDomain"`
	LinkerdVersion          string   `json:"linkerdVersion"`
	Proxy                   Proxy    `json:"proxy"`
	WebhookFailurePolicy    string   `json:"webhookFailurePolicy"`
}

// Identity configures the identity service.
type Identity struct {
	ExternalCA                    bool   `json:"externalCA"`
	Issuer                        Issuer `json:"issuer"`
	ServiceAccountTokenProjection bool   `json:"serviceAccountTokenProjection"`
}

// Issuer describes the certificate that signs the proxies' leaves.
type Issuer struct {
	ClockSkewAllowance string `json:"clockSkewAllowance"`
	IssuanceLifetime   string `json:"issuanceLifetime"`
	Scheme             string `json:"scheme"`
	TLS                struct {
		CrtPEM string `json:"crtPEM"`
	} `json:"tls"`
}

// Proxy holds the defaults that annotations override.
type Proxy struct {
	DefaultInboundPolicy string `json:"defaultInboundPolicy"`
	Image                struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	} `json:"image"`
	LogFormat     string `json:"logFormat"`
	LogLevel      string `json:"logLevel"`
	NativeSidecar bool   `json:"nativeSidecar"`
	OpaquePorts   string `json:"opaquePorts"`
	Ports         struct {
		Admin   int32 `json:"admin"`
		Inbound int32 `json:"inbound"`
	} `json:"ports"`
	Resources struct {
		CPU    Amount `json:"cpu"`
		Memory Amount `json:"memory"`
	} `json:"resources"`
}

// Amount is a request and a limit, either of which may be empty.
type Amount struct {
	Limit   string `json:"limit"`
	Request string `json:"request"`
}

func defaultValues(options Options) Values {
	v := Values{
		ClusterDomain: "cluster.local", IdentityTrustDomain: "cluster.local",
		ControllerImage: "cr.l5d.io/linkerd/controller", LinkerdVersion: options.Version, WebhookFailurePolicy: "Ignore",
		Identity: Identity{
			ServiceAccountTokenProjection: true,
			Issuer:                        Issuer{ClockSkewAllowance: "20s", IssuanceLifetime: "24h0m0s", Scheme: "linkerd.io/tls"},
		},
		Proxy: Proxy{
			DefaultInboundPolicy: "all-unauthenticated", LogFormat: "plain", LogLevel: "warn,linkerd=info,hickory=error",
			NativeSidecar: true, OpaquePorts: "25,587,3306,4444,5432,6379,9300,11211",
		},
	}
	v.Proxy.Image.Name = "cr.l5d.io/linkerd/proxy"
	v.Proxy.Ports.Admin = 4191
	v.Proxy.Ports.Inbound = 4143
	if options.HA {
		v.WebhookFailurePolicy = "Fail"
	}
	if options.CertManager {
		v.Identity.ExternalCA = true
		v.Identity.Issuer.Scheme = "kubernetes.io/tls"
	} else {
		v.IdentityTrustAnchorsPEM = options.Bundle
		v.Identity.Issuer.TLS.CrtPEM = options.Issuer.PEM()
	}
	if options.Values != nil {
		options.Values(&v)
	}
	return v
}
