package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/remesh-dev/remesh/test/testbed"
)

const mib = 1 << 20

// sample is one run of a contender.
type sample struct {
	wall, cpu time.Duration
	peak      int64
	requests  []testbed.AuditEntry
}

// contender is one way of doing a scenario's work.
type contender struct {
	name string
	args []string
	runs int
	// prepare runs before the clock starts, and check after it has stopped. Either may be nil.
	prepare func(context.Context) error
	check   func(output []byte) error

	samples []sample
}

// withOther follows each contender that runs remesh with one that runs the binary of -against in the same way.
func (l *lab) withOther(contenders ...*contender) (all []*contender) {
	for _, c := range contenders {
		all = append(all, c)
		if l.against != "" && c.args[0] == "remesh" {
			other := *c
			other.name += " (other binary)"
			other.args = append([]string{otherRemesh}, c.args[1:]...)
			all = append(all, &other)
		}
	}
	return all
}

// race runs the contenders in turns, so that a slow minute of the machine falls on all of them.
func (s *site) race(ctx context.Context, contenders ...*contender) error {
	for round := range s.repeats {
		for _, c := range contenders {
			if round >= c.runs {
				continue
			}
			if err := s.runOnce(ctx, c); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	return nil
}

func (s *site) runOnce(ctx context.Context, c *contender) error {
	if c.prepare != nil {
		if err := c.prepare(ctx); err != nil {
			return err
		}
	}
	m, output, err := s.measure(ctx, c.args)
	if err == nil && c.check != nil {
		err = c.check(output)
	}
	if err != nil {
		return err
	}
	log.Printf("%s: %.2f s, CPU %.2f s, %d MiB, %d requests", c.name, m.wall.Seconds(), m.cpu.Seconds(), m.peak/mib, len(m.requests))
	c.samples = append(c.samples, m)
	return nil
}

// sorted returns one figure of each sample, in rising order.
func sorted[T cmp.Ordered](c *contender, figure func(sample) T) (figures []T) {
	for _, m := range c.samples {
		figures = append(figures, figure(m))
	}
	slices.Sort(figures)
	return figures
}

// median takes the upper of two middle values.
func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (c *contender) walls() []float64 {
	return sorted(c, func(m sample) float64 { return m.wall.Seconds() })
}
func (c *contender) wall() float64 { return median(c.walls()) }
func (c *contender) cpu() float64 {
	return median(sorted(c, func(m sample) float64 { return m.cpu.Seconds() }))
}
func (c *contender) peak() float64 {
	return median(sorted(c, func(m sample) float64 { return float64(m.peak) / mib }))
}
func (c *contender) requests() int {
	return median(sorted(c, func(m sample) int { return len(m.requests) }))
}

// table prints the medians, with each wall time as a multiple of a base.
func table(out io.Writer, title, baseName string, base float64, contenders ...*contender) {
	fmt.Fprintf(out, "\n%s\n", title)
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "\truns\twall\trange\tx %s\tCPU\tpeak RSS\trequests\n", baseName)
	for _, c := range contenders {
		if walls := c.walls(); len(walls) > 0 {
			fmt.Fprintf(w, "%s\t%d\t%.2f s\t%.2f-%.2f\t%.2f\t%.2f s\t%.0f MiB\t%d\n",
				c.name, len(walls), c.wall(), walls[0], walls[len(walls)-1], c.wall()/base, c.cpu(), c.peak(), c.requests())
		}
	}
	_ = w.Flush()
}
