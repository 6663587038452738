package contract

import "time"

// PodStart is how long an estimate takes a new pod to become Ready.
const PodStart = 30 * time.Second

// Forecast is the order and the rough length of the restarts that a dry run plans.
type Forecast struct {
	// Canary is the workload that goes first and alone. It is empty where an earlier pass has proved the target.
	Canary string `json:"canary,omitempty"`
	// Canaries holds the canary of every target, Canary among them. The others are counted in their stages.
	Canaries []string `json:"canaries,omitempty"`
	// Stages holds the workloads other than Canary.
	Stages  []Stage `json:"stages"`
	Seconds int     `json:"seconds"`
}

// Stage is a wave, or the workloads that go ahead of all waves.
type Stage struct {
	Name      string `json:"name"`
	Workloads int    `json:"workloads"`
}
