package routes

// The API groups that exposure is read from.
const (
	GatewayGroup      = "gateway.networking.k8s.io"
	LatticeGroup      = "application-networking.k8s.aws"
	MulticlusterGroup = "multicluster.x-k8s.io"
)

// Kind is a kind of route.
type Kind string

// The kinds of route that are followed.
const (
	HTTPRoute Kind = "HTTPRoute"
	GRPCRoute Kind = "GRPCRoute"
)

// Name identifies an object of a known kind.
type Name struct {
	Namespace, Name string
}

func (n Name) String() string { return n.Namespace + "/" + n.Name }

// Snapshot is one reading of everything that exposure depends on, in no order.
type Snapshot struct {
	Services []Service
	Routes   []Route
	Grants   []Grant
	Gateways []Gateway
	Classes  []Class
	Exports  []Export
}

// Service is a Service that selects pods.
type Service struct {
	Name
	Selector map[string]string
}

// Route leads from gateways to Services.
type Route struct {
	Kind Kind
	Name
	Parents  []Parent
	Backends []Name
}

// Parent is what a route attaches to.
type Parent struct {
	// Kind is Gateway, or a kind that adds listeners to one.
	Kind string
	Name
	// Idle is set where the controller registers no new pods: it refused the route, or the route is being deleted.
	Idle bool
}

// Grant is what one ReferenceGrant lets routes do with the Services of its namespace.
type Grant struct {
	Namespace string
	From      []Referrer
	// Services holds names; an empty one stands for all.
	Services []string
}

// Referrer is the routes of one kind in one namespace.
type Referrer struct {
	Kind      Kind
	Namespace string
}

// Gateway is a Gateway and the name of its class.
type Gateway struct {
	Name
	Class   string
	Leaving bool
}

// Class is a GatewayClass.
type Class struct {
	Name, Controller string
}

// Export offers the Service of the same name to other clusters.
type Export struct {
	Group string
	Name
	Leaving bool
}

// Record is any of the records above.
type Record interface {
	// AddTo puts it into its list of the snapshot.
	AddTo(*Snapshot)
}

func (r Service) AddTo(s *Snapshot) { s.Services = append(s.Services, r) }
func (r Route) AddTo(s *Snapshot)   { s.Routes = append(s.Routes, r) }
func (r Grant) AddTo(s *Snapshot)   { s.Grants = append(s.Grants, r) }
func (r Gateway) AddTo(s *Snapshot) { s.Gateways = append(s.Gateways, r) }
func (r Class) AddTo(s *Snapshot)   { s.Classes = append(s.Classes, r) }
func (r Export) AddTo(s *Snapshot)  { s.Exports = append(s.Exports, r) }
