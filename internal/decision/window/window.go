// Package window reads maintenance windows and says whether one is open.
package window

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // zones must resolve in images and on laptops that have no zone files
)

const example = "write it like Mon-Fri 22:00-06:00 Europe/Berlin"

// Schedule is a set of weekly windows. The zero value is always open.
type Schedule struct {
	text    string
	windows []window
}

// window follows the wall clock of its zone. One that crosses midnight belongs to the day it opens on.
type window struct {
	days       [7]bool
	open, shut int // minutes after midnight
	zone       *time.Location
}

var (
	shape    = regexp.MustCompile(`^([A-Za-z][A-Za-z ,-]*?)?[ ,]*(\d{1,2}):(\d\d) ?- ?(\d{1,2}):(\d\d)(?: (\S+))?$`)
	dashes   = strings.NewReplacer("–", "-", "—", "-")
	dayRange = regexp.MustCompile(` ?- ?`)
)

// Parse reads windows such as "Mon-Fri 22:00-06:00 Europe/Berlin", split by semicolons.
func Parse(text string) (Schedule, error) {
	if strings.EqualFold(strings.TrimSpace(text), "always") {
		return Schedule{}, nil
	}
	var s Schedule
	var parts []string
	for part := range strings.SplitSeq(dashes.Replace(text), ";") {
		part = strings.Join(strings.Fields(part), " ")
		if part == "" {
			continue
		}
		w, err := parseWindow(part)
		if err != nil {
			return Schedule{}, fmt.Errorf("%q %w; %s", part, err, example)
		}
		s.windows = append(s.windows, w)
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return Schedule{}, fmt.Errorf("%q holds no window; %s", text, example)
	}
	s.text = strings.Join(parts, "; ")
	return s, nil
}

func parseWindow(text string) (w window, err error) {
	m := shape.FindStringSubmatch(text)
	if m == nil {
		return w, errors.New("is not a window")
	}
	w.days, err = parseDays(m[1])
	if err != nil {
		return w, err
	}
	w.open, err = minutes(m[2], m[3])
	if err != nil {
		return w, err
	}
	w.shut, err = minutes(m[4], m[5])
	if err != nil {
		return w, err
	}
	if w.open == w.shut || w.open == 24*60 {
		return w, errors.New("has no length (a whole day is 00:00-24:00)")
	}
	zone := m[6]
	if strings.EqualFold(zone, "UTC") {
		zone = "UTC"
	}
	// "Local" would mean one thing on a laptop and another in a pod.
	w.zone, err = time.LoadLocation(zone)
	if err != nil || zone == "Local" {
		return w, fmt.Errorf("has the unknown time zone %q", zone)
	}
	return w, nil
}

func minutes(hour, minute string) (int, error) {
	h, _ := strconv.Atoi(hour)
	m, _ := strconv.Atoi(minute)
	if m > 59 || h*60+m > 24*60 {
		return 0, fmt.Errorf("has the impossible time %s:%s", hour, minute)
	}
	return h*60 + m, nil
}

func parseDays(text string) (days [7]bool, err error) {
	spans := strings.FieldsFunc(dayRange.ReplaceAllString(text, "-"), func(r rune) bool { return r == ',' || r == ' ' })
	if len(spans) == 0 {
		spans = []string{"sun-sat"}
	}
	for _, span := range spans {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first := weekday(from)
		last := weekday(to)
		if first < 0 || last < 0 {
			return days, fmt.Errorf("has the unknown day %q", span)
		}
		for day := first; day != last; day = (day + 1) % 7 {
			days[day] = true
		}
		days[last] = true
	}
	return days, nil
}

func weekday(name string) int {
	for day := range 7 {
		if len(name) >= 3 && strings.HasPrefix(strings.ToLower(time.Weekday(day).String()), strings.ToLower(name)) {
			return day
		}
	}
	return -1
}

// CanClose is false for the schedule that is always open.
func (s Schedule) CanClose() bool { return len(s.windows) > 0 }

// Open reports whether a restart may begin at t.
func (s Schedule) Open(t time.Time) bool {
	return len(s.windows) == 0 || slices.ContainsFunc(s.windows, func(w window) bool { return w.contains(t) })
}

func (w window) contains(t time.Time) bool {
	t = t.In(w.zone)
	day := int(t.Weekday())
	minute := t.Hour()*60 + t.Minute()
	if w.open < w.shut {
		return w.days[day] && minute >= w.open && minute < w.shut
	}
	return w.days[day] && minute >= w.open || w.days[(day+6)%7] && minute < w.shut
}

// Next returns the first open minute after t. It jumps from one opening time to the next, and stops at
// each change of a zone's offset too, since a window can open inside the hour that daylight saving skips.
func (s Schedule) Next(t time.Time) time.Time {
	for t = t.Truncate(time.Minute).Add(time.Minute); !s.Open(t); {
		next := t.Add(24 * time.Hour)
		for _, w := range s.windows {
			local := t.In(w.zone)
			wait := (w.open - local.Hour()*60 - local.Minute() + 24*60) % (24 * 60)
			if at := t.Add(time.Duration(wait) * time.Minute); wait > 0 && at.Before(next) {
				next = at
			}
			if _, change := local.ZoneBounds(); change.After(t) && change.Before(next) {
				next = change
			}
		}
		t = next
	}
	return t
}

func (s Schedule) String() string {
	if len(s.windows) == 0 {
		return "always"
	}
	return s.text
}
