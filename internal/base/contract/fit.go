package contract

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/remesh-dev/remesh/internal/base/words"
)

// Fit encodes the summary in at most limit bytes, which must be some KiB. Workloads are dropped from the end,
// where the least urgent are, and counted in Truncated. Counts and verdicts stay whole; s is not changed.
func Fit(s Summary, limit int) ([]byte, error) {
	data, err := json.Marshal(s)
	if err != nil || len(data) <= limit {
		return data, err
	}
	fitted, used, err := frame(s, limit/2)
	if err != nil {
		return nil, err
	}
	for _, w := range s.Workloads {
		w.Detail = words.Clip(w.Detail, maxText)
		w.NextStep = words.Clip(w.NextStep, maxText)
		w.Fields = firstWords(w.Fields, maxItems)
		w.ExposedBy = firstWords(w.ExposedBy, maxItems)
		w.MovingImages = firstWords(w.MovingImages, maxItems)
		entry, err := json.Marshal(w)
		if err != nil {
			return nil, err
		}
		used += len(entry) + len(",")
		if used > limit {
			break
		}
		fitted.Workloads = append(fitted.Workloads, w)
		fitted.Truncated--
	}
	return json.Marshal(fitted)
}

const (
	maxText  = 1024
	maxItems = 64
)

// frame returns the summary without workloads, and its size. Its other lists are shortened until it fits.
func frame(s Summary, limit int) (Summary, int, error) {
	s.Truncated += len(s.Workloads)
	s.Workloads = []Workload{}
	s.Message = words.Clip(s.Message, maxText)
	for keep := maxItems; ; keep /= 2 {
		short := s
		short.Warnings = firstWords(s.Warnings, keep)
		short.Meshes = s.Meshes[:min(keep, len(s.Meshes))]
		if s.Forecast != nil && len(s.Forecast.Stages) > keep {
			short.Forecast = nil
		} else if s.Forecast != nil {
			short.Forecast = new(*s.Forecast)
			short.Forecast.Canaries = firstWords(s.Forecast.Canaries, keep)
		}
		short.Trust = slices.Clone(s.Trust)
		for i := range short.Trust {
			t := &short.Trust[i]
			t.InTheWay = firstWords(t.InTheWay, keep)
			t.NextStep = words.Clip(t.NextStep, maxText)
			if keep == 0 {
				// Only a bundle of hundreds of roots comes to this.
				t.Anchors = t.Anchors[:min(maxItems, len(t.Anchors))]
				t.RemovableAnchors = t.RemovableAnchors[:min(maxItems, len(t.RemovableAnchors))]
				t.LeavesPerRoot = nil
				t.RetirableRevisions = nil
			}
		}
		data, err := json.Marshal(short)
		if err != nil || len(data) <= limit || keep == 0 {
			return short, len(data), err
		}
	}
}

// firstWords keeps n items, and ends the list with the number of the others.
func firstWords(items []string, n int) []string {
	kept := lo.Map(items[:min(n, len(items))], func(item string, _ int) string { return words.Clip(item, maxText) })
	if rest := len(items) - len(kept); rest > 0 {
		kept = append(kept, fmt.Sprintf("and %d more", rest))
	}
	return kept
}
