package controlplane

import "syscall"

// processAttributes keeps Ctrl-C away from the program, so that its owner can stop things in
// order, and ends the program if its owner is killed.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
