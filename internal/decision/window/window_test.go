package window_test

import (
	"strings"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/internal/decision/window"
)

func at(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse("Mon 2006-01-02 15:04", text)
	if err != nil || parsed.Format("Mon") != text[:3] {
		t.Fatalf("%s is no date: %v", text, err)
	}
	return parsed
}

func TestWindowsFollowTheWallClockOfTheirZone(t *testing.T) {
	const nights = "Mon-Fri 22:00-06:00 Europe/Berlin"
	// Times are UTC. Berlin skips 02:00-03:00 on 28 March 2027, and has it twice on 31 October.
	for _, c := range []struct {
		window, now string
		opens       string // empty if it is open
	}{
		{nights, "Mon 2027-01-04 21:00", ""},
		{nights, "Mon 2027-01-04 20:59", "Mon 2027-01-04 21:00"},
		{nights, "Mon 2027-01-04 03:00", "Mon 2027-01-04 21:00"},
		{nights, "Sat 2027-01-09 04:59", ""},
		{nights, "Sat 2027-01-09 05:00", "Mon 2027-01-11 21:00"},
		{nights, "Sat 2027-03-27 12:00", "Mon 2027-03-29 20:00"},
		{"02:30-04:00 Europe/Berlin", "Sun 2027-03-28 00:30", "Sun 2027-03-28 01:00"},
		{"Sun 02:00-03:00 Europe/Berlin", "Sun 2027-03-28 00:30", "Sun 2027-04-04 00:00"},
		{"02:00-03:00 Europe/Berlin", "Sun 2027-10-31 00:30", ""},
		{"02:00-03:00 Europe/Berlin", "Sun 2027-10-31 01:30", ""},
		{"Fri-Mon 00:00-24:00", "Sun 2027-01-03 23:59", ""},
		{"Fri-Mon 00:00-24:00", "Tue 2027-01-05 00:00", "Fri 2027-01-08 00:00"},
		{"01:00-02:00; Sat,Sun 12:00-13:00", "Sat 2027-01-02 02:00", "Sat 2027-01-02 12:00"},
		{" monday – Friday  9:00 - 17:00 utc ;", "Fri 2027-01-08 16:59", ""},
		{"Always", "Fri 2027-01-08 16:59", ""},
	} {
		schedule, err := window.Parse(c.window)
		if err != nil {
			t.Fatal(err)
		}
		now := at(t, c.now)
		if open := schedule.Open(now); open != (c.opens == "") || !open && !schedule.Next(now).Equal(at(t, c.opens)) {
			t.Errorf("%q at %s: open %t, next %s; want next %q", c.window, c.now, open, schedule.Next(now), c.opens)
		}
	}
}

func TestABadWindowIsRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"nightly": "not a window", ";": "no window", "22:00-22:00": "no length", "25:00-06:00": "25:00", "22:60-06:00": "22:60",
		"Mo-Fr 22:00-06:00": "unknown day", "22:00-06:00 Europe/Berlim": "Europe/Berlim", "22:00-06:00 Local": "unknown time zone",
	} {
		if _, err := window.Parse(text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "write it like") {
			t.Errorf("%q: %v, want %q and an example", text, err, want)
		}
	}
}
