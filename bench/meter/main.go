// Command meter runs a program, and writes its wall time, CPU time (both in nanoseconds) and peak resident
// bytes to file descriptor 3. It exists because Linux counts a parent's memory into its child's peak, so the
// parent has to be small.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

func main() {
	syscall.CloseOnExec(3)
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	wall := time.Since(began)
	state := cmd.ProcessState
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak <<= 10
	}
	fmt.Fprintln(os.NewFile(3, "figures"), int64(wall), int64(state.UserTime()+state.SystemTime()), peak)
}
