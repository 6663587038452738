//go:build !windows

package terminal

import "os"

func enableColor(*os.File) bool { return true }
