// Package kube holds the small Kubernetes chores that the parts of the test bed share.
package kube

import (
	"context"
	"fmt"
	"time"
)

// Patience bounds a wait whose context has no deadline. It is generous because a busy machine
// must not fail a test.
const Patience = 90 * time.Second

// Until polls check until it returns nil. On giving up it reports check's last complaint.
func Until(ctx context.Context, what string, check func(context.Context) error) error {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, Patience)
		defer cancel()
	}
	var last error
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if !sleep(ctx, pause) {
			return fmt.Errorf("wait for %s: %w: %w", what, context.Cause(ctx), last)
		}
	}
}

// NextSecond returns once the clock's second has changed. Kubernetes timestamps count whole
// seconds, so only then does "before" differ from "after".
func NextSecond(ctx context.Context) error {
	if !sleep(ctx, time.Until(time.Now().Truncate(time.Second).Add(time.Second))) {
		return context.Cause(ctx)
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
