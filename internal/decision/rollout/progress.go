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
	ready, old := 0, len(v.due)+len(v.leaving)
	for _, pod := range v.fresh {
		if lastMade = latest(lastMade, pod.Created); pod.Ready {
			ready++
			lastReady = latest(lastReady, pod.Since.Add(v.MinReady))
		}
	}
	p.at = latest(p.at, began)
	// A timestamp in whole seconds can be almost one second early.
	if len(v.fresh) > p.made {
		p.made, p.at = len(v.fresh), latest(p.at, lastMade.Add(time.Second))
	}
	if ready > p.ready {
		p.ready, p.at = ready, latest(p.at, lastReady.Add(time.Second))
	}
	switch {
	case !p.seen:
		p.seen, p.old = true, old
	case old < p.old:
		p.old, p.at = old, latest(p.at, now)
	}
	return p.at
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
