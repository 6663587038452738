package rollout

import "time"

// progress dates the last step forward. Only a new high-water mark is one, or a pod that flaps between
// ready and unready would keep a dead rollout alive.
type progress struct {
	at               time.Time
	seen             bool
	made, ready, old int
}

// advance goes by the pods' own timestamps, so that a pass that adopts a rollout judges it as the first would have.
func (p *progress) advance(v view, began, now time.Time) time.Time {
	var lastMade, lastReady time.Time
	ready := 0
	old := len(v.due) + len(v.leaving)
	for _, pod := range v.fresh {
		lastMade = latest(lastMade, pod.Created)
		if pod.Ready {
			ready++
			lastReady = latest(lastReady, pod.Since.Add(v.MinReady))
		}
	}
	p.at = latest(p.at, began)
	// A timestamp in whole seconds can be almost one second early.
	if len(v.fresh) > p.made {
		p.made = len(v.fresh)
		p.at = latest(p.at, lastMade.Add(time.Second))
	}
	if ready > p.ready {
		p.ready = ready
		p.at = latest(p.at, lastReady.Add(time.Second))
	}
	switch {
	case !p.seen:
		p.seen = true
		p.old = old
	case old < p.old:
		p.old = old
		p.at = latest(p.at, now)
	}
	return p.at
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
