package k8s

import (
	"testing"
	"time"
)

func TestOnlyAClockThatIsClearlyOffIsCorrected(t *testing.T) {
	sent := time.Date(2027, 1, 1, 12, 0, 0, 900e6, time.UTC)
	answered := sent.Add(200 * time.Millisecond)
	for off, corrected := range map[time.Duration]bool{0: false, time.Second / 2: false, 5 * time.Second: true, -time.Hour: true} {
		got := skew(sent, answered, sent.Add(off).Truncate(time.Second))
		if (got != 0) != corrected || corrected && (got-off).Abs() > time.Second {
			t.Errorf("a server %s ahead gives a skew of %s", off, got)
		}
	}
}
