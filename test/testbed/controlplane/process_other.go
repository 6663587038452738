//go:build !linux

package controlplane

import "syscall"

// processAttributes leaves the program in its owner's process group: without a parent-death
// signal, sharing Ctrl-C is the only protection against orphans.
func processAttributes() *syscall.SysProcAttr { return nil }
